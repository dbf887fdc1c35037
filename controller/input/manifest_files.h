#pragma once

#include <string>
#include <vector>

#include "nodefit/plan/edit/apply.h"

namespace nodefit::commands {

struct ReadOptions {
  bool recursive = false;
  /// Refuses what `apply` corrects and kubectl does not, and in a kustomize directory reads only the listed resources.
  bool asKubectl = false;
};

/// Reads the profiles and pools in files, in directories (their .yaml, .yml and .json files) and on standard input
/// ("-"). Objects of other API groups are passed over with a note. The error lists every mistake as "FILE:LINE: FIELD:
/// …".
Result<plan::Manifests> readManifests(const std::vector<std::string>& paths, ReadOptions options);

}  // namespace nodefit::commands
