#include "nodefit/plan/edit/mirror.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "draft.h"
#include "mirror_workers.h"
#include "nodefit/plan/edit/like.h"

namespace nodefit::plan {
namespace {

constexpr const char* kMirror = "mirror";
constexpr const char* kControlPlaneProfile = "mirror.control-plane";

std::string nameOfGroup(const NodeGroup& group, std::string_view separator) {
  std::vector<std::string> parts{group.pool, group.zone, group.shape};
  std::erase(parts, "");
  return join(parts, separator);
}

/// A hash keeps it apart from every other group's, where that takes one.
std::string poolNameOf(const NodeGroup& group, const std::vector<NodeGroup>& all) {
  std::string name = nameOfGroup(group, "-");
  const auto namesakes = std::ranges::count(all, name, [](const NodeGroup& one) { return nameOfGroup(one, "-"); });
  if (namesakes == 1 && api::isPoolName(name)) return name;
  return asNamePart(name.substr(0, 50) + "-" + shortHash(nameOfGroup(group, ".")));
}

api::ProfileSpec mirrorSpec(api::Selector selector, const api::Size& size) {
  return {.nodeSelector = std::move(selector),
          .priority = kPriorityOfMirror,
          .mergePolicy = api::MergePolicy::Merge,
          .fields = api::fieldsOf({size})};
}

api::Size sizeOf(const NodeGroup& group, const std::optional<api::Host>& realSizesOn) {
  const api::ModelNode& model = group.model;
  const api::Bytes eviction = evictionMemoryOf(model);
  api::Size size = sizeLike(model, realSizesOn ? limitsLike(model, *realSizesOn) : api::Limits{}, eviction);
  size.kubelet.autoEviction = !size.limits.memory && eviction.value > 0;
  size.labels = model.labels;
  size.taints = model.taints;
  return size;
}

bool isTaintedForAResource(const api::ModelNode& model) {
  return std::ranges::any_of(model.taints,
                             [&model](const api::Taint& taint) { return model.capacity.contains(taint.key); });
}

/// What kubectl or a GitOps tool has applied or edited since is theirs.
bool isMirrors(const api::Profile& profile) {
  return makerOf(profile) == kMirror && wasLastWrittenByUs(profile.object);
}

/// A pool that kubectl has only scaled is still ours.
bool isMirrors(const api::Pool& pool) {
  return makerOf(pool.object) == kMirror && std::ranges::count(writersOf(pool.object), kOwnManager) > 0;
}

class MirrorEditor {
 public:
  MirrorEditor(const MirrorRequest& request, const ClusterState& state)
      : request_(request), state_(state), workers_(assignWorkers(request.layout, state)) {}

  /// Sizes are stored before the pools that need them, and deleted after.
  Result<Edit> run() && {
    labelWorkers();
    TRY(storeProfiles());
    const ChangeSet pools = TRY(poolChanges());
    const ChangeSet deletions = profileDeletions();
    const ClusterState mirrored = state_.after(edit_.changes).after(deletions);
    TRY(storeTotals(TRY(checkWorkers(mirrored)), mirrored));
    edit_.changes = combined(combined(edit_.changes, pools), deletions);
    return std::move(edit_);
  }

 private:
  void labelWorkers() {
    for (const auto& node : state_.nodes()) {
      if (!workers_.labels.contains(node->name)) continue;
      const Json present = mirrorLabelsOf(*node);
      const Json wanted = workers_.labels.at(node->name);
      if (present == wanted) continue;
      edit_.changes.push_back({Change::Kind::NodeLabels, node->name, Value(mergePatchBetween(wanted, present)),
                               Value(mergePatchBetween(present, wanted))});
      if (!wanted.contains(kSpare)) continue;
      edit_.notes.push_back(fmt::format("{} stands for no pool; it is made small, and closed to pods.", node->name));
    }
  }

