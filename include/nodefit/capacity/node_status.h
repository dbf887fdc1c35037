#pragma once

#include <string>

#include "nodefit/api/node.h"
#include "nodefit/kube/client.h"

namespace nodefit::capacity {

kube::Collection nodeCollection();

/// Writes a mark and figures in one request, and returns the Node as stored. An empty mark removes it.
/// A Node that is not yet marked is claimed only if it is unchanged since it was read.
Result<Value> writeFigures(kube::Client& client, const api::Node& node, const std::string& mark,
                           const api::Figures& figures);

/// Removes the start-up taint, and returns the Node as stored.
Result<Value> removeUnsizedTaint(kube::Client& client, const std::string& nodeName);

/// Reads the node's pods from the API server itself: a cache could miss one that was just scheduled.
Result<api::PodDemand> readPodDemand(kube::Client& client, const std::string& nodeName);

}  // namespace nodefit::capacity
