#pragma once

#include "reconcile/environment.h"

/// What a size leaves for pods, and for the node's own daemons.
namespace nodefit::controller {

/// The CPU and memory that are not yet requested on a node with these resources, of those two that the size names.
api::ResourceList roomOn(Cluster& cluster, const std::string& nodeName, const api::NodeResources& resources,
                         const api::Size& size);

/// A `reserved.memory` that would cover the node's own daemons, from what they use now. Empty if the size keeps some
/// already, does not limit memory, or the use cannot be read.
std::optional<api::Bytes> suggestedReservation(const api::Size& size, NodeContainer& container);

}  // namespace nodefit::controller
