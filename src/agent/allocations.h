#pragma once

#include "nodefit/agent/root.h"
#include "nodefit/document/value.h"

namespace nodefit::agent {

/// The requests and limits that the kubelet has granted to the containers of one pod. It notes them before it creates
/// or resizes a container, and a runtime specification has no request.
struct Allocations {
  Value byContainer;
  std::string ownName;
};

/// Of the pod that a container with this runtime specification is in.
Allocations allocationsOf(const Root& files, const Value& specification);
Value jsonIn(const Root& files, const std::string& file);

}  // namespace nodefit::agent
