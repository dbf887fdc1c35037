#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "nodefit/plan/node/target.h"
#include "nodefit/plan/node/wait.h"

/// When a kubelet may restart, and when its node is itself again.
namespace nodefit::plan {

/// The two long waits of a change.
inline constexpr std::string_view kForKubeletRestart = "for the kubelet to restart";
inline constexpr std::string_view kForNodeRestart = "for the node to restart";

/// What a restart disturbs, and so what no other restart may disturb at the same time: the control plane, and before
/// Kubernetes 1.35 each workload with probes, whose pods go unready for a moment. Whole nodes restart one at a time.
std::set<std::string> disturbedByRestart(const std::string& clusterId, const api::Node& node, const api::Pods& pods,
                                         bool restartsNode, WallTime now);

struct DueRestart {
  Purpose purpose = Purpose::Resize;
  bool ofWholeNode = false;
  Time dueSince;
};

/// From 1.35 a kubelet's restart takes readiness only from pods that have just started, so it waits for them. It does
/// not wait for one new pod after another, and a rollback does not wait at all.
std::optional<Wait> waitForYoungPods(const DueRestart& restart, const api::Node& node, const api::Pods& pods, Now now);

/// Whether the container has neither started nor stopped since its kubelet was probed.
bool isSameRun(const Observation& seen, const ReconcileState& state);
/// Success is a new run of the container, and not the engine's answer.
api::Checked<> checkRestarted(WallTime previousRun, const Observation& seen);

/// Lets nodes that share nothing restart side by side, and the others in turn.
class RestartLocks {
 public:
  explicit RestartLocks(std::size_t mostAtOnce) : mostAtOnce_(mostAtOnce) {}

  bool take(const std::string& node, std::set<std::string> disturbed);
  /// The restart itself is over. What it disturbed stays taken until `release`.
  void restarted(const std::string& node) { restarting_.erase(node); }
  void release(const std::string& node);

 private:
  std::size_t mostAtOnce_;
  std::set<std::string> restarting_;
  std::map<std::string, std::set<std::string>> taken_;
};

Recovery beginRecovery(const api::Pods& pods, Time restartedAt, bool restartsNode, WallTime now);

/// Takes up the recovery from a restart by a process that has died since, if the probe of the kubelet shows one.
std::optional<Recovery> resumeRecovery(const api::KubeletState& kubelet, Time now);

/// Waits until the kubelet serves its pods, and those that were ready are ready for good.
std::optional<Wait> waitForRecovery(Recovery& recovery, const api::Node& node, const api::Pods& pods,
                                    std::optional<bool> hasReadPods, Time now);

}  // namespace nodefit::plan
