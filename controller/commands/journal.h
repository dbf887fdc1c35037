#pragma once

#include <map>
#include <string>
#include <vector>

#include "commands/change.h"

/// What `nodefit undo` goes by. It is kept apart from the profiles, because it must outlast one that is deleted.
namespace nodefit::commands {

inline constexpr const char* kJournalPath = "/api/v1/namespaces/kube-system/configmaps/nodefit-undo";

/// For each profile, the last change that a command made to it.
class Journal {
 public:
  /// A text that cannot be read gives an empty one.
  static Journal parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  /// With one more command, which makes this change to these profiles.
  [[nodiscard]] Journal after(const Change& change, const StoredProfiles& stored) const;
  /// The change that takes back the last command, or the last change to each of these profiles. It is refused where
  /// somebody else has changed a profile since.
  [[nodiscard]] Result<Change> undo(const std::vector<std::string>& names, const StoredProfiles& stored) const;
  [[nodiscard]] std::vector<std::string> namesOf(std::int64_t command) const;
  [[nodiscard]] std::int64_t lastCommand() const { return lastCommand_; }
  /// Whether the last command has yet to make a part of its change.
  [[nodiscard]] bool isAheadOf(const StoredProfiles& stored) const;

 private:
  struct Entry {
    std::int64_t command = 0;
    Value before;  ///< The profile, or nothing for one that the command made. Likewise for one that it deleted.
    Value after;
  };

  std::int64_t lastCommand_ = 0;
  std::map<std::string, Entry> entries_;
  std::int64_t labellingCommand_ = 0;     ///< The last that changed labels of Nodes.
  std::vector<std::string> labelledFor_;  ///< The profiles that it changed, which select by those labels.
  std::vector<LabelEdit> nodeLabels_;
};

/// The profiles and the journal, as a command finds them.
struct Found {
  StoredProfiles profiles;
  Journal journal;
  Result<std::string> journalVersion;  ///< Empty if there is none yet, and an error if it may not be read.
};

/// Waits briefly for another command that is between its journal and its profiles.
Result<Found> readFound(kube::Client& client, const std::stop_token& stop);

/// Fails with Conflict if another command has written it since it was found.
Result<> storeJournal(kube::Client& client, const Journal& journal, const Found& found);

}  // namespace nodefit::commands
