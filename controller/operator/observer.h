#pragma once

#include <memory>
#include <optional>
#include <string>

#include "nodefit/plan/node_plan.h"
#include "nodefit/runtime/inventory.h"
#include "operator/clusters.h"

namespace nodefit::controller {

/// One node, as far as it is in reach. A restore makes do without the Node, or without the container.
struct Subject {
  std::shared_ptr<Cluster> cluster;
  std::shared_ptr<const api::Node> node;
  std::optional<runtime::NodeContainer> container;
  api::Originals originals;
  std::string owner;
};

/// A look at a kubelet costs an exec, so it is kept for some minutes, or until something seems amiss.
struct KubeletMemo {
  std::string containerRun;
  std::optional<api::KubeletState> state;
  Clock::time_point expiry = Clock::now() + std::chrono::minutes(4);
};

/// The originals of this container: the binding's, or else the copy in the container. The Node's figures carry over
/// from a container that this one replaced.
api::Judged<api::Originals> recallOriginals(const runtime::NodeContainer& container, const api::Binding* binding);

/// Reads all that planning `size` needs, and changes nothing. Refreshes the subject's container.
api::Judged<plan::Observation> observe(Subject& subject, const api::Size& size, KubeletMemo& kubelet);

/// Checks a guard against the node's pods and its usage, as they are now.
api::Judged<> checkGuard(const Subject& subject, const plan::ShrinkGuard& guard);

/// Why a node's size is not held, and the fix.
api::Verdict notHeld(const api::Size& size, const plan::Observation& seen);

}  // namespace nodefit::controller
