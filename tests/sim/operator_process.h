#pragma once

#include <set>

#include "api_client.h"
#include "engine_client.h"
#include "model_provisioner.h"

namespace nodefit::sim {

/// The model's clock, for a process that needs no Lease.
class ModelProcess : public controller::Process {
 public:
  explicit ModelProcess(Model& model) : model_(model) {}

  [[nodiscard]] Time now() const override { return model_.now; }
  [[nodiscard]] WallTime wallTime() const override { return model_.wallTime(); }
  [[nodiscard]] bool holdsLease() const override { return true; }

 protected:
  Model& model_;
};

/// A command that runs beside the operator, and meets no fault.
struct Bystander {
  explicit Bystander(Model& model)
      : calls(model, dice),
        engine(model, calls, nullptr),
        process(model),
        client(model, calls),
        provisioner(model, calls) {
    calls.afterWrite = [] {};
  }

  Dice dice{0};
  Calls calls;
  EngineClient engine;
  ModelProcess process;
  ApiClient client;
  ModelProvisioner provisioner;
  const controller::Environment environment{kClusterId,      client.profiles, client.bindings, client.pools,
                                            client.machines, client,          engine,          provisioner};
};

/// One run of the operator, from its start to its crash: the real reconcilers, and a queue that the dice work through.
class OperatorProcess final : public ModelProcess, private controller::Recorder {
 public:
  OperatorProcess(Model& model, Calls& calls, Dice& dice);

  /// Delivers some or all of what the watches hold back, and does one reconcile. False if none was due.
  bool step(bool deliverEverything);
  /// Does a reconcile of another key in the middle of the running one, as another worker would.
  void overlap();
  void setClusterOut(bool out);
  void adopt(controller::ReconcileStates foreseen) { reconcilers_.bindings.adopt(std::move(foreseen)); }
  [[nodiscard]] const controller::Environment& environment() const { return environment_; }
  /// The Lease lapses ten seconds into an outage of the API server.
  [[nodiscard]] bool holdsLease() const override;
  [[nodiscard]] bool hasNodeOnTrial() const { return reconcilers_.bindings.hasNodeOnTrial(); }
  /// Whether the real process would have exited for the loss of it.
  [[nodiscard]] bool hasGivenUp() const { return !holdsLease() && !hasNodeOnTrial(); }

 private:
  using Key = std::pair<std::string_view, std::string>;  ///< A loop, and a key in its queue.

  bool reconcileAny();
  void event(const api::Profile& /*profile*/, const plan::Event& /*event*/) override {}
  void concluded(const api::Binding& binding, const plan::Report& report, const plan::Conclusion& conclusion) override;
  void waiting(const std::string& /*nodeName*/, std::string_view /*what*/) override {}
  void forget(const std::string& /*bindingName*/) override {}
  void poolsAre(const plan::Snapshot<api::Pool>& /*pools*/) override {}
  void progressed(const api::Machine& /*machine*/) override {}

  Dice& dice_;
  std::set<Key> ready_;
  std::set<Key> running_;
  std::map<Key, Time> timers_;
  std::map<Key, Backoff> backoffs_;
  const controller::Enqueue enqueue_ = [this](std::string_view loop, const std::string& key) {
    // A turn of the pools would be an idle one.
    if (model_.isKind || loop != controller::kPoolLoop) ready_.emplace(loop, key);
  };
  std::optional<Time> clusterOutSince_;
  mutable Time lastRenewal_ = model_.now;
  ApiClient client_;
  EngineClient engines_;
  ModelProvisioner provisioner_;
  const controller::Environment environment_{kClusterId,       client_.profiles, client_.bindings, client_.pools,
                                             client_.machines, client_,          engines_,         provisioner_};
  controller::Reconcilers reconcilers_{environment_, *this, *this, enqueue_, 1, 4};
};

}  // namespace nodefit::sim
