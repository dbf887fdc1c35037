#include "nodefit/plan/edit/undo.h"

#include <algorithm>
#include <ranges>

namespace nodefit::plan {
namespace {

bool isOfProfile(const Change& change) { return change.kind == Change::Kind::Profile; }

std::string noteOn(const Change& change) {
  if (!isOfProfile(change)) return fmt::format("Giving node {} back the labels that it had.", change.name);
  if (!change.after) return fmt::format("Deleting profile {} again.", change.name);
  return fmt::format("Giving profile {} back {}.", change.name, api::decodeProfile(change.after).spec.text());
}

Result<Edit> replay(std::string command, const ChangeSet& changes, History history, const ClusterState& state) {
  Edit edit{.command = std::move(command), .stopsFor = StopsFor::PassingFaults, .history = std::move(history)};
  for (const Change& change : changes) {
    if (!isOfProfile(change)) {
      // Labels that somebody else has changed since are theirs.
      if (!state.isBefore(change)) continue;
      edit.changes.push_back(change);
    } else if (const api::Profile* present = state.profile(change.name);
               state.isBefore(change) || state.isAfter(change)) {
      edit.changes.push_back(rebased(change, present));
      if (change.after) edit.subjects.insert(change.name);
    } else {
      return fail(ErrorKind::Invalid,
                  "somebody else has {} profile {} since nodefit's command, so nothing was changed; change it by hand",
                  present != nullptr ? "changed" : "deleted", change.name);
    }
    edit.notes.push_back(noteOn(change));
  }
  return edit;
}

/// Moves the last change to each of these profiles out of the entries. Labels go with the last profile of their entry,
/// since its profiles select by them.
Result<ChangeSet> extractLastChanges(std::set<std::string> names, std::vector<History::Entry>& entries,
                                     const ClusterState& state) {
  ChangeSet extracted;
  for (History::Entry& entry : std::views::reverse(entries)) {
    const auto isMeant = [&names](const Change& change) { return isOfProfile(change) && names.contains(change.name); };
    const auto stays = [&](const Change& change) { return isOfProfile(change) && !isMeant(change); };
    const bool goesWhole = std::ranges::any_of(entry.changes, isMeant) && std::ranges::none_of(entry.changes, stays);
    ChangeSet going;
    ChangeSet staying;
    for (const Change& change : entry.changes) (goesWhole || isMeant(change) ? going : staying).push_back(change);
    for (const Change& change : going | std::views::filter(isOfProfile)) names.erase(change.name);
    extracted.insert(extracted.begin(), going.begin(), going.end());
    entry.changes = std::move(staying);
  }
  std::erase_if(entries, [](const History::Entry& entry) { return entry.changes.empty(); });
  if (names.empty()) return extracted;
  const std::string& name = *names.begin();
  if (state.profile(name) == nullptr) {
    return fail(ErrorKind::NotFound, "there is no profile {}; see `kubectl get nrp`", quote(name));
  }
  return fail(ErrorKind::Invalid,
              "no command of nodefit's made the last change to profile {0}; change it where it came from, or remove it "
              "with `nodefit delete {0}`",
              name);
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
  for (const Change& change : entry.changes | std::views::filter(isOfProfile)) names.insert(change.name);
  return names.size() > kMostNamed ? "undo" : commandOn("undo", names);
}

}  // namespace nodefit::plan
