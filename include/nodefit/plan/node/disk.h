#pragma once

#include <optional>

#include "nodefit/api/reason.h"
#include "nodefit/plan/node/observation.h"

/// When a node's files move to a disk of its own, to another, or back.
namespace nodefit::plan {

struct DiskMove {
  std::optional<api::Bytes> to;  ///< Absent: back to the host's disk.
  api::Bytes threshold;
};

/// Absent if the node has the disk that these settings name, or does not run.
std::optional<DiskMove> diskMoveFor(const api::KubeletSettings& wanted, const Observation& seen);

/// Whether the node has a disk that it is not to have, and that we cannot restart it to take away.
bool keepsDiskUntilNextStart(const api::KubeletSettings& wanted, const Observation& seen);

/// A new disk needs leave to restart the node. Taking ours away needs none, since that is part of a restore.
api::Checked<> checkMayMove(const DiskMove& move, const api::KubeletSettings& wanted, const Observation& seen);

/// Refuses a move that would lose files or fill the host. Force does not waive it.
api::Checked<> checkRoomToMove(const DiskMove& move, const api::Preflight& preflight);

}  // namespace nodefit::plan
