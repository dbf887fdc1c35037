#pragma once

#include "nodefit/plan/fleet/decision.h"
#include "nodefit/plan/node/observation.h"

namespace nodefit::plan {

/// How a new worker is made, so that its first kubelet already has the node's size.
struct Birth {
  api::Size size;
  api::Limits limits;  ///< Those that its container is created with.
  api::KubeletSettings settings;
  api::Originals originals;  ///< No limits: a restore gives it what one of kind's own workers has.
  std::string awaitedNode;   ///< A node that has yet to make room for it.

  /// Tells a container that was made for this size from one that was made for another.
  [[nodiscard]] std::string digest() const { return sha256Hex(size.text()).substr(0, 12); }
};

/// `model` is what was seen of the node that the worker is a copy of. It refuses what a resize would refuse.
api::Checked<Birth> planBirth(const DesiredBinding& expected, const Observation& model);

/// Whether a new worker, whose kubelet has just been given its settings, must restart to get its disk.
Result<bool> awaitsDisk(const Birth& birth, const api::KubeletState& kubelet);

}  // namespace nodefit::plan
