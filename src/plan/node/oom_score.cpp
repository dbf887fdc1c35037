#include "nodefit/plan/node/oom_score.h"

#include <algorithm>

namespace nodefit::plan {
namespace {

/// Between a Guaranteed container's -997 and a BestEffort one's 1000.
constexpr int kLowestBurstable = 3;
constexpr int kHighestBurstable = 999;

}  // namespace

bool isBurstableScore(int score) { return score >= kLowestBurstable && score <= kHighestBurstable; }

int burstableScore(api::Bytes request, api::Bytes nodeMemory) {
  const std::int64_t thousandths =
      1000 * std::min(request, nodeMemory).value / std::max<std::int64_t>(nodeMemory.value, 1);
  return std::clamp(1000 - static_cast<int>(thousandths), kLowestBurstable, kHighestBurstable);
}

int rescore(int score, const MemoryRequests& requests, api::Bytes then, api::Bytes now) {
  if (!isBurstableScore(score) || then == now) return score;
  const auto explains = [score](api::Bytes request, api::Bytes memory) {
    return burstableScore(request, memory) == score;
  };
  if (requests.own && explains(*requests.own, then)) return burstableScore(*requests.own, now);
  if (requests.own && explains(*requests.own, now)) return score;
  for (const api::Bytes request : requests.ofPod) {
    if (explains(request, then)) return burstableScore(request, now);
  }
  // The score itself tells the request, to a thousandth of the node. The highest is also that of no request at all.
  if (score == kHighestBurstable) return score;
  return burstableScore({((2 * (1000 - score)) + 1) * (then.value / 2000)}, now);
}

bool scoresAreStale(const api::KubeletSettings& settings, const api::KubeletSettings& started) {
  return settings.memory && settings.memory != started.memory;
}

}  // namespace nodefit::plan
