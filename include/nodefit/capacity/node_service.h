#pragma once

#include "nodefit/api/node.h"
#include "nodefit/api/pod.h"
#include "nodefit/api/volume.h"
#include "nodefit/kube/client.h"

/// Taking a Node out of service, for good or for an outage.
namespace nodefit::capacity {

Result<Value> cordon(kube::Client& client, const api::Node& node);
/// Heeds disruption budgets. A pod that has gone is no error.
Result<> evict(kube::Client& client, const api::Pod& pod);
Result<std::vector<api::Volume>> readVolumes(kube::Client& client);

Result<> markStopped(kube::Client& client, const api::Node& node);
/// For a node whose power is cut: says so in its Node, which the control plane would take a minute to notice.
Result<> putOutOfService(kube::Client& client, const std::string& nodeName);
/// Takes back both.
Result<> putBackInService(kube::Client& client, const std::string& nodeName);

}  // namespace nodefit::capacity
