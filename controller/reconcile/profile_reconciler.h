#pragma once

#include <map>
#include <set>
#include <string>

#include "reconcile/decision_board.h"
#include "reconcile/environment.h"

namespace nodefit::controller {

/// Decides which profile wins each node and which CPUs it gets, writes the bindings, and sums them up in each
/// profile's status. Runs on one thread, which is what keeps CPU slices apart.
class ProfileReconciler {
 public:
  ProfileReconciler(Environment environment, Process& process, Recorder& recorder, DecisionBoard& decisions,
                    int parallelWrites)
      : environment_(std::move(environment)),
        process_(process),
        recorder_(recorder),
        decisions_(decisions),
        parallelWrites_(parallelWrites) {}

  Result<Requeue> reconcile();

 private:
  Result<plan::Snapshot<api::Profile>> profilesWithFinalizers();
  Result<> refreshBindingsInDoubt();
  Result<> writeBindings(const plan::Decision& decision);
  Result<> writeBinding(const std::string& name, const plan::DesiredBinding& desired);
  Result<Requeue> report(const api::Profile& profile, const plan::Summary& summary);

  const Environment environment_;
  Process& process_;
  Recorder& recorder_;
  DecisionBoard& decisions_;
  const int parallelWrites_;
  std::map<std::string, Time> progressDueAt_;
  std::set<std::string> bindingsInDoubt_;
};

}  // namespace nodefit::controller
