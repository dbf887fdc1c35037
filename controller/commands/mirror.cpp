#include "nodefit/plan/mirror.h"

#include <nlohmann/json.hpp>

#include "commands/commit.h"
#include "commands/like.h"
#include "commands/node_files.h"
#include "commands/preview.h"
#include "nodefit/document/yaml.h"
#include "operator/resources.h"

namespace nodefit::commands {
namespace {

/// Between that of `set` for a selector and that of `set` for one node.
constexpr int kPriorityOfMirror = 2500;

Result<> sayKindConfig(const plan::Pools& pools, const MirrorRequest& request) {
  const int minor = request.kubernetesMinor;
  if (minor < 32) {
    return fail(ErrorKind::Invalid, "Kubernetes 1.{} cannot advertise another Node's size; use 1.32 or later", minor);
  }
  Json config{{"apiVersion", "kind.x-k8s.io/v1alpha4"}, {"kind", "Cluster"}, {"nodes", {{{"role", "control-plane"}}}}};
  for (const plan::PoolZone& zone : pools.zones) {
    const Json worker{{"role", "worker"}, {"labels", plan::workerLabelsOf(zone)}};
    config["nodes"].insert(config["nodes"].end(), request.perZone, worker);
  }
  if (minor < 36) {
    config["featureGates"]["MutatingAdmissionPolicy"] = true;
    config["runtimeConfig"][fmt::format("admissionregistration.k8s.io/{}", minor >= 34 ? "v1beta1" : "v1alpha1")] =
        "true";
  }
  say(trim(toYaml(config)));
  return {};
}

Result<ProfileFile> profileOf(const plan::PoolZone& zone, const api::Size& size) {
  Json spec = api::encodeSize(size);
  spec["limits"].erase("swap");
  spec["kubelet"].erase("sync");
  if (spec["kubelet"].empty()) spec.erase("kubelet");
  spec["nodeSelector"]["matchLabels"] = plan::workerLabelsOf(zone);
  spec["priority"] = kPriorityOfMirror;
  return profileFrom(fmt::format("mirror-{}{}{}", zone.pool, zone.zone.empty() ? "" : ".", zone.zone), spec,
                     {{kMadeBy, "mirror"}});
}

class MirrorPlanner {
 public:
  MirrorPlanner(const Options& options, plan::Pools pools, std::stop_token stop)
      : options_(options), pools_(std::move(pools)), stop_(std::move(stop)) {}

  Result<std::optional<PlannedChange>> operator()(controller::Manager& manager, const Found& found) {
    TRY(requireAnEngine(*manager.inventory));
    TRY(manager.fill(TRY(controller::crdsAreServed(manager.client)), stop_));
    sizes_ = TRY(plan::mirrorSizes(pools_.zones, request_.perZone, request_.total, smallestHost(*manager.inventory)));
    Change change = TRY(changeFor(found.profiles));
    // Profiles for Git are for any cluster, whatever workers this one has.
    if (options_.dryRun && options_.output != "table") {
      sayProfiles(change.stored, options_.output);
      return std::nullopt;
    }
    TRY(labelWorkers(manager.clusters.own().nodes(), change));
    if (std::ranges::any_of(sizes_, [](const api::Size& size) { return !size.allocatable.empty(); })) {
      TRY(requirePolicy(
          manager, "to advertise more than its workers get (a cluster from `nodefit mirror FILE --kind-config` can)"));
    }
    if (!std::exchange(hasSpoken_, true)) sayWorkers(change);
    const Preview foreseen(manager, change, Preview::Depth::Whole, stop_);
    TRY(foreseen.requireNoRefusal(inTermsOfFlags));
    foreseen.sayWarnings();
    if (options_.dryRun) {
      say("Nothing was changed.");
      return std::nullopt;
    }
    TRY(controller::installCrds(manager.client, stop_));
    TRY(manager.fill(/*withCrds=*/true, stop_));
    return PlannedChange{change};
  }

