#pragma once

#include <string>

#include "nodefit/api/node.h"
#include "nodefit/api/pod.h"
#include "nodefit/kube/client.h"

namespace nodefit::capacity {

kube::Collection nodeCollection();

/// Writes a mark and resources in one request, and returns the Node as stored. An empty mark removes it.
/// A Node that is not yet marked is claimed only if it is unchanged since it was read.
Result<Value> writeResources(kube::Client& client, const api::Node& node, const std::string& mark,
                             const api::NodeResources& resources);

/// Removes the start-up taint, and returns the Node as stored.
Result<Value> removeUnsizedTaint(kube::Client& client, const std::string& nodeName);

enum class Phases : std::uint8_t { Unfinished, All };
/// With no name, those of the whole cluster.
Result<api::Pods> readPods(kube::Client& client, const std::string& nodeName, Phases phases, bool mayLag);

/// What the node's kubelet last measured, over some seconds, as `kubectl top` shows it.
std::optional<api::MilliCpu> readCpuUse(kube::Client& client, const std::string& nodeName);

}  // namespace nodefit::capacity
