#pragma once

#include "nodefit/agent/kernel.h"
#include "nodefit/api/kubelet.h"

namespace nodefit::agent {

/// Corrects the score in a new container's runtime specification. False if it is right as it is.
bool rescoreNewContainer(const Root& files, Json& specification, api::Bytes then, api::Bytes now);

/// Gives the containers that run the score for the node's new memory. `bundles` is containerd's directory of them.
void rescoreRunningContainers(Root& files, const std::string& bundles, api::Bytes then, api::Bytes now);

}  // namespace nodefit::agent
