#include "../mounts.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "../descriptor.h"
#include "linux_kernel.h"

namespace nodefit::agent {
namespace {

Result<> changeMount(const std::string& target, unsigned long flags) {
  if (mount(nullptr, target.c_str(), nullptr, flags, nullptr) != 0) return systemError("change the mount at", target);
  return {};
}

bool hasSharedRoot() {
  return std::ranges::any_of(mountsIn(Root("")), [](const Mount& one) { return one.point == "/" && one.isShared; });
}

}  // namespace

Result<> LinuxKernel::bind(const std::string& source, const std::string& target) {
  if (mount(source.c_str(), target.c_str(), nullptr, MS_BIND, nullptr) != 0) return systemError("mount over", target);
  return {};
}

Result<> LinuxKernel::bindDirectory(const std::string& source, const std::string& target) {
  struct statvfs disk{};
  if (statvfs(source.c_str(), &disk) != 0 ||
      mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0) {
    return systemError("mount", source);
  }
  // A rootless node may not drop these.
  const unsigned long locked = disk.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);
  Result<> sealed = changeMount(target, MS_PRIVATE | MS_REC);
  if (sealed) sealed = changeMount(target, MS_REMOUNT | MS_BIND | MS_RDONLY | locked);
  if (!sealed) std::ignore = unmount(target);
  return sealed;
}

Result<> LinuxKernel::mountFresh(const std::string& type, const std::string& target) {
  if (mount(type.c_str(), target.c_str(), type.c_str(), 0, nullptr) != 0) return systemError("mount", target);
  return {};
}

Result<> LinuxKernel::unmount(const std::string& target) {
  if (umount2(target.c_str(), MNT_DETACH) != 0) return systemError("unmount", target);
  return {};
}

Result<> LinuxKernel::keepMountsToSelf() {
  // The kubelet's volumes reach the node through the shared root.
  if (!hasSharedRoot()) TRY(changeMount("/", MS_SHARED | MS_REC));
  if (unshare(CLONE_NEWNS) != 0) return systemError("make", "a mount namespace");
  TRY(changeMount("/", MS_SHARED | MS_REC));
  TRY(changeMount("/proc", MS_SLAVE | MS_REC));
  return changeMount("/sys", MS_SLAVE | MS_REC);
}

Result<std::shared_ptr<void>> LinuxKernel::enterEmptyNetwork() {
  const auto own = std::make_shared<Descriptor>(open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC));
  if (own->number() < 0 || unshare(CLONE_NEWNET) != 0) return systemError("make", "a network namespace");
  return std::shared_ptr<void>(nullptr, [own](void* /*nothing*/) { setns(own->number(), CLONE_NEWNET); });
}

}  // namespace nodefit::agent
