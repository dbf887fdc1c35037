#pragma once

#include <set>
#include <string>
#include <vector>

#include "commands/one_shot.h"
#include "commands/profile_files.h"

namespace nodefit::commands {

/// Holds the spec that `nodefit undo` goes back to. A profile without it is undone by deleting it.
inline constexpr const char* kPreviousSpec = "nodefit.dev/previous-spec";

/// What a command does to the stored profiles.
struct Change {
  std::vector<ProfileFile> stored;
  std::set<std::string> deleted;  ///< The name "" stands for the orphans.

  /// The cached profiles as they would be afterwards.
  [[nodiscard]] plan::Snapshot<api::Profile> appliedTo(plan::Snapshot<api::Profile> profiles) const;
};

/// The stored profiles as the API server has them, by name. None if there are no CRDs.
Result<std::map<std::string, Value>> readStoredProfiles(kube::Client& client);

/// Makes the change, all of it or none as far as the API server can tell beforehand, and follows it to its end.
Result<> commit(controller::Manager& manager, const Change& change, const Options& options,
                const std::stop_token& stop);

}  // namespace nodefit::commands
