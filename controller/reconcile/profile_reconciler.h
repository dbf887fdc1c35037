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
  /// Says what the profiles that ask for tolerations are waiting for.
  api::Checked<> ensureTolerations(const plan::Snapshot<api::Profile>& profiles);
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
  std::set<std::string> tolerationsAreFor_;  ///< The UIDs of the profiles for which that policy has been seen in place.
};

}  // namespace nodefit::controller
