#pragma once

#include "nodefit/plan/edit/edit.h"

namespace nodefit::plan {

/// Takes back the last command, or the last change to each of these profiles. Refused where somebody else has changed
/// a profile since.
Result<Edit> undo(const std::set<std::string>& names, const ClusterState& state);

/// Takes back the last `undo`.
Result<Edit> redo(const ClusterState& state);

/// The command that takes back this entry. With a few names, it stays right after later commands.
std::string commandToUndo(const History::Entry& entry);

}  // namespace nodefit::plan
