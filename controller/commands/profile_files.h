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

/// Reads the profiles in files, in folders (their .yaml, .yml and .json files) and on standard input ("-").
/// Objects of other API groups are passed over with a note. The error lists every mistake as "FILE:LINE: FIELD: …".
Result<std::vector<ProfileFile>> readProfileFiles(const std::vector<std::string>& paths, bool recursive);

}  // namespace nodefit::commands
