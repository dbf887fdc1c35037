#pragma once

#include <string>
#include <vector>

#include "nodefit/api/profile.h"

namespace nodefit::commands {

struct ReadOptions {
  bool recursive = false;
  /// Refuses what `apply` corrects and kubectl does not, and in a kustomize directory reads only the listed resources.
  bool asKubectl = false;
};

/// Reads the profiles in files, in directories (their .yaml, .yml and .json files) and on standard input ("-").
/// Objects of other API groups are passed over with a note. The error lists every mistake as "FILE:LINE: FIELD: …".
Result<std::vector<api::Profile>> readProfileFiles(const std::vector<std::string>& paths, ReadOptions options);

}  // namespace nodefit::commands
