#pragma once

#include "nodefit/plan/node/commitment.h"
#include "reconcile/environment.h"

/// What a size leaves for pods, and for the node's own daemons.
namespace nodefit::controller {

// These two read the pods for their namesakes in src/plan, and give nothing where that fails.
api::ResourceList roomOn(Cluster& cluster, const std::string& nodeName, const api::NodeResources& resources,
                         const api::Size& size);
std::optional<plan::Commitment> commitmentOn(Cluster& cluster, const std::string& nodeName, const api::Size& size);

/// A `reserved.memory` that would cover the node's own daemons, from what they use now. Empty if the size keeps some
/// already, does not limit memory, or the use cannot be read.
std::optional<api::Bytes> suggestedReservation(const api::Size& size, NodeContainer& container);

}  // namespace nodefit::controller