  Result<> storeProfile(const std::string& name, const api::ProfileSpec& spec, StringMap labels = {}) {
    if (const api::Profile* stored = state_.profile(name); stored != nullptr && !isMirrors(*stored)) {
      return fail(ErrorKind::Invalid,
                  "profile {0} exists, and mirror was not the last to write it; change it where it came from, with the "
                  "output of --dry-run -o yaml, or remove it with `nodefit delete {0}`",
                  name);
    }
    labels[kMadeBy] = kMirror;
    edit_.changes.push_back(TRY(changeToOwnProfile(name, spec, labels, state_)));
    edit_.subjects.insert(name);
    return {};
  }

  Result<> storeProfiles() {
    const std::size_t maxWorkers = chosenMaxWorkers(request_.options, state_);
    for (const NodeGroup& group : request_.layout.groups) {
      StringMap labels;
      if (maxWorkers > 0) labels[kMaxWorkersLabel] = std::to_string(maxWorkers);
      if (request_.layout.toleratesExtendedResources && isTaintedForAResource(group.model)) {
        labels[api::kTolerationsLabel] = "true";
      }
      const api::Size size = sizeOf(group, request_.realSizesOn);
      TRY(storeProfile("mirror-" + nameOfGroup(group, "."), mirrorSpec(api::Selector::of(workerLabelsOf(group)), size),
                       labels));
    }
    if (std::ranges::any_of(workers_.labels, [](const auto& worker) { return worker.second.contains(kSpare); })) {
      const api::Size closed{.limits = {.memory = kMemoryOfWorker}, .taints = {{kSpare, "", "NoSchedule"}}};
      api::ProfileSpec spec = mirrorSpec(api::Selector::of({{kSpare, "true"}}), closed);
      // Above set-all, or the spare would take a whole share of the total.
      spec.priority = kPriorityOfAll + 1;
      TRY(storeProfile("mirror.spare", spec));
    }
    return closeControlPlane();
  }

  /// kind leaves the only node of a cluster untainted, and pods would flee to it.
  Result<> closeControlPlane() {
    const api::Taint taint{std::string(api::kControlPlaneLabel), "", "NoSchedule"};
    const auto isOpen = [&taint](const auto& node) {
      const api::Taints& taints = node->state.labelling.taints;
      return node->isControlPlane() && std::ranges::count(taints, taint.identity(), &api::Taint::identity) == 0;
    };
    const bool isOpenNow = std::ranges::any_of(state_.nodes(), isOpen);
    const bool isForAnyCluster = state_.nodes().empty() && request_.makesPools;
    if (!isOpenNow && !isForAnyCluster && state_.profile(kControlPlaneProfile) == nullptr) return {};
    if (isOpenNow) edit_.notes.emplace_back("Tainting the control plane, so that no new pod lands there.");
    return storeProfile(kControlPlaneProfile,
                        mirrorSpec({{{taint.key, api::Selector::Operator::Exists}}}, {.taints = {taint}}));
  }

  Result<ChangeSet> poolChanges() const {
    const std::vector<NodeGroup>& groups = request_.layout.groups;
    ChangeSet changes;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (workers_.missing[i] == 0 || !request_.makesPools) continue;
      const std::string name = poolNameOf(groups[i], groups);
      api::PoolSpec spec{.replicas = static_cast<std::int64_t>(workers_.missing[i]),
                         .nodeLabels = workerLabelsOf(groups[i])};
      const api::Pool* stored = state_.pool(name);
      if (stored != nullptr && (!isMirrors(*stored) || stored->spec.nodeLabels != spec.nodeLabels)) {
        return fail(ErrorKind::Invalid,
                    "pool {0} exists, and is not this mirror's; remove it with `nodefit delete pool/{0}`", name);
      }
      if (stored != nullptr) spec.autoscaling = stored->spec.autoscaling;
      if (stored != nullptr) spec.volumePolicy = stored->spec.volumePolicy;
      changes.push_back(changeTo(stored, api::encodePool(name, spec, {{kMadeBy, kMirror}})));
    }
    for (const auto& stored : state_.fleet.pools) {
      const bool isWanted = std::ranges::count(changes, stored->meta.name, &Change::name) > 0;
      if (isMirrors(*stored) && !isWanted) changes.push_back(deletionOfPool(stored->meta.name, stored.get()));
    }
    return changes;
  }

