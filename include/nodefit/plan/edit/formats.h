#pragma once

#include "nodefit/plan/edit/edit.h"

/// The formats in which earlier releases stored the profiles of `set` and `mirror`, and the journal. Such a profile has
/// no mergePolicy, and holds a copy of every field that its nodes had.
namespace nodefit::plan {

/// Turns those profiles into layers that give each node the same size. A share that was frozen becomes a share again.
ChangeSet convertProfiles(const ClusterState& state);

/// The journal's history in today's format, with its profiles converted alike.
History convertHistory(const ClusterState& state);

/// A file that an earlier `--dry-run -o yaml` printed is the user's, and goes on meaning what it says.
Value exemptFromConversion(const api::Profile& file);

}  // namespace nodefit::plan
