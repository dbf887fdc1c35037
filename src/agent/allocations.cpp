#include "allocations.h"

namespace nodefit::agent {
namespace {

/// A container has mounts from its pod's directory, which lies in the kubelet's.
std::string kubeletDirectoryOf(const Value& specification, const std::string& podUid) {
  for (const Value& mount : specification["mounts"].items()) {
    const std::string source = mount["source"].text();
    const std::size_t at = source.find(fmt::format("/pods/{}/", podUid));
    if (at != std::string::npos) return source.substr(0, at);
  }
  return "/var/lib/kubelet";
}

}  // namespace

Value jsonIn(const Root& files, const std::string& file) { return Value::parse(files.read(file)).value_or(Value()); }

Allocations allocationsOf(const Root& files, const Value& specification) {
  const Value annotations = specification["annotations"];
  const std::string podUid = annotations["io.kubernetes.cri.sandbox-uid"].text();
  const Value checkpoint = jsonIn(files, kubeletDirectoryOf(specification, podUid) + "/allocated_pods_state");
  const Value pods = Value::parse(checkpoint["data"].text()).value_or(Value())["entries"];
  return {pods[podUid]["ContainerResources"], annotations["io.kubernetes.cri.container-name"].text()};
}

}  // namespace nodefit::agent
