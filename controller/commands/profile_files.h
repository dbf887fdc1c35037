#pragma once

#include <string>
#include <vector>

#include "nodefit/api/profile.h"

namespace nodefit::commands {

struct ProfileFile {
  Value object;
  api::Profile profile;
};

/// A profile that a command makes. The error lists its mistakes.
Result<ProfileFile> profileFrom(const std::string& name, const Json& spec, const StringMap& labels);

struct ReadOptions {
  bool recursive = false;
  /// Refuses what `apply` mends and kubectl does not, and in a kustomize folder reads only the listed resources.
  bool asKubectl = false;
};

/// As YAML documents, or as one JSON document.
void sayProfiles(const std::vector<ProfileFile>& files, const std::string& format);

/// Reads the profiles in files, in folders (their .yaml, .yml and .json files) and on standard input ("-").
/// Objects of other API groups are passed over with a note. The error lists every mistake as "FILE:LINE: FIELD: …".
Result<std::vector<ProfileFile>> readProfileFiles(const std::vector<std::string>& paths, ReadOptions options);

}  // namespace nodefit::commands
