#pragma once

#include <optional>
#include <string>

#include "nodefit/plan/observation.h"
#include "nodefit/plan/shrink_guard.h"

namespace nodefit::plan {

struct Goal {
  api::Size size;
  api::ShrinkPolicy shrinkPolicy = api::ShrinkPolicy::Safe;
  /// The size that the node last had whole. Going back to that is a repair: the pods were placed by it already.
  std::optional<api::Size> applied;
};

/// A mark and figures for a Node, which are written together. An empty mark removes it.
struct NodeTarget {
  std::string mark;
  api::Figures figures;

  [[nodiscard]] bool isShownBy(const api::Node& node) const;
};

/// What keeps the kubelet from resetting the Node's figures.
struct Hold {
  bool needed = false;  ///< Whether the kubelet would report anything else.
  bool byPolicy = false;
  bool byKubelet = false;

  [[nodiscard]] bool holds() const { return !needed || byPolicy || byKubelet; }
  [[nodiscard]] std::string text() const;
};

/// The steps that bring one node to a size, in the order in which they must be taken. Figures fall before the
/// container changes and rise after it, so the Node never advertises more than the container has.
struct NodePlan {
  api::Originals originalsBefore;  ///< Stored before any change.
  ShrinkGuard guard;               ///< Checked before `lowerNode`, and again after it.
  std::optional<NodeTarget> lowerNode;
  api::Limits resize;                  ///< Only the limits that must change.
  std::optional<std::string> kubelet;  ///< Settings to restart the kubelet with; "" takes ours away.
  NodeTarget finishNode;               ///< Written unless the Node shows it by then.
  api::Originals originalsAfter;       ///< Stored last: what has been put back is no longer listed.
  Hold hold;
};

api::KubeletSettings kubeletSettingsFor(const api::Size& size);

/// A pure function of its arguments. The empty size plans a restore.
api::Judged<NodePlan> planNode(const Goal& goal, const Observation& seen);

}  // namespace nodefit::plan
