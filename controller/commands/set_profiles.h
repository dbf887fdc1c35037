#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "commands/profile_files.h"
#include "commands/size_flags.h"
#include "nodefit/plan/decision.h"

namespace nodefit::commands {

/// What `nodefit set` was asked: for named nodes, for a selector, or with neither for all.
struct SetRequest {
  std::vector<std::string> nodeNames;
  std::string groupName = "set-all";
  Value selector;
  SizeEdits edits;
  bool impliesEviction = true;  ///< Whether memory comes with a real machine's eviction threshold.
  bool force = false;
};

/// The cluster as `set` finds it.
struct SetContext {
  std::string clusterId;
  plan::Snapshot<api::Node> nodes;
  std::map<std::string, Value> stored;  ///< Profiles, by name.
  /// The decision that there would be with these profiles stored too.
  std::function<plan::Decision(const std::vector<ProfileFile>&)> decide;
};

bool isMadeBySet(const Value& profile);

/// The profiles to store so that each node that is meant gets the edits and keeps the rest of its size, and no other
/// node of `set`'s changes. Whatever would outrank the request is edited along with it.
Result<std::vector<ProfileFile>> profilesFor(const SetRequest& request, const SetContext& context);

}  // namespace nodefit::commands
