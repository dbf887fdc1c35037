#pragma once

#include <sys/stat.h>

#include "descriptor.h"
#include "nodefit/agent/root.h"

#ifdef __APPLE__
#define st_atim st_atimespec
#define st_ctim st_ctimespec
#define st_mtim st_mtimespec
#endif

namespace nodefit::agent {

/// A name in an open directory.
struct Place {
  int directory;
  std::string name;

  /// Of a link itself.
  [[nodiscard]] std::optional<struct stat> status() const;
  [[nodiscard]] int openDirectory() const;
};

WallTime wallTimeOf(const timespec& time);
WallTime changeTimeOf(const struct stat& status);
/// These two leave the cause of a failure in `errno`. For `namesIn` that is 0 only if it has read them all.
std::vector<std::string> namesIn(const Descriptor& directory);
bool removeTree(const Place& place);

}  // namespace nodefit::agent
