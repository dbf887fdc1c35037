#pragma once

#include "nodefit/plan/edit/journal.h"
#include "nodefit/plan/fleet/decision.h"

/// Each command that changes something is a pure function from its request and a `ClusterState` to an `Edit`.
namespace nodefit::plan {

/// The management cluster as a command finds it.
struct ClusterState {
  std::string clusterId;
  Fleet fleet;
  Journal journal;

  /// Null if there is none, or if it is being deleted.
  [[nodiscard]] const api::Profile* profile(const std::string& name) const;
  [[nodiscard]] const api::Pool* pool(const std::string& name) const;
  /// Of the profile or the pool that a change is of.
  [[nodiscard]] Value contentFor(const Change& change) const;
  /// The valid profiles for this cluster's own nodes, ranked.
  [[nodiscard]] Layers ownProfiles() const;
  [[nodiscard]] Snapshot<api::Node> nodes() const;
  /// Empty for a node that has no binding.
  [[nodiscard]] api::Assignment assignmentOf(const api::Node& node) const;
  /// Whether the object is as the change leaves it, or as the change found it.
  [[nodiscard]] bool isAfter(const Change& change) const;
  [[nodiscard]] bool isBefore(const Change& change) const;
  /// A new profile is taken to be for this cluster.
  [[nodiscard]] ClusterState after(const ChangeSet& changes) const;
};

/// Which of the refusals in its preview keep a command from changing anything.
enum class StopsFor : std::uint8_t {
  Nothing,
  BlockedShrinks,
  PassingFaults,  ///< Those that are not Stalled. A state that was stalled before may be gone back to.
  AnyRefusal,
};

/// What a command comes to.
struct Edit {
  std::string command;  ///< Such as "delete small". The same words typed again finish an interrupted command.
  ChangeSet changes;
  std::set<std::string> subjects;  ///< The profiles that it is about, changed or not. It waits for all their nodes.
  StopsFor stopsFor = StopsFor::AnyRefusal;
  std::vector<std::string> notes;  ///< What else changes with it, as sentences.
  std::vector<std::string> warnings;
  std::optional<History> history;  ///< Absent: the command is added to the history.
  std::set<std::string> bindings;  ///< Of more nodes that it waits for.
  bool concernsEveryNode = false;
  bool concernsEveryPool = false;
  bool restoresOrphans = false;
  bool removesJournal = false;  ///< Then the command is not journalled.
};

/// The pool that "pool/NAME" means. Absent for the name of a profile.
std::optional<std::string> poolMeantBy(const std::string& subject);
/// Fails unless there is such a profile or pool, be it one that is being deleted.
Result<> requireSubject(const std::string& subject, const ClusterState& state);

/// "COMMAND NAME…".
std::string commandOn(std::string command, const std::set<std::string>& names);

/// What is left to do, if this very command was the last, and was interrupted.
std::optional<Edit> resumed(const std::string& command, const ClusterState& state);

/// The changes that an interrupted command has journalled, and has not written.
ChangeSet unwrittenChanges(const ClusterState& state);

}  // namespace nodefit::plan
