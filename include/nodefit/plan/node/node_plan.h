#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nodefit/plan/node/shrink_guard.h"
#include "nodefit/plan/node/target.h"

/// The second of the three decisions about a node: the steps of a target, and their order.
namespace nodefit::plan {

/// A mark and resources for a Node, which are written together. An empty mark removes it.
struct NodeUpdate {
  std::string mark;
  api::NodeResources resources;

  [[nodiscard]] bool isShownBy(const api::Node& node) const;
};

/// What keeps the kubelet from resetting the Node's resources.
struct Hold {
  bool needed = false;  ///< Whether the kubelet would report anything else.
  bool byPolicy = false;
  bool byKubelet = false;

  [[nodiscard]] bool holds() const { return !needed || byPolicy || byKubelet; }
  [[nodiscard]] std::string text() const;
};

/// The steps that bring one node to a size, in the order in which they must be taken. NodeResources fall before the
/// container changes and rise after it, so the Node never advertises more than the container has. A kubelet that
/// restarts admits its pods anew, so until then the Node shows all that the old kubelet offers, and no more.
struct NodePlan {
  api::Originals originalsBefore;  ///< Stored before any change.
  ShrinkGuard guard;               ///< Checked before `lowerNode`, and again after it.
  std::optional<NodeUpdate> lowerNode;
  std::optional<api::KubeletChange> lowerPodView;  ///< cgroup v1 allows no CPU limit below that of a container within.
  api::Limits resize;                              ///< Only the limits that must change.
  NodeUpdate beforeKubelet;                        ///< Written only before a restart.
  std::optional<api::KubeletChange> kubelet;
  NodeUpdate finishNode;          ///< Written unless the Node shows it by then.
  api::Originals originalsAfter;  ///< Stored last: what has been put back is no longer listed.
  Hold hold;
  std::vector<std::string> notes;
  std::vector<std::string> restartFor;       ///< The fields, or the other cause, of a restart.
  std::vector<std::string> awaitingRestart;  ///< The fields that need a restart of the node, which is not allowed.
  bool restartsNode = false;                 ///< The kubelet cannot restart alone.
  bool continuesTrial = false;               ///< Its limits are set, so its pods have passed both checks.

  [[nodiscard]] bool restartsKubelet() const { return kubelet && kubelet->restart; }
  /// Whether the node needs none of these steps.
  [[nodiscard]] bool isDone(const api::Size& size, const Observation& seen) const;
};

inline constexpr std::int64_t kUsualMaxPods = 110;

/// What a size leaves to pods on a Node like this one, of the resources that it names.
api::ResourceList allocatableFor(const api::Size& size, const api::Node& node);

/// Whether planning a size needs `Observation::machine`, and `Observation::kubelet`.
bool needsMachine(const api::Size& size, const Observation& seen);
bool needsKubelet(const api::Size& size, const Observation& seen);

/// The limits that a container is to have: the size's, and the originals of those that it does not name.
api::Limits wantedLimits(const api::Size& size, const Observation& seen, const ObservedContainer& container);

/// The container's record with these originals. A size that starved the node stays in it while it is the way back.
api::Record recordFor(const Target& target, const api::Originals& originals, const api::Meta& binding,
                      const Observation& seen);

/// The plan's `beforeKubelet`, with as much of the new size as these pods request. A kubelet that starts fails the pods
/// that do not fit its Node.
NodeUpdate updateBeforeRestart(const NodePlan& plan, const std::string& owner, const api::Pods& pods);

/// For a change that is blocked: a Node that shows less than its pods request gets that much back, as far as its
/// container has it.
std::optional<NodeUpdate> roomForPods(const Observation& seen, const api::Pods& pods);

api::Checked<NodePlan> planNode(const Target& target, const Observation& seen);

}  // namespace nodefit::plan
