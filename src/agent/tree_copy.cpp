#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>

#ifdef __linux__
#include <linux/limits.h>
#include <sys/xattr.h>
#endif

#include "tree.h"

namespace nodefit::agent {
namespace {

constexpr const char* kDraftName = ".nodefit-copy";
constexpr const char* kLinksName = ".nodefit-links";

/// Each function here leaves the cause of a failure in `errno`.
class TreeCopy {
 public:
  explicit TreeCopy(WallTime since) : since_(since) {}

  bool copy(const Place& from, const Place& to) {
    const std::optional<struct stat> status = from.status();
    const bool copied =
        status && (S_ISDIR(status->st_mode) ? copyDirectory(from, to, *status) : copyFile(from, to, *status));
    if (!copied && failedAt.empty()) failedAt = nameOf(from.name);
    return copied;
  }

  std::string failedAt;

 private:
  bool copyDirectory(const Place& from, const Place& to, const struct stat& status) {
    const bool isNew = mkdirat(to.directory, to.name.c_str(), 0700) == 0;
    if (!isNew && errno != EEXIST) return false;
    const Descriptor source(from.openDirectory());
    if (source.number() < 0) return false;
    const Descriptor destination(to.openDirectory());
    if (destination.number() < 0) return false;
    const bool isTop = top_ < 0;
    if (isTop) top_ = destination.number();
    const std::vector<std::string> names = namesIn(source);
    if (errno != 0) return false;
    for (const std::string& name : names) {
      if (!copy({source.number(), name}, {destination.number(), name})) return false;
    }
    if (isTop && !removeTree({top_, kLinksName})) return false;
    return !isNew || copyAttributes(from, to, status);
  }

  /// A file that is there already is replaced in one step.
  bool copyFile(const Place& from, const Place& to, const struct stat& status) {
    if (changeTimeOf(status) < since_) return true;
    const bool replaces = to.status().has_value();
    const Place draft = replaces ? Place{to.directory, draftNameBeside(to.name)} : to;
    if (replaces) unlinkat(draft.directory, draft.name.c_str(), 0);
    if (linkOrMake(from, draft, status) &&
        (!replaces || renameat(draft.directory, draft.name.c_str(), to.directory, to.name.c_str()) == 0)) {
      return true;
    }
    const int cause = errno;
    unlinkat(draft.directory, draft.name.c_str(), 0);
    errno = cause;
    return false;
  }

  static std::string draftNameBeside(const std::string& name) {
    return name.contains('/') ? fmt::format("{}/{}", directoryOf(name), kDraftName) : kDraftName;
  }

  /// A file with several names gets one more for the time of the copy, by which the others find it.
  bool linkOrMake(const Place& from, const Place& to, const struct stat& status) const {
    const bool hasOtherNames = status.st_nlink > 1 && top_ >= 0;
    const std::string shared = fmt::format("{}/{}", kLinksName, status.st_ino);
    if (hasOtherNames && linkat(top_, shared.c_str(), to.directory, to.name.c_str(), 0) == 0) return true;
    if (!make(from, to, status) || !copyAttributes(from, to, status)) return false;
    if (!hasOtherNames) return true;
    if (mkdirat(top_, kLinksName, 0700) != 0 && errno != EEXIST) return false;
    return linkat(to.directory, to.name.c_str(), top_, shared.c_str(), 0) == 0 || errno == EEXIST;
  }

  static bool make(const Place& from, const Place& to, const struct stat& status) {
    if (S_ISREG(status.st_mode)) return copyContent(from, to, status.st_size);
    if (!S_ISLNK(status.st_mode)) return mknodat(to.directory, to.name.c_str(), status.st_mode, status.st_rdev) == 0;
    std::string target(PATH_MAX, '\0');
    return readlinkat(from.directory, from.name.c_str(), target.data(), target.size() - 1) >= 0 &&
           symlinkat(target.c_str(), to.directory, to.name.c_str()) == 0;
  }

  /// Holes stay holes.
  static bool copyContent(const Place& from, const Place& to, off_t size) {
    static std::vector<char> buffer(1 << 20);
    const Descriptor source(openat(from.directory, from.name.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
    if (source.number() < 0) return false;
    const Descriptor destination(openat(to.directory, to.name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (destination.number() < 0) return false;
    for (off_t at = 0; at < size;) {
      at = lseek(source.number(), at, SEEK_DATA);
      if (at < 0 && errno != ENXIO) return false;
      if (at < 0) break;
      const auto ahead = static_cast<std::size_t>(lseek(source.number(), at, SEEK_HOLE) - at);
      const ssize_t count = pread(source.number(), buffer.data(), std::min(buffer.size(), ahead), at);
      const ssize_t written = count > 0 ? pwrite(destination.number(), buffer.data(), count, at) : -1;
      if (written <= 0) return false;
      at += written;
    }
    return ftruncate(destination.number(), size) == 0;
  }

  /// The owner comes first, since a change of that clears the set-ID bits and the capabilities.
  static bool copyAttributes(const Place& from, const Place& to, const struct stat& status) {
    const std::array times{status.st_atim, status.st_mtim};
    const char* name = to.name.c_str();
    return fchownat(to.directory, name, status.st_uid, status.st_gid, AT_SYMLINK_NOFOLLOW) == 0 &&
           (S_ISLNK(status.st_mode) || fchmodat(to.directory, name, status.st_mode & 07777, 0) == 0) &&
           copyExtendedAttributes(from, to) && utimensat(to.directory, name, times.data(), AT_SYMLINK_NOFOLLOW) == 0;
  }

  /// The layers of an image rest on them.
  static bool copyExtendedAttributes([[maybe_unused]] const Place& from, [[maybe_unused]] const Place& to) {
#ifdef __linux__
    static std::vector<char> names(XATTR_LIST_MAX);
    static std::vector<char> value(XATTR_SIZE_MAX);
    const auto pathTo = [](const Place& place) {
      return place.directory == AT_FDCWD ? place.name : fmt::format("/proc/self/fd/{}/{}", place.directory, place.name);
    };
    const ssize_t length = llistxattr(pathTo(from).c_str(), names.data(), names.size());
    if (length <= 0) return length == 0 || errno == ENOTSUP;
    for (const std::string_view name : split({names.data(), static_cast<std::size_t>(length - 1)}, '\0')) {
      // A label of the host's own is for the host to give.
      if (name == "security.selinux") continue;
      const std::string key(name);
      const ssize_t size = lgetxattr(pathTo(from).c_str(), key.c_str(), value.data(), value.size());
      if (size < 0) return false;
      if (lsetxattr(pathTo(to).c_str(), key.c_str(), value.data(), size, 0) != 0 && errno != ENOTSUP) return false;
    }
#endif
    return true;
  }

  const WallTime since_;
  int top_ = -1;  ///< The destination, while it is open.
};

}  // namespace

Result<> Root::copyTree(std::string_view from, std::string_view to, WallTime since) {
  TreeCopy copy(since);
  if (copy.copy({AT_FDCWD, pathOf(from)}, {AT_FDCWD, pathOf(to)})) return {};
  const int cause = errno;
  const std::string what = fmt::format("{} in {}", quote(copy.failedAt), from);
  errno = cause;
  return systemError("copy", what);
}

}  // namespace nodefit::agent
