#include "nodefit/agent/root.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "nodefit/document/file.h"
#include "tree.h"

namespace nodefit::agent {
namespace {

std::optional<struct stat> statusOf(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

/// Closes the file, and leaves the cause of a failure in `errno`.
bool writeAndClose(int file, std::string_view text) {
  ssize_t written = 0;
  while (!text.empty() && (written = ::write(file, text.data(), text.size())) > 0) text.remove_prefix(written);
  return close(file) == 0 && text.empty();
}

}  // namespace

std::string_view nameOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string_view directoryOf(std::string_view path) { return path.substr(0, path.rfind('/')); }

std::unexpected<Error> systemError(std::string_view verb, std::string_view object) {
  const int code = errno;
  const ErrorKind kind = code == EAGAIN ? ErrorKind::Stuck : ErrorKind::Failed;
  return fail(kind, "cannot {} {}: {}", verb, object, std::generic_category().message(code));
}

bool Root::exists(std::string_view path) const { return statusOf(pathOf(path)).has_value(); }

bool Root::isDirectory(std::string_view path) const {
  const auto status = statusOf(pathOf(path));
  return status && S_ISDIR(status->st_mode);
}

bool Root::isWritable(std::string_view path) const { return access(pathOf(path).c_str(), W_OK) == 0; }

bool Root::isExecutable(std::string_view path) const { return access(pathOf(path).c_str(), X_OK) == 0; }

bool Root::isSameFile(std::string_view first, std::string_view second) const {
  const auto one = statusOf(pathOf(first));
  const auto other = statusOf(pathOf(second));
  return one && other && one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

std::string Root::resolve(std::string_view path) const {
  std::array<char, PATH_MAX> resolved{};
  if (realpath(Root::pathOf(path).c_str(), resolved.data()) == nullptr) return std::string(path);
  return std::string(resolved.data()).substr(directory_.size());
}

std::string Root::read(std::string_view path) const { return readFile(pathOf(path)).value_or(""); }

std::vector<std::string> Root::list(std::string_view directory) const {
  std::vector<std::string> paths;
  const Descriptor opened(open(pathOf(directory).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (const std::string& name : namesIn(opened)) paths.push_back(fmt::format("{}/{}", directory, name));
  std::ranges::sort(paths);
  return paths;
}

std::optional<WallTime> Root::modified(std::string_view path) const {
  const std::optional<struct stat> status = Place{AT_FDCWD, pathOf(path)}.status();
  return status ? std::optional(wallTimeOf(status->st_mtim)) : std::nullopt;
}

std::optional<api::Bytes> Root::diskSize(std::string_view path) const {
  struct statvfs disk{};
  if (statvfs(pathOf(path).c_str(), &disk) != 0) return std::nullopt;
  return api::Bytes{static_cast<std::int64_t>(disk.f_blocks * disk.f_frsize)};
}

api::Bytes Root::freeSpace(std::string_view path) const {
  struct statvfs disk{};
  if (statvfs(pathOf(path).c_str(), &disk) != 0) return {};
  return {static_cast<std::int64_t>(disk.f_bavail * disk.f_frsize)};
}

Result<> Root::replace(std::string_view path, std::string_view text, unsigned mode) {
  TRY(makeDirectory(directoryOf(path)));
  const std::string draft = pathOf(path) + ".new";
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
  if (file < 0) return systemError("write", path);
  const bool isWhole = writeAndClose(file, text) && chmod(draft.c_str(), static_cast<mode_t>(mode)) == 0;
  if (isWhole && std::rename(draft.c_str(), pathOf(path).c_str()) == 0) return {};
  const auto error = systemError("write", path);
  unlink(draft.c_str());
  return error;
}

Result<> Root::overwrite(std::string_view path, std::string_view text) {
  const int file = open(pathOf(path).c_str(), O_WRONLY | O_CLOEXEC);
  if (file < 0 || !writeAndClose(file, text)) return systemError("write", path);
  // The kernel's own files have no length to cut.
  std::ignore = truncate(pathOf(path).c_str(), static_cast<off_t>(text.size()));
  return {};
}

Result<> Root::rename(std::string_view from, std::string_view to) {
  if (std::rename(pathOf(from).c_str(), pathOf(to).c_str()) != 0) return systemError("write", to);
  return {};
}

Result<> Root::makeDirectory(std::string_view path) {
  if (path.empty() || isDirectory(path)) return {};
  TRY(makeDirectory(directoryOf(path)));
  if (mkdir(pathOf(path).c_str(), kExecutable) != 0 && errno != EEXIST) return systemError("make", path);
  return {};
}

Result<> Root::remove(std::string_view path) {
  if (!modified(path) || std::remove(pathOf(path).c_str()) == 0 || errno == ENOENT) return {};
  if (errno == ENOTEMPTY) return fail(ErrorKind::Conflict, "{} is not empty", path);
  return systemError("remove", path);
}

}  // namespace nodefit::agent
