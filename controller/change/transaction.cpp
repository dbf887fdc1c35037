#include "change/transaction.h"

#include <nlohmann/json.hpp>

#include "nodefit/plan/edit/formats.h"
#include "nodefit/plan/edit/progress.h"

namespace nodefit::controller {
namespace {

/// A reconciler's write of a status or a finalizer can come between our read and our write.
constexpr int kMostAttempts = 10;

void keepWhatOthersWrite(api::Profile& next, const api::Profile& present) { next.meta = present.meta; }

void keepWhatOthersWrite(api::Pool& next, const api::Pool& present) {
  next.meta = present.meta;
  next.autoscalerAnnotations = present.autoscalerAnnotations;
}

template <class T>
Result<> writeInto(Store<T>& store, T (*decode)(const Value&), const plan::Change& change, DryRun dryRun) {
  std::shared_ptr<const T> present = store.find(change.name);
  for (int attempts = 0; attempts < kMostAttempts; ++attempts) {
    const Value content = plan::contentOf(present.get());
    if (content.json() == change.after.json()) return {};
    if (!plan::haveSameSpec(content, change.before) && !plan::haveSameSpec(content, change.after)) break;
    if (!change.after) return dryRun == DryRun::Yes ? Result<>() : store.remove(*present);
    if (present && present->meta.deletedAt) break;

    T next = decode(plan::rebased(change, content).after);
    if (present) keepWhatOthersWrite(next, *present);
    const auto stored = present ? store.update(next, Part::Content, dryRun) : store.create(next, dryRun);
    if (stored) return {};
    if (!failedWith(stored, ErrorKind::Conflict)) TRY(stored);
    present = TRY(store.refresh(change.name));
  }
  return fail(ErrorKind::Conflict, "somebody else has changed it meanwhile; run the command again");
}

}  // namespace

Transaction::Transaction(const Environment& environment, Store<plan::Journal>& journals,
                         const Result<JournalPointer>& journal)
    : environment_(environment),
      journals_(journals),
      state_{environment.owner, observeFleet(environment, environment.profiles.all())} {
  if (!journal) journalAccess_ = std::unexpected(journal.error());
  if (journal && *journal) state_.journal = **journal;
  if (const auto own = environment.clusters.resolve(std::nullopt)) {
    state_.fleet.nodes[state_.clusterId] = (*own)->nodes();
  }

  prelude_ = plan::unwrittenChanges(state_);
  if (!prelude_.empty()) notes_.emplace_back("Storing the rest of an interrupted command's change first.");
  state_ = state_.after(prelude_);
  state_.journal.history = plan::convertHistory(state_);
  const plan::ChangeSet conversions = plan::convertProfiles(state_);
  if (!conversions.empty()) notes_.emplace_back("Converting the profiles of an earlier release into layers.");
  state_ = state_.after(conversions);
  prelude_ = plan::combined(prelude_, conversions);
}

plan::ChangeSet Transaction::changesFor(const plan::Edit& edit) const { return plan::combined(prelude_, edit.changes); }

std::set<std::string> Transaction::deletionsInTheWay(const plan::Edit& edit) const {
  std::set<std::string> names;
  for (const plan::Change& change : edit.changes) {
    if (change.kind == plan::Change::Kind::NodeLabels || !change.after) continue;
    const bool isOfPool = change.kind == plan::Change::Kind::Pool;
    const bool exists =
        isOfPool ? environment_.pools.find(change.name) != nullptr : environment_.profiles.find(change.name) != nullptr;
    if (exists && !state_.contentFor(change)) names.insert(change.subject());
  }
  return names;
}

Result<> Transaction::begin(const plan::Edit& edit, const Preview& preview, bool force) {
  edit_ = edit;
  force_ = force;
  plan::UnfinishedCommand unfinished{edit.command, changesFor(edit), edit.subjects};
  for (const NodePreview& node : preview.nodes) {
    if (node.isConcerned) unfinished.bindings.insert(node.binding);
    const bool isWritten = !node.desired.existing || !node.desired.isMetBy(*node.desired.existing);
    if (node.isConcerned || (isWritten && !node.desired.isUnplaced())) followed_.push_back(node);
  }
  for (const PoolPreview& pool : preview.pools) {
    const bool hasWork = pool.isUnderWay || !pool.plan.toCreate.empty() || !pool.plan.toRemove.empty();
    if (pool.isConcerned || hasWork) followedPools_.push_back(pool);
  }
  for (const plan::Change& change : unfinished.changes) {
    if (change.kind != plan::Change::Kind::NodeLabels) TRY(writeObject(change, DryRun::Yes));
  }
  const bool isNews = edit.history || std::ranges::any_of(unfinished.changes, &plan::Change::hasEffect);
  if (edit.removesJournal || !journalAccess_ || !(isNews || state_.journal.unfinished)) return {};

  const plan::History history = edit.history ? *edit.history : state_.journal.history.after(edit.command, edit.changes);
  const Result<> written = writeJournal({state_.journal.meta, history, std::move(unfinished)});
  const bool canDoWithout = failedWith(written, ErrorKind::Denied) || failedWith(written, ErrorKind::Invalid);
  if (!canDoWithout || edit.history) return written;
  journalAccess_ = written;
  return {};
}

Result<> Transaction::write() {
  Result<> outcome = writeAll();
  // What the API server refuses must not be left for every later command to try.
  const bool isOver = outcome || !(outcome.error().retryable() || failedWith(outcome, ErrorKind::Cancelled));
  if (!written_ || !isOver) return outcome;
  plan::Journal journal = *written_;
  if (journal.unfinished) journal.unfinished->isStored = true;
  // Another command may have taken the journal over by now.
  if (const Result<> noted = writeJournal(journal); outcome && !failedWith(noted, ErrorKind::Conflict)) return noted;
  return outcome;
}

Result<> Transaction::finish() {
  if (!written_) return {};
  const Result<> noted = writeJournal({written_->meta, written_->history});
  return failedWith(noted, ErrorKind::Conflict) ? Result<>() : noted;
}

const plan::History::Entry* Transaction::newEntry() const {
  const bool isAdded = written_ && !edit_.history && std::ranges::any_of(edit_.changes, &plan::Change::hasEffect);
  return isAdded ? &written_->history.done.back() : nullptr;
}

Result<> Transaction::writeJournal(plan::Journal journal) {
  journal.earlierFormat.reset();
  written_ = TRY(journal.meta.uid.empty() ? journals_.create(journal) : journals_.update(journal, Part::Content));
  return {};
}

Result<> Transaction::writeAll() {
  if (edit_.restoresOrphans) TRY(bindMarkedNodes());
  for (const plan::Change& change : changesFor(edit_)) {
    TRY(change.kind == plan::Change::Kind::NodeLabels ? writeLabels(change) : writeObject(change, DryRun::No));
  }
  return {};
}

Result<> Transaction::writeObject(const plan::Change& change, DryRun dryRun) {
  if (change.kind == plan::Change::Kind::Pool) {
    return within("pool " + change.name, writeInto(environment_.pools, api::decodePool, change, dryRun));
  }
  return within("profile " + change.name, writeInto(environment_.profiles, api::decodeProfile, change, dryRun));
}

Result<> Transaction::writeLabels(const plan::Change& change) {
  const std::shared_ptr<Cluster> cluster = TRY(environment_.ownCluster());
  for (int attempts = 1;; ++attempts) {
    const Result<> read = cluster->refresh(change.name);
    if (!failedWith(read, ErrorKind::NotFound)) TRY(read);
    const NodePointer node = read ? cluster->node(change.name) : nullptr;
    if (!node) return {};
    api::Node::Labelling labelling = node->state.labelling;
    labelling.labels = api::withLabels(labelling.labels, change.after);
    const Result<NodePointer> written = cluster->relabel(*node, labelling);
    if (failedWith(written, ErrorKind::Conflict) && attempts < kMostAttempts) continue;
    TRY(written);
    return {};
  }
}

/// A Node that still has our mark after its binding was forced away is restored like any orphan.
Result<> Transaction::bindMarkedNodes() {
  for (const auto& node : state_.nodes()) {
    const std::string name = api::bindingName(state_.clusterId, node->name);
    if (api::ownerOfMark(node->state.mark) != state_.clusterId || environment_.bindings.find(name)) continue;
    const api::Assignment assignment{.clusterId = state_.clusterId, .nodeName = node->name};
    const Result<BindingPointer> created = environment_.bindings.create({.meta = {name}, .assignment = assignment});
    if (failedWith(created, ErrorKind::Conflict)) continue;
    followed_.push_back({name, {.existing = TRY(created), .assignment = assignment, .release = true}, true});
  }
  return {};
}

// A write that fails here is made again at the next call.
void Transaction::push() {
  Store<api::Binding>& bindings = environment_.bindings;
  if (edit_.restoresOrphans) {
    for (const BindingPointer& binding : bindings.all()) {
      if (binding->assignment.profile.empty() && !binding->meta.deletedAt) std::ignore = bindings.remove(*binding);
    }
  }
  for (const PoolPreview& pool : followedPools_) {
    if (pool.isConcerned) pushMachines(pool);
  }
  if (!force_) return;
  for (const NodePreview& node : followed_) {
    const BindingPointer binding = bindings.find(node.binding);
    if (!binding || !node.isConcerned || !plan::awaitsForce(node.desired, *binding)) continue;
    api::Binding forced = *binding;
    forced.assignment.forced = true;
    std::ignore = bindings.update(forced, Part::Content);
  }
}

void Transaction::pushMachines(const PoolPreview& pool) {
  const auto isAmong = [](const api::Machine& machine, const plan::Snapshot<api::Machine>& machines) {
    return std::ranges::count(machines, machine.meta.uid, [](const auto& one) { return one->meta.uid; }) > 0;
  };
  for (const auto& machine : environment_.machines.all()) {
    if (machine->pool != pool.pool.meta.name) continue;
    const api::Reason reason = plan::conditionOf(*machine).reason;
    const bool isKept = reason == api::Reason::VolumeInUse || isAmong(*machine, pool.plan.keptForVolumes);
    api::Machine next = *machine;
    next.mayDeleteVolumes |= pool.deletesVolumes && isKept;
    next.skipsDrain |= force_ && reason == api::Reason::DrainBlocked;
    if (next.mayDeleteVolumes != machine->mayDeleteVolumes || next.skipsDrain != machine->skipsDrain) {
      std::ignore = environment_.machines.update(next, Part::Content);
    }
    if (!machine->meta.deletedAt && isAmong(*machine, pool.failed)) {
      std::ignore = environment_.machines.remove(*machine);
    }
  }
}

void Transaction::liftForce(Store<api::Binding>& bindings) const {
  for (const NodePreview& node : followed_) {
    const BindingPointer known = environment_.bindings.find(node.binding);
    if (!known || !known->assignment.forced) continue;
    const BindingPointer binding = bindings.refresh(node.binding).value_or(nullptr);
    if (!binding) continue;
    api::Binding lifted = *binding;
    lifted.assignment.forced = false;
    std::ignore = bindings.update(lifted, Part::Content);
  }
}

}  // namespace nodefit::controller
