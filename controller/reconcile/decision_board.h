#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "nodefit/plan/fleet/decision.h"

namespace nodefit::controller {

/// The profile reconciler's last decision, for the binding reconciler to check against. A binding that was stored
/// before the profiles last changed may hold a size that its user has just backed out of. Safe from any thread.
class DecisionBoard {
 public:
  /// `wake` is told of each binding that was turned away, once there is a new decision.
  explicit DecisionBoard(std::function<void(const std::string&)> wake) : wake_(std::move(wake)) {}

  void publish(const plan::Snapshot<api::Profile>& profiles, std::shared_ptr<const plan::Decision> decision);
  /// Whether the binding says what these profiles want of it.
  bool admits(const api::Binding& binding, const plan::Snapshot<api::Profile>& profiles, bool clusterAnswers);

 private:
  /// Each profile's UID and generation, and whether it is being deleted.
  using Versions = std::vector<std::tuple<std::string, std::int64_t, bool>>;
  static Versions versionsOf(const plan::Snapshot<api::Profile>& profiles);

  const std::function<void(const std::string&)> wake_;
  std::mutex mutex_;
  Versions decidedFrom_;
  std::shared_ptr<const plan::Decision> decision_;
  std::set<std::string> turnedAway_;
};

}  // namespace nodefit::controller
