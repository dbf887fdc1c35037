#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "nodefit/api/object.h"
#include "nodefit/api/size.h"

namespace nodefit::api {

inline constexpr std::string_view kMarkAnnotation = "nodefit.dev/mark";
/// Lists our labels and taints with what they replaced, and is written together with them.
inline constexpr std::string_view kReplacedAnnotation = "nodefit.dev/replaced";
inline constexpr std::string_view kControlPlaneLabel = "node-role.kubernetes.io/control-plane";
inline constexpr std::string_view kHostnameLabel = "kubernetes.io/hostname";
inline constexpr const char* kZoneLabel = "topology.kubernetes.io/zone";
/// A mirror's worker has it from the start, and its profile selects by it.
inline constexpr const char* kMirroredZoneLabel = "nodefit.dev/zone";
inline constexpr std::string_view kUnsizedTaint = "nodefit.dev/unsized";
/// `nodefit stop` writes it before it cuts a node's power.
inline constexpr std::string_view kStoppedAnnotation = "nodefit.dev/stopped";

/// Has Kubernetes delete a Node's pods at once, with no word from its kubelet.
inline Taint outOfServiceTaint() { return {"node.kubernetes.io/out-of-service", "nodeshutdown", "NoExecute"}; }

/// The labels of the operating system and the architecture, which each kubelet gives its own Node.
inline bool isPlatformLabel(std::string_view key) {
  return key.ends_with("kubernetes.io/os") || key.ends_with("kubernetes.io/arch");
}

/// Names one number in a Node's status.
struct NodeResource {
  enum class List : std::uint8_t { Capacity, Allocatable, Swap };
  List list = List::Capacity;
  std::string resource;

  static NodeResource capacity(std::string_view resource) { return {List::Capacity, std::string(resource)}; }
  static NodeResource allocatable(std::string_view resource) { return {List::Allocatable, std::string(resource)}; }
  static NodeResource swap() { return {List::Swap, ""}; }
  /// Reads what `text` writes: "capacity:cpu", "allocatable:memory" or "swap".
  static std::optional<NodeResource> parse(std::string_view text);

  [[nodiscard]] std::string text() const;
  auto operator<=>(const NodeResource&) const = default;
};

/// An empty value says that the Node does not show that resource.
using NodeResources = std::map<NodeResource, std::optional<Quantity>>;

/// The part of a Node that sizing depends on.
struct Node {
  /// By a label's key, and by a taint's identity. An empty value says that the Node had none.
  struct Replaced {
    std::map<std::string, std::optional<std::string>> labels;
    std::map<std::string, std::optional<std::string>> taints;

    [[nodiscard]] bool empty() const { return labels.empty() && taints.empty(); }
    bool operator==(const Replaced&) const = default;
  };

  struct Labelling {
    StringMap labels;  ///< Ours too, and likewise the taints.
    Taints taints;
    Replaced replaced;

    bool operator==(const Labelling&) const = default;
  };

  struct State {
    std::string uid;
    StringMap labels;  ///< As they would be without ours. Selectors see these.
    Labelling labelling;
    std::string providerId;
    std::string machineId;
    std::vector<std::string> addresses;
    std::string podCidr;
    int kubeletMinor = 0;  ///< 34 for v1.34.3.
    std::string runtime;   ///< "containerd" for containerd://2.1.1.
    NodeResources resources;
    std::string mark;
    bool unsizedTaint = false;
    bool isCordoned = false;
    bool isStopped = false;
    std::optional<WallTime> notReadySince;
    bool saysItIsNotReady = false;  ///< Otherwise a Node that is not Ready has a silent kubelet.
    bool lacksNetwork = false;      ///< It says so because it has no network plugin.

    bool operator==(const State&) const = default;
  };

  std::string name;
  std::string resourceVersion;
  State state;                         ///< A heartbeat leaves this equal.
  std::optional<WallTime> reportedAt;  ///< By its kubelet, in whole seconds.
  bool isExpected = false;             ///< It stands for a pool's worker that has yet to join.

  [[nodiscard]] std::optional<Quantity> shown(const NodeResource& nodeResource) const;
  [[nodiscard]] bool isControlPlane() const;
  [[nodiscard]] bool hasLiveKubelet() const { return !state.notReadySince || state.saysItIsNotReady; }
  [[nodiscard]] Quantity hugePages() const;
};

Node decodeNode(const Value& object);
/// The labels of a Node with this labelling, without ours.
StringMap ownLabels(const Node::Labelling& labelling);
/// These labels, with some changed. A null one is removed.
StringMap withLabels(StringMap labels, const Value& changed);
/// The merge patch of a Node that gives it this labelling.
Json labellingPatch(const Node& node, const Node::Labelling& next);
/// Passes over what is not a quantity.
ResourceList decodeResources(const Value& list);

/// The annotation from which the admission policy restores a Node's resources: "v1 owner=UID capacity:cpu=2 …".
std::string encodeMark(std::string_view owner, const NodeResources& resources);
/// The resources that a mark lists. What cannot be read is passed over.
NodeResources resourcesOfMark(std::string_view mark);
/// The management cluster that a mark of any version names, or "".
std::string ownerOfMark(std::string_view mark);

}  // namespace nodefit::api
