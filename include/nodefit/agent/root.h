#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nodefit/api/units.h"
#include "nodefit/document/text.h"

namespace nodefit::agent {

/// What a file or a directory holds, short of any other file system in it.
struct TreeUsage {
  api::Bytes space;
  std::int64_t files = 0;
  WallTime changed;  ///< When the last of them was written, made or renamed, whatever time it was given.
};

/// A node's files, below a directory: "/" in a node, and any other in a test. Paths are absolute, as the node has them.
/// What cannot be read counts as absent. A write that finds no room, or no right, fails with ErrorKind::Failed.
class Root {
 public:
  static constexpr unsigned kPlain = 0644;
  static constexpr unsigned kExecutable = 0755;

  explicit Root(std::string directory) : directory_(std::move(directory)) {}
  virtual ~Root() = default;

  [[nodiscard]] virtual std::string pathOf(std::string_view path) const { return directory_ + std::string(path); }
  [[nodiscard]] bool exists(std::string_view path) const;
  [[nodiscard]] bool isDirectory(std::string_view path) const;
  [[nodiscard]] bool isWritable(std::string_view path) const;
  [[nodiscard]] bool isExecutable(std::string_view path) const;
  [[nodiscard]] bool isSameFile(std::string_view first, std::string_view second) const;
  /// With every link followed.
  [[nodiscard]] std::string resolve(std::string_view path) const;
  [[nodiscard]] std::string read(std::string_view path) const;
  /// Without the space around it.
  [[nodiscard]] std::string readWord(std::string_view path) const { return std::string(trim(read(path))); }
  /// The paths of a directory's entries, in order.
  [[nodiscard]] std::vector<std::string> list(std::string_view directory) const;
  /// Of a link itself, and not of what it points to.
  [[nodiscard]] std::optional<WallTime> modified(std::string_view path) const;
  [[nodiscard]] virtual std::optional<api::Bytes> diskSize(std::string_view path) const;
  [[nodiscard]] api::Bytes freeSpace(std::string_view path) const;
  [[nodiscard]] TreeUsage usageOf(std::string_view path) const;

  /// Puts a whole file in place at once, and makes its directory.
  virtual Result<> replace(std::string_view path, std::string_view text, unsigned mode);
  Result<> write(std::string_view path, std::string_view text) { return replace(path, text, kPlain); }
  /// Writes over an existing file in one call, as a file of the kernel's or a mounted one needs.
  virtual Result<> overwrite(std::string_view path, std::string_view text);
  /// Makes a file, or else writes over it, since it may be mounted by now.
  Result<> writeInPlace(std::string_view path, std::string_view text) {
    return exists(path) ? overwrite(path, text) : write(path, text);
  }
  virtual Result<> rename(std::string_view from, std::string_view to);
  virtual Result<> makeDirectory(std::string_view path);
  /// A file or an empty directory. Fails with ErrorKind::Conflict for a directory that has entries.
  virtual Result<> remove(std::string_view path);
  /// Never enters a mount.
  virtual Result<> removeAll(std::string_view path);
  /// Copies the files that have changed since a time, with their owners, times, links and extended attributes. They
  /// replace those of the same name, and other files stay.
  virtual Result<> copyTree(std::string_view from, std::string_view to, WallTime since);

 private:
  std::string directory_;
};

std::string_view nameOf(std::string_view path);
std::string_view directoryOf(std::string_view path);

/// An error from `errno`, such as "cannot write /etc/x: No space left on device".
std::unexpected<Error> systemError(std::string_view verb, std::string_view object);

}  // namespace nodefit::agent
