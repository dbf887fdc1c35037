#pragma once

#include "commands/change.h"

namespace nodefit::commands {

/// Replaces a stored profile's spec with a file's, or creates the profile. `stored` is absent for a new one.
Result<Value> writeProfile(kube::Client& client, const ProfileFile& file, const Value& stored, bool force, bool dryRun);

/// Takes back the Force that `writeProfile` added.
Result<Value> liftForce(kube::Client& client, const ProfileFile& file);

}  // namespace nodefit::commands
