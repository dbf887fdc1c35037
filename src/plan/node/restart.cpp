#include "nodefit/plan/node/restart.h"

#include <algorithm>

#include "nodefit/plan/node/live_resize.h"

namespace nodefit::plan {
namespace {

using std::chrono::seconds;

constexpr Duration kLongestWaitToServe = seconds(15);
/// For a kubelet that cannot be asked. It reads its pods from the API server a second or two after it starts.
constexpr Duration kUsualTimeToServe = seconds(4);
/// From a pod's being served until its probes have begun, and from a probe's result until the API server has it.
constexpr Duration kProbeSlack = seconds(3);
constexpr Duration kLongestProbePeriod = seconds(30);
constexpr Duration kLongestRecovery = seconds(90);
/// Even a kubelet that keeps readiness takes a container for new if that started within 10 s before it did. The API
/// has that time in whole seconds.
constexpr Duration kYouth = seconds(12);

bool goesUnready(const api::Node& node, const api::Pod& pod, WallTime restart) {
  const bool isYoung = pod.startedAt > restart - kYouth;
  return pod.probePeriod > seconds(0) && (node.state.kubeletMinor < kFirstMinorThatKeepsReadiness || isYoung);
}

std::set<std::string> readyAmong(const api::Pods& pods) {
  std::set<std::string> ready;
  for (const api::Pod& pod : pods) {
    if (pod.ready) ready.insert(pod.uid);
  }
  return ready;
}

bool isServing(const api::Pods& pods, std::optional<bool> hasReadPods, Duration waited) {
  if (pods.empty() || hasReadPods == true) return true;
  return waited >= (hasReadPods.has_value() ? kLongestWaitToServe : kUsualTimeToServe);
}

}  // namespace

std::set<std::string> disturbedByRestart(const std::string& clusterId, const api::Node& node, const api::Pods& pods,
                                         bool restartsNode, WallTime now) {
  std::set<std::string> disturbed;
  if (node.isControlPlane() || restartsNode) disturbed.insert(clusterId);
  for (const api::Pod& pod : pods) {
    if (goesUnready(node, pod, now)) disturbed.insert(clusterId + "/" + pod.workload);
  }
  return disturbed;
}

std::optional<Wait> waitForYoungPods(const DueRestart& restart, const api::Node& node, const api::Pods& pods, Now now) {
  if (restart.ofWholeNode || restart.purpose == Purpose::RollBack) return {};
  const Time deadline = restart.dueSince + kYouth;
  const bool waitingHelps = node.state.kubeletMinor >= kFirstMinorThatKeepsReadiness && now.steady < deadline;
  const auto losesReadiness = [&](const api::Pod& pod) { return pod.ready && goesUnready(node, pod, now.wall); };
  if (!waitingHelps || std::ranges::none_of(pods, losesReadiness)) return {};
  return Wait{"for its newest pods to settle before the kubelet restarts", deadline};
}

bool RestartLocks::take(const std::string& node, std::set<std::string> disturbed) {
  const auto overlaps = [&](const auto& other) {
    return other.first != node && std::ranges::find_first_of(other.second, disturbed) != other.second.end();
  };
  const bool isFull = restarting_.size() >= mostAtOnce_ && !restarting_.contains(node);
  if (isFull || std::ranges::any_of(taken_, overlaps)) return false;
  restarting_.insert(node);
  taken_[node].merge(disturbed);
  return true;
}

void RestartLocks::release(const std::string& node) {
  restarting_.erase(node);
  taken_.erase(node);
}

bool isSameRun(const Observation& seen, const ReconcileState& state) {
  return state.probe && state.probe->run == seen.run();
}

api::Checked<> checkRestarted(WallTime previousRun, const Observation& seen) {
  if (previousRun == WallTime() || seen.run() != previousRun) return {};
  return api::refuse(api::Reason::RuntimeUnavailable,
                     "the engine accepted a restart of the node, but did not carry it out");
}

Recovery beginRecovery(const api::Pods& pods, Time restartedAt, bool restartsNode, WallTime now) {
  return {.restartedAt = restartedAt, .wereReady = readyAmong(pods), .ofWholeNode = restartsNode, .begunAt = now};
}

std::optional<Recovery> resumeRecovery(const api::KubeletState& kubelet, Time now) {
  const Duration ago = kubelet.restartedAgo.value_or(seconds(3600));
  if (ago >= kLongestProbePeriod) return std::nullopt;
  Recovery recovery{.restartedAt = now - ago};
  if (ago >= kUsualTimeToServe) recovery.servedAt = now - ago + kUsualTimeToServe;
  return recovery;
}

std::optional<Wait> waitForRecovery(Recovery& recovery, const api::Node& node, const api::Pods& pods,
                                    std::optional<bool> hasReadPods, Time now) {
  const auto waited = std::chrono::duration_cast<Duration>(now - recovery.restartedAt);
  const Time deadline = recovery.restartedAt + kLongestRecovery;
  if (now >= deadline) return {};
  if (!recovery.servedAt && !isServing(pods, hasReadPods, waited)) {
    return Wait{"for the kubelet to serve its pods again", deadline};
  }
  const Time servedAt = recovery.servedAt.value_or(now);
  recovery.servedAt = servedAt;
  const std::set<std::string> wereReady = recovery.wereReady.value_or(readyAmong(pods));
  recovery.wereReady = wereReady;
  // Each probe first runs at a random moment within its period, and its pod goes unready just then.
  const auto isBack = [&](const api::Pod& pod) {
    if (!(goesUnready(node, pod, recovery.begunAt) || recovery.ofWholeNode) || !wereReady.contains(pod.uid)) {
      return true;
    }
    return pod.ready && now >= servedAt + std::min<Duration>(pod.probePeriod, kLongestProbePeriod) + kProbeSlack;
  };
  if (std::ranges::all_of(pods, isBack)) return {};
  return Wait{"for its pods to pass their probes again", deadline};
}

}  // namespace nodefit::plan
