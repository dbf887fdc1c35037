#pragma once

#include "nodefit/plan/node/node_plan.h"

namespace nodefit::plan {

/// The resources that a size gives a Node. Where the kubelet alone holds them, they are the ones that it will compute.
api::NodeResources resourcesFor(const api::Size& size, const api::Node& node, const Hold& hold);

/// Adds the writes to the Node, and the originals of what they change.
void planResources(const Target& target, const Observation& seen, const api::Node& node, NodePlan& plan);

/// What must fit before the rest of this plan is carried out.
ShrinkGuard guardFor(const Target& target, const Observation& seen, const NodePlan& plan);

}  // namespace nodefit::plan
