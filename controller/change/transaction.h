#pragma once

#include "change/preview.h"

namespace nodefit::controller {

/// One command's change of the cluster, from the state that it plans on to the end of its journal entry.
///
/// The journal is written first, and only over the version that was read. So of two commands at once the second plans
/// again, and the next command can write what an interrupted one has left.
class Transaction {
 public:
  using JournalPointer = Store<plan::Journal>::Pointer;

  /// `journal` must have been read before the profiles. Its error says that this user may not read it.
  Transaction(const Environment& environment, Store<plan::Journal>& journals, const Result<JournalPointer>& journal);

  /// With the changes that come before any command's: what an interrupted one has not written, and the conversion of
  /// what earlier releases stored.
  [[nodiscard]] const plan::ClusterState& state() const { return state_; }
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  /// Those changes, and then the edit's.
  [[nodiscard]] plan::ChangeSet changesFor(const plan::Edit& edit) const;
  /// The profiles and pools that the edit stores, and whose deletion must be finished first.
  [[nodiscard]] std::set<std::string> deletionsInTheWay(const plan::Edit& edit) const;
  /// Why the command cannot be undone, if it cannot.
  [[nodiscard]] const Result<>& journalAccess() const { return journalAccess_; }

  /// Checks every change with the API server, and journals them. A Conflict means that it is to be planned again.
  Result<> begin(const plan::Edit& edit, const Preview& preview, bool force);
  Result<> write();
  /// Call while waiting for the nodes. Does what was asked besides the changes: restores orphans, forces a shrink or
  /// a drain that is blocked, and lets a volume's data go. It also has a failed Machine replaced.
  void push();
  /// The command has seen its nodes come to rest, and need not be typed again.
  Result<> finish();
  /// For a command that ends before its nodes do. It takes a store, since its own may have been cancelled.
  void liftForce(Store<api::Binding>& bindings) const;

  /// The nodes to wait for: those that are concerned, and any other whose binding is about to be written.
  [[nodiscard]] const std::vector<NodePreview>& followed() const { return followed_; }
  /// Likewise.
  [[nodiscard]] const std::vector<PoolPreview>& followedPools() const { return followedPools_; }
  /// The entry that this command has added to the history, if it has added one.
  [[nodiscard]] const plan::History::Entry* newEntry() const;

 private:
  Result<> writeJournal(plan::Journal journal);
  Result<> writeObject(const plan::Change& change, DryRun dryRun);
  void pushMachines(const PoolPreview& pool);
  Result<> writeLabels(const plan::Change& change);
  Result<> writeAll();
  Result<> bindMarkedNodes();

  const Environment environment_;
  Store<plan::Journal>& journals_;
  Result<> journalAccess_;
  plan::ClusterState state_;
  plan::ChangeSet prelude_;
  std::vector<std::string> notes_;

  plan::Edit edit_;
  bool force_ = false;
  std::vector<NodePreview> followed_;
  std::vector<PoolPreview> followedPools_;
  JournalPointer written_;  ///< Our last version of the journal.
};

}  // namespace nodefit::controller
