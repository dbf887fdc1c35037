#include "migration.h"

#include "enforcer.h"

namespace nodefit::agent {
namespace {

constexpr const char* kScript = "/etc/nodefit/kubelet-start";
constexpr const char* kWrapperScripts = "/etc/nodefit/in-place-of";
/// Each file in it is a mount of a program that a script stood in front of.
constexpr const char* kRealPrograms = "/run/nodefit/real";

}  // namespace

bool hasScripts(const Root& files) { return files.exists(kScript); }

bool isOfFirstRelease(const Root& files) {
  const std::string script = files.read(kScript);
  return !script.empty() && !script.starts_with("#!/bin/sh\n");
}

Result<> removeScripts(const System& node, const RuntimePaths& runtime) {
  if (!hasScripts(node.files)) return {};
  TRY(stopDaemon(node));
  for (const std::string& program : Words{runtime.runc, "/bin/k3s", "/var/lib/k0s/bin/kubelet"}) {
    const std::string wrapper = fmt::format("{}/{}", kWrapperScripts, nameOf(program));
    if (node.files.isSameFile(program, wrapper)) TRY(node.kernel.unmount(program));
  }
  // One that is not mounted is an empty file.
  for (const std::string& real : node.files.list(kRealPrograms)) std::ignore = node.kernel.unmount(real);
  for (const char* directory : {kRealPrograms, kWrapperScripts, "/run/nodefit/previous"}) {
    TRY(node.files.removeAll(directory));
  }
  return node.files.remove(kScript);
}

}  // namespace nodefit::agent
