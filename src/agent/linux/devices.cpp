#include <fcntl.h>
#include <linux/loop.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <array>

#include "../descriptor.h"
#include "linux_kernel.h"

namespace nodefit::agent {
namespace {

/// A container has files only for the devices that its host had when it started.
Result<std::string> freeLoopDevice() {
  constexpr unsigned kLoopMajor = 7;
  const Descriptor control(open("/dev/loop-control", O_RDWR | O_CLOEXEC));
  const int number = ioctl(control.number(), LOOP_CTL_GET_FREE);
  if (number < 0) return systemError("get", "a loop device");
  std::string device = fmt::format("/dev/loop{}", number);
  // With loop.max_part set, a device's minor is not its number.
  const std::string numbers = Root("").readWord(fmt::format("/sys/block/loop{}/dev", number));
  const auto minorNumber = static_cast<unsigned>(toInteger(cut(numbers, ':').second).value_or(number));
  if (mknod(device.c_str(), S_IFBLK | 0600, makedev(kLoopMajor, minorNumber)) != 0 && errno != EEXIST) {
    return systemError("make", device);
  }
  return device;
}

}  // namespace

Result<> LinuxKernel::mountImage(const std::string& image, const std::string& target) {
  constexpr int kMostRaces = 50;
  // The device keeps this open file, and so the lock, for as long as it lives.
  const Descriptor file(open(image.c_str(), O_RDWR | O_CLOEXEC));
  if (file.number() < 0 || flock(file.number(), LOCK_EX) != 0) return systemError("open", image);
  for (int race = 0; race < kMostRaces; ++race) {
    const std::string device = TRY(freeLoopDevice());
    const Descriptor loop(open(device.c_str(), O_RDWR | O_CLOEXEC));
    if (loop.number() < 0) return systemError("open", device);
    // In one call, so that no kill can leave a device that does not clear itself. Direct I/O spares a second cache.
    loop_config config{.fd = static_cast<unsigned>(file.number())};
    config.info.lo_flags = LO_FLAGS_AUTOCLEAR | LO_FLAGS_DIRECT_IO;
    if (ioctl(loop.number(), LOOP_CONFIGURE, &config) != 0) {
      if (errno == EBUSY) continue;  // Another node has just taken it.
      return systemError("attach", image);
    }
    // minixdf counts the file system's own tables in its size, and discard gives the host its space back.
    if (mount(device.c_str(), target.c_str(), "ext4", MS_NOATIME, "minixdf,discard") == 0) return {};
    return systemError("mount", image);
  }
  return fail(ErrorKind::Unavailable, "every loop device was taken");
}

Result<> LinuxKernel::flush(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (syncfs(file.number()) != 0) return systemError("flush", path);
  return {};
}

Words LinuxKernel::kernelLog(std::string_view words) {
  const Descriptor log(open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  Words records;
  std::array<char, 8192> buffer{};
  // Each read gives one record. EPIPE tells of some that were overwritten meanwhile.
  for (ssize_t size = 0;
       (size = read(log.number(), buffer.data(), buffer.size())) > 0 || (size < 0 && errno == EPIPE);) {
    const std::string_view record(buffer.data(), std::max<ssize_t>(size, 0));
    if (record.contains(words)) records.emplace_back(record);
  }
  return records;
}

std::chrono::seconds LinuxKernel::sinceBoot() const {
  return std::chrono::duration_cast<std::chrono::seconds>(std::chrono::steady_clock::now().time_since_epoch());
}

}  // namespace nodefit::agent
