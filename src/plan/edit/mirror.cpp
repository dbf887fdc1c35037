#include "nodefit/plan/edit/mirror.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "draft.h"
#include "nodefit/plan/edit/like.h"

namespace nodefit::plan {
namespace {

using Workers = std::map<std::string, StringMap>;

StringMap mirrorLabelsOf(const api::Node& node) {
  StringMap labels = node.state.labels;
  std::erase_if(labels, [](const auto& label) { return label.first != api::kPoolLabel && label.first != api::kMirroredZoneLabel; });
  return labels;
}

std::string profileNameOf(const PoolZone& zone) {
  return fmt::format("mirror-{}{}{}", zone.pool, zone.zone.empty() ? "" : ".", zone.zone);
}

api::ProfileSpec specOf(const PoolZone& zone, const std::optional<api::Host>& realSizesOn) {
  const api::ModelNode& model = zone.model;
  const api::Bytes eviction = evictionMemoryOf(model);
  api::Size size = sizeLike(model, realSizesOn ? limitsLike(model, *realSizesOn) : api::Limits{}, eviction);
  size.kubelet.autoEviction = !size.limits.memory && eviction.value > 0;
  size.labels = model.labels;
  size.taints = model.taints;
  api::ProfileSpec spec{
      .priority = kPriorityOfMirror, .mergePolicy = api::MergePolicy::Merge, .fields = api::fieldsOf({size})};
  for (const auto& [key, value] : workerLabelsOf(zone)) {
    spec.nodeSelector.requirements.push_back({key, api::Selector::Operator::In, {value}});
  }
  return spec;
}

/// What kubectl or a GitOps tool has applied or edited since is theirs.
bool isMirrors(const api::Profile& profile) { return makerOf(profile) == "mirror" && wasLastWrittenByUs(profile.object); }

void labelWorkers(const Workers& workers, const ClusterState& state, Edit& edit) {
  for (const auto& node : state.nodes()) {
    if (!workers.contains(node->name)) continue;
    const Json present = mirrorLabelsOf(*node);
    const Json wanted = workers.at(node->name);
    if (present != wanted) {
      edit.changes.push_back({Change::Kind::NodeLabels, node->name, Value(mergePatchBetween(wanted, present)),
                              Value(mergePatchBetween(present, wanted))});
    }
    if (!wanted.empty()) continue;
    edit.warnings.push_back(
        fmt::format("{0} stands for no pool, and pods can land on it; see `kubectl cordon {0}`", node->name));
  }
}

Result<> storeProfiles(const MirrorRequest& request, const ClusterState& state, Edit& edit) {
  for (const PoolZone& zone : request.zones) {
    const std::string name = profileNameOf(zone);
    if (const api::Profile* stored = state.profile(name); stored != nullptr && !isMirrors(*stored)) {
      return fail(ErrorKind::Invalid,
                  "profile {0} exists, and mirror was not the last to write it; change it where it came from, with the "
                  "output of --dry-run -o yaml, or remove it with `nodefit delete {0}`",
                  name);
    }
    edit.changes.push_back(TRY(changeToOwnProfile(name, specOf(zone, request.realSizesOn), "mirror", state)));
    edit.subjects.insert(name);
  }
  for (const api::Profile* stored : state.ownProfiles()) {
    const std::string& name = stored->meta.name;
    if (!isMirrors(*stored) || edit.subjects.contains(name)) continue;
    edit.changes.push_back(deletionOf(name, stored));
    edit.notes.push_back(fmt::format("Deleting profile {}, whose pool the file no longer holds.", name));
  }
  return {};
}

/// Returns whether each worker has a limit on its memory.
Result<bool> checkWorkers(const Workers& workers, const ClusterState& mirrored) {
  const Draft draft(mirrored);
  bool allAreLimited = !workers.empty();
  for (const auto& node : mirrored.nodes()) {
    if (!workers.contains(node->name) || workers.at(node->name).empty()) continue;
    const Merged merged = draft.mergedOn(*node);
    allAreLimited &= merged.fields.contains("limits.memory") || merged.hasShareOf(api::kMemory);
    const auto isOfMirror = [](const api::Profile* profile) { return makerOf(*profile) == "mirror"; };
    if (!merged.isCutOff() || std::ranges::any_of(merged.read, isOfMirror)) continue;
    return fail(ErrorKind::Invalid,
                "profile {0} would hide node {1} from the mirror, since it does not merge; give it mergePolicy: Merge, "
                "or remove it with `nodefit delete {0}`",
                merged.read.back()->meta.name, node->name);
  }
  return allAreLimited;
}

}  // namespace

StringMap workerLabelsOf(const PoolZone& zone) {
  return {{api::kPoolLabel, zone.pool}, {api::kMirroredZoneLabel, zone.zone.empty() ? "none" : zone.zone}};
}

bool fitsForReal(const MirrorRequest& request, const api::Host& host) {
  api::MilliCpu cpu;
  api::Bytes memory;
  for (const PoolZone& zone : request.zones) {
    const api::Limits limits = limitsLike(zone.model, host);
    if (!limits.cpu || !limits.memory) return false;
    cpu.value += limits.cpu->value * static_cast<std::int64_t>(request.perZone);
    memory.value += limits.memory->value * static_cast<std::int64_t>(request.perZone);
  }
  api::Fields given;
  for (const FieldEdit& edit : request.totals) {
    if (edit.action == FieldEdit::Action::Give) given[edit.field] = edit.value;
  }
  const api::Total total = api::totalOf(given);
  return (!total.cpu || cpu <= total.cpu->on(api::wholeCpus(host.cpuCount))) &&
         (!total.memory || memory <= total.memory->on(host.memory));
}

std::optional<Workers> assignWorkers(const MirrorRequest& request, const ClusterState& state) {
  Snapshot<api::Node> workers = state.nodes();
  std::erase_if(workers, [](const auto& node) { return node->isControlPlane(); });
  std::vector<StringMap> open;
  for (const PoolZone& zone : request.zones) open.insert(open.end(), request.perZone, workerLabelsOf(zone));
  if (open.size() > workers.size()) return std::nullopt;
  Workers assigned;
  for (const auto& worker : workers) {
    const auto place = std::ranges::find(open, mirrorLabelsOf(*worker));
    if (place == open.end()) continue;
    assigned[worker->name] = *place;
    open.erase(place);
  }
  auto next = open.begin();
  for (const auto& worker : workers) {
    if (!assigned.contains(worker->name)) assigned[worker->name] = next == open.end() ? StringMap() : *next++;
  }
  return assigned;
}

Result<Edit> mirror(const MirrorRequest& request, const Workers& workers, const ClusterState& state) {
  Edit edit{.command = "mirror"};
  labelWorkers(workers, state, edit);
  TRY(storeProfiles(request, state, edit));
  const ClusterState mirrored = state.after(edit.changes);
  const bool areLimited = TRY(checkWorkers(workers, mirrored));

  FieldEdits totals = request.realSizesOn ? FieldEdits() : request.totals;
  if (!areLimited && std::ranges::count(totals, "total.memory", &FieldEdit::field) == 0) {
    totals.push_back(FieldEdit::give("total.memory", api::Percent{50}));
    edit.notes.emplace_back("The cluster gets half of the host's memory; --total-memory gives it another total.");
  }
  if (totals.empty()) return edit;
  Edit limited = TRY(set({.edits = totals}, mirrored));
  edit.changes = combined(edit.changes, limited.changes);
  edit.subjects.merge(limited.subjects);
  std::ranges::move(limited.notes, std::back_inserter(edit.notes));
  std::ranges::move(limited.warnings, std::back_inserter(edit.warnings));
  return edit;
}

}  // namespace nodefit::plan
