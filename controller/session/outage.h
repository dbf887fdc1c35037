#pragma once

#include "nodefit/plan/edit/outage.h"
#include "session/options.h"

namespace nodefit::commands {

/// The management cluster's own Nodes and Machines.
plan::Fleet ownFleetOf(controller::Manager& manager);

/// Cuts the power of nodes, or gives it back. A Node is annotated for as long as its outage is meant.
class Outage {
 public:
  Outage(controller::Manager& manager, const Options& options, std::stop_token stop);

  /// Finds every container, so that nothing is changed unless all can be.
  Result<> locate(const plan::Snapshot<api::Node>& nodes);
  Result<> stop();
  /// Fails if a pod finds no other node.
  Result<> stopAndEvict();
  Result<> start();

 private:
  struct Target {
    controller::NodePointer node;
    runtime::Located located;
  };

  Result<> forEachTarget(const std::function<Result<>(const Target&)>& step);
  Result<> annotate(const Target& target);
  static Result<> cutPower(const Target& target);
  Result<> putOutOfService(const Target& target);
  static Result<> givePower(const Target& target);
  Result<> awaitReport(const Target& target);
  Result<plan::Evacuation> awaitScheduler(const api::Pods& before);

  controller::Manager& manager_;
  const Options& options_;
  const std::stop_token stop_;
  const Time deadline_;
  std::vector<Target> targets_;
};

/// For a cluster that does not answer: starts the control planes that `stop` has stopped, and waits for the API
/// server. Returns whether there were any.
Result<bool> startControlPlane(const Options& options, const std::stop_token& stop);

}  // namespace nodefit::commands
