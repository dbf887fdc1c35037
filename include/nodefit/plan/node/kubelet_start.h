#pragma once

#include <map>
#include <string>

#include "nodefit/api/command_line.h"
#include "nodefit/api/kubelet.h"

/// What the agent gives a kubelet that is about to start, and the pods' cgroup of one that keeps running.
namespace nodefit::plan {

/// What the kubelet is about to measure for itself.
struct KubeletView {
  std::size_t cpuCount = 0;
  api::Bytes disk;
};

struct KubeletStart {
  /// By resource. It replaces both of the kubelet's own reservations, so that the two never add up.
  std::map<std::string, std::string> reserved;
  std::map<std::string, std::string> hardThresholds;  ///< By signal.
  std::string dropIn;                                 ///< A KubeletConfiguration with all of it.
  api::Words flags;                                   ///< The same, for the flags that the user has used.
};

KubeletStart kubeletStartFor(const api::KubeletSettings& settings, const KubeletView& view,
                             const api::Words& ownCommand);

/// Whether a flag is one that `kubeletStartFor` or the agent looks for.
bool bearsOnSize(std::string_view flag);

/// Whether anything must be done when the kubelet starts.
bool actsAtStart(const api::KubeletSettings& settings);

/// The most that pods may run together. It leaves a tenth of the node's pids free, and the kubelet evicts below 15%.
api::Processes pidsForPods(api::Processes limit, api::Processes ofDaemons);

/// The least that ext4 can make of this size. It has whole blocks, and drops a last group of them that is very small.
api::Bytes fileSystemFor(api::Bytes disk);
/// Twice what these files need, as far as a file system of that size can have them.
std::int64_t inodesFor(api::Bytes disk, std::int64_t fileCount);

/// What a kubelet that started with these settings would give the cgroup that holds all pods.
struct PodsCgroup {
  std::optional<api::Bytes> memory;
  std::optional<std::int64_t> cpuWeight;
};

PodsCgroup podsCgroupFor(const api::KubeletSettings& settings, int cgroupVersion);

/// 1024 shares for each CPU, which the kubelet maps onto 1 to 10000 on cgroup v2.
std::int64_t cpuWeightOf(api::MilliCpu cpu, int cgroupVersion);

}  // namespace nodefit::plan