 private:
  [[nodiscard]] Result<Change> changeFor(const StoredProfiles& stored) const {
    Change change{.force = options_.force};
    for (const auto& [name, profile] : stored) {
      // What kubectl or a GitOps tool has applied or edited since is theirs.
      const bool isOurs =
          profile["metadata"]["labels"][kMadeBy].text() == "mirror" && lastWriterOf(profile) == kOwnManager;
      if (isOurs) change.deleted.insert(name);
    }
    for (std::size_t i = 0; i < sizes_.size(); ++i) {
      const std::string& name =
          change.stored.emplace_back(TRY(profileOf(pools_.zones[i], sizes_[i]))).profile.meta.name;
      if (change.deleted.erase(name) == 0 && stored.contains(name)) {
        return fail(ErrorKind::Invalid,
                    "profile {} exists, and `mirror` was not the last to write it; delete it, or change it where it "
                    "came from with the output of --dry-run -o yaml",
                    name);
      }
    }
    return change;
  }

  Result<> labelWorkers(plan::Snapshot<api::Node> workers, Change& change) {
    std::erase_if(workers, [](const auto& node) { return node->isControlPlane(); });
    const auto assigned = plan::assignWorkers(pools_.zones, request_.perZone, workers);
    if (!assigned) {
      return fail(
          ErrorKind::Invalid,
          "this needs {}, and the cluster has {}; make one with `nodefit mirror FILE --kind-config | kind create "
          "cluster --config -`, or ask for fewer with --zones 1\nNothing was changed.",
          counted(pools_.zones.size() * request_.perZone, "worker"), workers.size());
    }
    workers_ = *assigned;
    for (const auto& worker : workers) {
      for (const char* key : {plan::kPoolLabel, plan::kZoneLabel}) {
        const auto valueIn = [key](const StringMap& labels) { return labels.contains(key) ? labels.at(key) : ""; };
        const LabelEdit edit{worker->name, key, valueIn(worker->state.labels), valueIn(workers_[worker->name])};
        if (edit.before != edit.after) change.nodeLabels.push_back(edit);
      }
    }
    return {};
  }

  void sayWorkers(const Change& change) const {
    std::vector<std::vector<std::string>> table{{"POOL", "ZONE", "NODES", "WORKER", "ADVERTISED", "REAL"}};
    for (std::size_t i = 0; i < sizes_.size(); ++i) {
      const plan::PoolZone& zone = pools_.zones[i];
      api::ResourceList advertised = sizes_[i].advertisedCapacity();
      std::erase_if(advertised,
                    [](const auto& entry) { return entry.first == api::kPods || entry.first == api::kStorage; });
      for (const auto& [worker, labels] : workers_) {
        if (labels != plan::workerLabelsOf(zone)) continue;
        table.push_back({zone.pool, zone.zone.empty() ? "-" : zone.zone, std::to_string(zone.nodes), worker,
                         roomText(advertised), sizes_[i].limits.text()});
      }
    }
    sayTable(table);
    for (const auto& [what, names] : pools_.leftOut) {
      say(fmt::format("Left out, {}: {}.", what, join(std::vector(names.begin(), names.end()), ", ")));
    }
    for (const std::string& name : change.deleted) {
      say(fmt::format("Deleting profile {}, whose pool the file no longer holds.", name));
    }
    for (const auto& [worker, labels] : workers_) {
      if (labels.empty()) {
        sayStep(
            Tone::Waiting,
            fmt::format("warning: {0} stands for no pool, and pods can land on it; see `kubectl cordon {0}`", worker));
      }
    }
  }

  const Options& options_;
  const MirrorRequest& request_ = options_.mirror;
  plan::Pools pools_;
  std::stop_token stop_;
  std::vector<api::Size> sizes_;
  std::map<std::string, StringMap> workers_;
  bool hasSpoken_ = false;
};

}  // namespace

Result<> mirror(const Options& options, const std::stop_token& stop) {
  plan::Pools pools = plan::groupIntoPools(TRY(readModelNodes(options.mirror.file)), options.mirror.mostZones);
  if (pools.zones.empty()) {
    return fail(ErrorKind::Invalid,
                "{} has only control planes, Windows Nodes or virtual ones; copy one with `nodefit set --like`",
                options.mirror.file);
  }
  if (options.mirror.kindConfig) return sayKindConfig(pools, options.mirror);
  MirrorPlanner planner(options, std::move(pools), stop);
  return planAndCommit(options, std::ref(planner), stop);
}

}  // namespace nodefit::commands
