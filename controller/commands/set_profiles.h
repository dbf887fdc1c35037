#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "commands/change.h"
#include "commands/like.h"
#include "commands/set_request.h"

namespace nodefit::commands {

/// The cluster as `set` finds it.
struct SetContext {
  std::string clusterId;
  plan::Snapshot<api::Node> nodes;
  StoredProfiles stored;
  /// The decision that there would be with these profiles stored too.
  std::function<plan::Decision(const std::vector<ProfileFile>&)> decide;
  std::optional<Likeness> likeness;
  /// The nodes whose memory does not come with a real machine's eviction threshold.
  std::set<std::string> withoutEviction;
};

/// The profiles to store so that each node that is meant gets the edits and keeps the rest of its size, and every total
/// that it does not name stays. Whatever would outrank the request is edited along with it.
Result<std::vector<ProfileFile>> profilesFor(const SetRequest& request, const SetContext& context);

}  // namespace nodefit::commands
