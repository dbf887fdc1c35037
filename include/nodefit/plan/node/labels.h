#pragma once

#include <optional>

#include "nodefit/api/node.h"

/// The labels and taints that a size adds to a Node, beside the Node's own.
namespace nodefit::plan {

/// What the Node is to have for this size: its own, with the size's on top. Absent if it has that already.
std::optional<api::Node::Labelling> labellingFor(const api::Size& size, const api::Node& node);

/// The NoExecute taints that the Node would gain.
api::Taints evictingTaints(const api::Node::Labelling& next, const api::Node& node);

}  // namespace nodefit::plan
