#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "commands/profile_files.h"
#include "operator/manager.h"

namespace nodefit::commands {

inline constexpr const char* kMadeBy = "nodefit.dev/made-by";
/// Lets a later `kubectl apply` remove fields too.
inline constexpr const char* kLastApplied = "kubectl.kubernetes.io/last-applied-configuration";
/// Where the second release kept what `undo` goes back to.
inline constexpr const char* kPreviousSpec = "nodefit.dev/previous-spec";
inline constexpr std::string_view kOwnManager = "nodefit";

/// Profiles as the API server has them, by name.
using StoredProfiles = std::map<std::string, Value>;

/// A change of one of a Node's own labels. An empty value is a label that is absent.
struct LabelEdit {
  std::string node;
  std::string key;
  std::string before;
  std::string after;
};

/// What a command does to the stored profiles.
struct Change {
  std::vector<ProfileFile> stored;
  std::set<std::string> deleted;      ///< The name "" stands for the orphans.
  bool force = false;                 ///< The stored ones have shrinkPolicy: Force for as long as the command runs.
  std::vector<LabelEdit> nodeLabels;  ///< Those that the profiles select by.

  /// The cached profiles as they would be afterwards.
  [[nodiscard]] plan::Snapshot<api::Profile> appliedTo(plan::Snapshot<api::Profile> profiles) const;
  [[nodiscard]] std::set<std::string> names() const;
  /// The highest priority first, so that no node is won for a moment by a profile that is about to be outranked.
  [[nodiscard]] std::vector<ProfileFile> inOrderOfWriting() const;
};

/// Everything as it would be after the change.
plan::Fleet fleetAfter(const Change& change, controller::Manager& manager, const std::stop_token& stop);

/// None if there are no CRDs.
Result<StoredProfiles> readStoredProfiles(kube::Client& client);

bool isMadeBySet(const Value& profile);
/// Whether we wrote all of a profile's spec, and not for `set`. What kubectl or a GitOps tool has touched is theirs.
bool wasStoredByApply(const Value& profile);
/// The field manager that has last changed the spec.
std::string lastWriterOf(const Value& profile);
/// The spec without the Force that a `set --force` leaves while it runs, or if it is killed.
Json lastingSpecOf(const Value& profile);

}  // namespace nodefit::commands
