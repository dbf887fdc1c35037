#pragma once

#include "nodefit/plan/edit/apply.h"

namespace nodefit::commands {

/// The profiles that these changes store, as YAML documents or as one JSON document.
void sayProfiles(const plan::ChangeSet& changes, const std::string& format);

/// The same for an export. What no profile can hold goes into comments, and to standard error.
void sayExport(const plan::Export& exported, const std::string& format);

}  // namespace nodefit::commands
