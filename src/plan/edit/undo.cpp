#include "nodefit/plan/edit/undo.h"

#include <algorithm>
#include <ranges>

namespace nodefit::plan {
namespace {

bool isOfObject(const Change& change) { return change.kind != Change::Kind::NodeLabels; }

std::string titleOf(const Change& change) {
  return (change.kind == Change::Kind::Pool ? "pool " : "profile ") + change.name;
}

std::string noteOn(const Change& change) {
  if (!isOfObject(change)) return fmt::format("Giving node {} back the labels that it had.", change.name);
  if (!change.after) return fmt::format("Deleting {}.", titleOf(change));
  const bool isOfPool = change.kind == Change::Kind::Pool;
  return fmt::format(
      "Giving {} back {}.", titleOf(change),
      isOfPool ? api::decodePool(change.after).spec.text() : api::decodeProfile(change.after).spec.text());
}

Result<Edit> replay(std::string command, const ChangeSet& changes, History history, const ClusterState& state) {
  Edit edit{.command = std::move(command), .stopsFor = StopsFor::PassingFaults, .history = std::move(history)};
  for (const Change& change : changes) {
    if (!isOfObject(change)) {
      // Labels that somebody else has changed since are theirs.
      if (!state.isBefore(change)) continue;
      edit.changes.push_back(change);
    } else if (const Value present = state.contentFor(change); state.isBefore(change) || state.isAfter(change)) {
      edit.changes.push_back(rebased(change, present));
      if (change.storesProfile()) edit.subjects.insert(change.name);
    } else {
      return fail(ErrorKind::Invalid,
                  "somebody else has {} {} since nodefit's command, so nothing was changed; change it by hand",
                  present ? "changed" : "deleted", titleOf(change));
    }
    edit.notes.push_back(noteOn(change));
  }
  return edit;
}

/// Moves the last change to each of these profiles and pools out of the entries. Labels go with the last profile of
/// their entry, since its profiles select by them.
Result<ChangeSet> extractLastChanges(std::set<std::string> names, std::vector<History::Entry>& entries,
                                     const ClusterState& state) {
  ChangeSet extracted;
  for (History::Entry& entry : std::views::reverse(entries)) {
    const auto isMeant = [&names](const Change& change) {
      return isOfObject(change) && names.contains(change.subject());
    };
    const auto stays = [&](const Change& change) { return isOfObject(change) && !isMeant(change); };
    const bool goesWhole = std::ranges::any_of(entry.changes, isMeant) && std::ranges::none_of(entry.changes, stays);
    ChangeSet going;
    ChangeSet staying;
    for (const Change& change : entry.changes) (goesWhole || isMeant(change) ? going : staying).push_back(change);
    for (const Change& change : going | std::views::filter(isOfObject)) names.erase(change.subject());
    extracted.insert(extracted.begin(), going.begin(), going.end());
    entry.changes = std::move(staying);
  }
  std::erase_if(entries, [](const History::Entry& entry) { return entry.changes.empty(); });
  if (names.empty()) return extracted;
  const std::string& name = *names.begin();
  TRY(requireSubject(name, state));
  return fail(ErrorKind::Invalid,
              "no command of nodefit's made the last change to {1}; change it where it came from, or remove it "
              "with `nodefit delete {0}`",
              name, name.starts_with(kPoolPrefix) ? name : "profile " + name);
}

}  // namespace

Result<Edit> undo(const std::set<std::string>& names, const ClusterState& state) {
  const std::string command = commandOn("undo", names);
  if (std::optional<Edit> rest = resumed(command, state)) return *std::move(rest);
  History history = state.journal.history;
  if (!names.empty()) {
    ChangeSet changes = TRY(extractLastChanges(names, history.done, state));
    history.undone.push_back({command, std::move(changes)});
  } else if (!history.done.empty() && !history.done.back().command.empty()) {
    history.undone.push_back(history.done.back());
    history.done.pop_back();
  } else {
    return fail(ErrorKind::NotFound, "there is no command to take back in this cluster");
  }
  return replay(command, reversed(history.undone.back().changes), history, state);
}

Result<Edit> redo(const ClusterState& state) {
  if (std::optional<Edit> rest = resumed("redo", state)) return *std::move(rest);
  History history = state.journal.history;
  if (history.undone.empty()) {
    return fail(ErrorKind::NotFound, "there is no undo to take back; a command that changes something ends that");
  }
  history.done.push_back(history.undone.back());
  history.undone.pop_back();
  return replay("redo", history.done.back().changes, history, state);
}

std::string commandToUndo(const History::Entry& entry) {
  constexpr std::size_t kMostNamed = 3;
  std::set<std::string> names;
  for (const Change& change : entry.changes | std::views::filter(isOfObject)) names.insert(change.subject());
  return names.size() > kMostNamed ? "undo" : commandOn("undo", names);
}

}  // namespace nodefit::plan