  [[nodiscard]] ChangeSet profileDeletions() const {
    ChangeSet deletions;
    for (const api::Profile* stored : state_.ownProfiles()) {
      const std::string& name = stored->meta.name;
      if (isMirrors(*stored) && !edit_.subjects.contains(name)) deletions.push_back(deletionOf(name, stored));
    }
    return deletions;
  }

  /// Those that stand for a group, or will.
  [[nodiscard]] std::vector<api::Node> mirroringNodes(const ClusterState& mirrored) const {
    std::vector<api::Node> nodes;
    for (const auto& node : mirrored.nodes()) {
      if (workers_.labels.contains(node->name) && !node->state.labels.contains(kSpare)) nodes.push_back(*node);
    }
    for (std::size_t i = 0; i < workers_.missing.size() && !mirrored.nodes().empty(); ++i) {
      const NodeGroup& group = request_.layout.groups[i];
      if (workers_.missing[i] == 0) continue;
      nodes.push_back(newNodeLike(*mirrored.nodes().front(), workerLabelsOf(group)));
      nodes.back().name = "of pool " + group.pool;
    }
    return nodes;
  }

  /// Returns whether something besides the mirror limits each worker's memory.
  [[nodiscard]] Result<bool> checkWorkers(const ClusterState& mirrored) const {
    const Draft draft(mirrored);
    const std::vector<api::Node> nodes = mirroringNodes(mirrored);
    bool allAreLimited = !nodes.empty();
    for (const api::Node& node : nodes) {
      const Merged merged = draft.mergedOn(node);
      const std::string source = merged.sourceOf("limits.memory");
      const bool isLimited = merged.fields.contains("limits.memory") || merged.hasShareOf(api::kMemory);
      allAreLimited &= isLimited && !edit_.subjects.contains(source);
      const auto isOfMirror = [](const api::Profile* profile) { return makerOf(*profile) == kMirror; };
      if (!merged.isCutOff() || std::ranges::any_of(merged.read, isOfMirror)) continue;
      return fail(ErrorKind::Invalid,
                  "profile {0} would hide node {1} from the mirror, since it does not merge; give it mergePolicy: "
                  "Merge, or remove it with `nodefit delete {0}`",
                  merged.read.back()->meta.name, node.name);
    }
    return allAreLimited;
  }

  Result<> storeTotals(bool workersAreLimited, const ClusterState& mirrored) {
    // A share of set-all would outrank the real sizes of the mirror's own profiles.
    if (request_.realSizesOn) return {};
    FieldEdits totals = request_.options.totals;
    if (!workersAreLimited && std::ranges::count(totals, "total.memory", &FieldEdit::field) == 0) {
      totals.push_back(FieldEdit::give("total.memory", api::Percent{50}));
      edit_.notes.emplace_back("The cluster gets half of the host's memory; --total-memory gives it another total.");
    }
    if (totals.empty()) return {};
    Edit limited = TRY(set({.edits = totals}, mirrored));
    edit_.changes = combined(edit_.changes, limited.changes);
    edit_.subjects.merge(limited.subjects);
    std::ranges::move(limited.notes, std::back_inserter(edit_.notes));
    std::ranges::move(limited.warnings, std::back_inserter(edit_.warnings));
    return {};
  }

  const MirrorRequest& request_;
  const ClusterState& state_;
  const WorkerAssignment workers_;
  Edit edit_{.command = kMirror};
};

}  // namespace

Result<Edit> mirror(const MirrorRequest& request, const ClusterState& state) {
  return MirrorEditor(request, state).run();
}

}  // namespace nodefit::plan
