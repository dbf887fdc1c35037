#include "tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <memory>

#include "descriptor.h"
#include "nodefit/agent/root.h"

/// Whole trees are walked by descriptor, because a pod can make a path that is too long for any call to take.
namespace nodefit::agent {
namespace {

void addUsage(const Place& place, std::optional<dev_t> device, TreeUsage& usage) {
  const std::optional<struct stat> status = place.status();
  if (!status || status->st_dev != device.value_or(status->st_dev)) return;
  const bool hasEntries = S_ISDIR(status->st_mode);
  const auto names = static_cast<std::int64_t>(hasEntries ? 1 : std::max<nlink_t>(status->st_nlink, 1));
  usage.space.value += status->st_blocks * 512 / names;
  ++usage.files;
  usage.changed = std::max(usage.changed, changeTimeOf(*status));
  if (!hasEntries) return;
  const Descriptor directory(place.openDirectory());
  for (const std::string& name : namesIn(directory)) addUsage({directory.number(), name}, status->st_dev, usage);
}

}  // namespace

std::optional<struct stat> Place::status() const {
  struct stat found{};
  return fstatat(directory, name.c_str(), &found, AT_SYMLINK_NOFOLLOW) == 0 ? std::optional(found) : std::nullopt;
}

int Place::openDirectory() const {
  return openat(directory, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

WallTime changeTimeOf(const struct stat& status) { return wallTimeOf(status.st_ctim); }

WallTime wallTimeOf(const timespec& time) {
  return WallTime(std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_nsec / 1000));
}

std::vector<std::string> namesIn(const Descriptor& directory) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(fdopendir(dup(directory.number())), closedir);
  while (stream) {
    errno = 0;
    const dirent* entry = readdir(stream.get());  // NOLINT(concurrency-mt-unsafe): the stream is our own.
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

/// The kernel calls a mount point busy before it looks for entries.
bool removeTree(const Place& place) {
  const std::optional<struct stat> status = place.status();
  if (!status) return errno == ENOENT;
  const int flags = S_ISDIR(status->st_mode) ? AT_REMOVEDIR : 0;
  const auto unlinkIt = [&] { return unlinkat(place.directory, place.name.c_str(), flags) == 0 || errno == ENOENT; };
  if (unlinkIt()) return true;
  if (errno != ENOTEMPTY) return false;
  const Descriptor directory(place.openDirectory());
  for (const std::string& name : namesIn(directory)) {
    if (!removeTree({directory.number(), name})) return false;
  }
  return unlinkIt();
}

TreeUsage Root::usageOf(std::string_view path) const {
  TreeUsage usage;
  addUsage({AT_FDCWD, pathOf(path)}, std::nullopt, usage);
  return usage;
}

Result<> Root::removeAll(std::string_view path) {
  if (!removeTree({AT_FDCWD, pathOf(path)})) return systemError("remove", path);
  return {};
}

}  // namespace nodefit::agent
