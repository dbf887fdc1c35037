#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "nodefit/plan/edit/change.h"

namespace nodefit::plan {

inline constexpr const char* kJournalName = "nodefit-undo";

/// What `undo` and `redo` go by.
struct History {
  struct Entry {
    std::string command;  ///< Empty where its place among the others is unknown. Only `undo NAME` reaches it then.
    ChangeSet changes;
  };

  std::vector<Entry> done;    ///< The last command last.
  std::vector<Entry> undone;  ///< The last that was taken back last.

  /// With one more command, unless that changed nothing. The oldest go when there are too many to store.
  [[nodiscard]] History after(const std::string& command, const ChangeSet& changes) const;
};

/// A command that has begun to write, and has not seen its nodes come to rest.
struct UnfinishedCommand {
  std::string command;
  ChangeSet changes;
  std::set<std::string> subjects;
  std::set<std::string> bindings;  ///< Of the nodes that it changes.
  bool isStored = false;           ///< All its changes have been written.
};

/// It is kept apart from the profiles, because it must outlast one that is deleted.
struct Journal {
  api::Meta meta{kJournalName};
  History history;
  std::optional<UnfinishedCommand> unfinished;
  /// Set unless it is stored in today's format: what is there instead. See formats.h.
  std::optional<Value> earlierFormat = Value();
};

std::string encodeJournal(const Journal& journal);
Journal decodeJournal(std::string_view text);

}  // namespace nodefit::plan
