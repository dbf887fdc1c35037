#include "nodefit/plan/node/disk.h"

#include "nodefit/plan/node/kubelet_start.h"

namespace nodefit::plan {

std::optional<DiskMove> diskMoveFor(const api::KubeletSettings& wanted, const Observation& seen) {
  if (seen.run() == WallTime() || seen.nodeIsDeleted || wanted.limits.disk == seen.kubelet.enforced.disk) {
    return std::nullopt;
  }
  if (keepsDiskUntilNextStart(wanted, seen)) return std::nullopt;
  return DiskMove{wanted.limits.disk, wanted.diskThreshold};
}

bool keepsDiskUntilNextStart(const api::KubeletSettings& wanted, const Observation& seen) {
  return seen.container && seen.container->isOfMinikube && seen.kubelet.enforced.disk && !wanted.limits.disk;
}

api::Checked<> checkMayMove(const DiskMove& move, const api::KubeletSettings& wanted, const Observation& seen) {
  using api::Reason;
  if (!move.to) return {};
  const std::string runtime = seen.node ? seen.node->state.runtime : "";
  if (seen.kubelet.restart != api::Restart::Alone || (!runtime.empty() && runtime != "containerd")) {
    return api::refuse(Reason::Unsupported,
                       "limits.disk needs a node with systemd and containerd, as kind has; use "
                       "capacity.ephemeral-storage to advertise a size");
  }
  if (seen.container && seen.container->isOfMinikube) {
    return api::refuse(
        Reason::Unsupported,
        "limits.disk restarts the node, and only `minikube start` brings one of minikube's up again; use "
        "capacity.ephemeral-storage to advertise a size");
  }
  if (seen.host.rootless) {
    return api::refuse(Reason::Unsupported,
                       "limits.disk needs a loop device, which a rootless engine cannot give; use "
                       "capacity.ephemeral-storage to advertise a size");
  }
  if (wanted.mayRestartNode) return {};
  return api::refuse(Reason::Unsupported,
                     "moving to a disk of {} restarts the node and its pods; set kubelet.sync: AllowNodeRestart "
                     "(--allow-restart)",
                     move.to->text());
}

api::Checked<> checkRoomToMove(const DiskMove& move, const api::Preflight& preflight) {
  const api::Bytes copy{preflight.diskInUse.value + (preflight.diskInUse.value / 10)};
  if (move.to) {
    // The journal and the tables of ext4 take at most this much.
    const std::int64_t usable = move.to->value - (move.to->value / 16);
    constexpr std::int64_t kBytesOfAnInode = 256;
    const std::int64_t inodes = inodesFor(*move.to, preflight.fileCount);
    const std::int64_t moreTables = (inodes - inodesFor(*move.to, 0)) * kBytesOfAnInode;
    if (preflight.fileCount + (preflight.fileCount / 4) > inodes) {
      return api::refuse(api::Reason::ShrinkBlocked,
                         "its images and emptyDirs have too many files for the {} inodes of a disk of {}; remove "
                         "some, or raise limits.disk; Force does not override this",
                         inodes, move.to->text());
    }
    if (preflight.diskInUse.value + moreTables + move.threshold.value > usable) {
      return api::refuse(api::Reason::ShrinkBlocked,
                         "its images and emptyDirs would not fit in a disk of {} with {} kept free; remove some, "
                         "or raise limits.disk; Force does not override this",
                         move.to->text(), api::roughly(move.threshold));
    }
    if (move.to->value > preflight.freeOnHost.value + preflight.diskInUse.value) {
      return api::refuse(api::Reason::ExceedsHost,
                         "limits.disk is {0}, and the engine's host has less than that free; lower it, or replace it "
                         "with capacity.ephemeral-storage={0} to only advertise that",
                         move.to->text());
    }
  }
  if (copy <= preflight.freeOnHost) return {};
  return api::refuse(api::Reason::ExceedsHost,
                     "the engine's host has no room for a copy of the node's images and emptyDirs; free {}Gi there",
                     (copy.value >> 30) + 1);
}

}  // namespace nodefit::plan
