#include "disk_hooks.h"

#include "disk.h"
#include "images.h"
#include "installation.h"

namespace nodefit::agent {
namespace {

constexpr const char* kDiskAgent = "/var/lib/nodefit-disk/agent";
constexpr const char* kDiskUnit = "/etc/systemd/system/nodefit-disk.service";
constexpr const char* kContainerdDropIn = "/etc/systemd/system/containerd.service.d/zz-nodefit.conf";

/// Each before the one that names it.
std::vector<OwnFile> diskHooks(const Root& files) {
  return {
      agentAt(files, kDiskAgent, true),
      {kDiskUnit, fmt::format("# Added by nodefit.\n[Unit]\nDescription=The node's own disk\n"
                              "Before=containerd.service kubelet.service\n"
                              "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart={} arrange-disk\n",
                              kDiskAgent)},
      {kContainerdDropIn, fmt::format("# Added by nodefit.\n[Unit]\nWants={}\n[Service]\nExecStartPost=-{} tend-disk\n",
                                      nameOf(kDiskUnit), kDiskAgent)}};
}

Result<> removeDiskHooks(const System& node) {
  TRY(unpinImages(node));
  // It fails for a unit that systemd has not loaded.
  std::ignore = node.kernel.run({"systemctl", "stop", "--no-block", std::string(nameOf(kDiskUnit))});
  for (const char* file : {kContainerdDropIn, kDiskUnit}) TRY(node.files.remove(file));
  std::ignore = node.files.remove(folderOf(kContainerdDropIn));  // It stays if it has other files.
  TRY(node.kernel.run({"systemctl", "daemon-reload"}));
  TRY(node.files.removeAll(folderOf(kDiskMount)));
  return node.files.removeAll(kDiskHome);
}

}  // namespace

Result<> tendDisk(const System& node, const api::KubeletSettings& settings) {
  if (!settings.disk && !hasDiskImage(node.files)) {
    return node.files.exists(kDiskHome) ? removeDiskHooks(node) : Result<>();
  }
  bool changed = false;
  for (const OwnFile& hook : diskHooks(node.files)) changed |= TRY(putFile(node.files, hook));
  if (changed) TRY(node.kernel.run({"systemctl", "daemon-reload"}));
  return pinImages(node);
}

bool hasDiskHooks(const Root& files) {
  return files.exists(kDiskAgent) && files.exists(kDiskUnit) && files.exists(kContainerdDropIn);
}

}  // namespace nodefit::agent
