#pragma once

#include "nodefit/agent/kernel.h"
#include "nodefit/api/kubelet.h"

/// podView: Node. Each new container gets the node's meminfo, and is lent the node's size for the limits that it lacks.
namespace nodefit::agent {

/// Brings the meminfo and the lent limits up to date. With the view off, it takes them back.
Result<> updatePodView(Root& files, const api::KubeletSettings& settings);

/// Adds the view to a container's runtime specification. False while the view is off.
bool addPodView(const Root& files, Json& specification);

/// For a container that has been created, and whose program has not started yet.
Result<> lendLimitsTo(Root& files, const std::string& containerId, const api::KubeletSettings& settings);

}  // namespace nodefit::agent
