#pragma once

#include <optional>
#include <vector>

#include "nodefit/api/kubelet.h"

/// A kubelet scores a Burstable container by its request's share of the memory that the kubelet saw when it started.
/// The kernel kills the highest score first. These rules give the score for the memory that the node has now.
namespace nodefit::plan {

bool isBurstableScore(int score);
/// What a kubelet gives a Burstable container.
int burstableScore(api::Bytes request, api::Bytes nodeMemory);

/// Memory requests, as far as the kubelet has recorded them.
struct MemoryRequests {
  std::optional<api::Bytes> own;
  std::vector<api::Bytes> ofPod;  ///< A sidecar is scored as the smallest of its pod's containers, if that is lower.
};

/// The score on a node of `now`, for a container that was given `score` on a node of `then`.
int rescore(int score, const MemoryRequests& requests, api::Bytes then, api::Bytes now);

/// Whether a running kubelet scores new containers for another size than the node's.
bool scoresAreStale(const api::KubeletSettings& settings, const api::KubeletSettings& started);

}  // namespace nodefit::plan
