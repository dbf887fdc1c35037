#pragma once

#include "nodefit/api/node.h"

namespace nodefit::api {

/// A Node of another cluster, as far as a local one can copy it. It has no address, provider ID or annotation.
struct ModelNode {
  std::string name;
  StringMap labels;
  Taints taints;
  ResourceList capacity;  ///< Without what is zero.
  ResourceList allocatable;

  /// What the Node keeps from its pods.
  [[nodiscard]] Quantity heldBack(std::string_view resource) const;
  [[nodiscard]] Quantity hugePages() const;
  /// Whether a profile can give this resource.
  static bool canBeCopied(std::string_view resource);
};

/// The object needs no `kind`, since diagnostic archives store Nodes without one.
Result<ModelNode> decodeModelNode(const Value& object);

}  // namespace nodefit::api
