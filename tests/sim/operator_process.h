#pragma once

#include <set>

#include "api_client.h"
#include "engine_client.h"
#include "reconcile/binding_reconciler.h"
#include "reconcile/profile_reconciler.h"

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
  explicit Bystander(Model& model) : calls(model, dice), engine(model, calls, nullptr), process(model) {
    calls.afterWrite = [] {};
  }

  Dice dice{0};
  Calls calls;
  EngineClient engine;
  ModelProcess process;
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
  void adopt(controller::Memories foreseen) { bindings_.adopt(std::move(foreseen)); }
  [[nodiscard]] const controller::Environment& environment() const { return environment_; }
  /// The Lease lapses ten seconds into an outage of the API server.
  [[nodiscard]] bool holdsLease() const override;
  /// Whether the real process would have exited for the loss of it.
  [[nodiscard]] bool hasGivenUp() const { return !holdsLease() && !bindings_.hasNodeOnTrial(); }

 private:
  void wake(const std::string& bindingName);
  bool reconcileAny();
  void event(const api::Profile& /*profile*/, const plan::Event& /*event*/) override {}
  void concluded(const api::Binding& binding, const plan::Report& report, const plan::Conclusion& conclusion) override;
  void waiting(const std::string& /*nodeName*/, std::string_view /*what*/) override {}
  void forget(const std::string& /*bindingName*/) override {}

  Dice& dice_;
  std::set<std::string> ready_;  ///< "" is the profiles' key.
  std::set<std::string> running_;
  std::map<std::string, Time> timers_;
  std::map<std::string, Backoff> backoffs_;
  std::optional<Time> clusterOutSince_;
  mutable Time lastRenewal_ = model_.now;
  ApiClient client_;
  EngineClient engines_;
  const controller::Environment environment_{kClusterId, client_, client_, engines_};
  controller::DecisionBoard decisions_{[this](const std::string& name) { ready_.insert(name); }};
  controller::ProfileReconciler profiles_{environment_, *this, *this, decisions_, 1};
  controller::BindingReconciler bindings_{environment_, *this, *this, decisions_, 4};
};

}  // namespace nodefit::sim
