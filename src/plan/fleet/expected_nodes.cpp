#include <algorithm>

#include "nodefit/plan/node/birth.h"
#include "resolve.h"

/// A pool's workers get their sizes before they exist, by taking part in the decision as the Nodes that they will be.
namespace nodefit::plan {
namespace {

using Counts = std::map<std::string, std::int64_t>;

/// "CLUSTER-POOL-N". A host name has at most 63 characters.
std::string workerName(const KindCluster& cluster, const api::Pool& pool, int number) {
  constexpr std::size_t kLongestStem = 58;
  std::string stem = fmt::format("{}-{}", cluster.name, pool.shortName());
  if (stem.size() > kLongestStem) {
    stem = asNamePart(stem.substr(0, kLongestStem - 5) + "-" + shortHash(stem));
  }
  return fmt::format("{}-{}", stem, number);
}

bool isKeptForData(const api::Machine& machine) { return conditionOf(machine).reason == api::Reason::VolumeInUse; }

class PoolFitter {
 public:
  PoolFitter(const Fleet& fleet, KindCluster cluster) : fleet_(fleet), cluster_(std::move(cluster)) {
    for (const auto& node : fleet.ownNodes()) taken_.insert(node->name);
    for (const auto& binding : fleet.bindings) {
      if (binding->assignment.clusterId == fleet.ownClusterId) taken_.insert(binding->assignment.nodeName);
    }
    for (const auto& machine : fleet.machines) {
      const bool isNew = taken_.insert(machine->nodeName()).second && !machine->status.hasNode;
      const bool stays = !fleet.isLeaving(*machine) || isKeptForData(*machine);
      if (isNew && stays) unborn_.push_back(machine);
    }
    for (const auto& pool : fleet.pools) {
      const bool mayGrow = !pool->meta.deletedAt && pool->problems.empty();
      const std::int64_t missing = pool->spec.mostReplicas() - std::ssize(fleet.machinesOf(*pool));
      missing_[pool->meta.name] = mayGrow ? std::max<std::int64_t>(missing, 0) : 0;
    }
  }

  /// Where not all fit, the pools get their workers in the order of their names.
  Decision decide() {
    Decision whole = decideWith(missing_);
    if (!obstacleIn(whole)) return whole;
    Counts fitting;
    std::map<std::string, api::Condition> obstacles;
    for (const auto& [pool, missing] : missing_) {
      std::int64_t most = missing;
      std::int64_t fits = 0;
      while (fits < most) {
        fitting[pool] = (fits + most + 1) / 2;
        const std::optional<api::Condition> obstacle = obstacleIn(decideWith(fitting));
        if (obstacle) obstacles[pool] = *obstacle;
        if (obstacle) most = fitting[pool] - 1;
        if (!obstacle) fits = fitting[pool];
      }
      fitting[pool] = fits;
    }
    Decision decision = decideWith(fitting);
    for (const auto& [pool, obstacle] : obstacles) decision.growth[pool].obstacle = obstacle;
    return decision;
  }

 private:
  static std::optional<api::Condition> obstacleIn(const Decision& decision) {
    for (const auto& [profile, standing] : decision.standings) {
      if (standing.crowding) return standing.crowding;
    }
    for (const auto& [pool, growth] : decision.growth) {
      for (const std::string& name : growth.newWorkers) {
        const DesiredBinding& expected = decision.expected.at(name);
        if (expected.assignment.refusal && !expected.isUnplaced()) return expected.assignment.refusal;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Decision decideWith(const Counts& counts) const {
    Fleet fleet = fleet_;
    for (const auto& machine : unborn_) {
      expect(fleet, machine->nodeName(), machine->nodeLabels, machine->status.containerId);
    }
    std::set<std::string> taken = taken_;
    std::map<std::string, PoolGrowth> growth;
    for (const auto& pool : fleet_.pools) {
      std::vector<std::string>& names = growth[pool->meta.name].newWorkers;
      const std::int64_t count = counts.contains(pool->meta.name) ? counts.at(pool->meta.name) : 0;
      for (int number = 1; std::ssize(names) < count; ++number) {
        const std::string name = workerName(cluster_, *pool, number);
        if (!taken.insert(name).second) continue;
        names.push_back(name);
        expect(fleet, name, pool->spec.nodeLabels, "");
      }
    }
    Decision decision = assignSizes(fleet);
    decision.growth = std::move(growth);
    awaitUnjoinedContainers(decision);
    return decision;
  }

  /// A worker that has not joined has no binding to tell of its limits. It may have a container all the same, which is
  /// about to be removed, or was made for an earlier size.
  void awaitUnjoinedContainers(Decision& decision) const {
    for (const auto& machine : fleet_.machines) {
      if (machine->status.hasNode || isKeptForData(*machine)) continue;
      const std::string& madeFor = machine->status.sizeDigest;
      const auto own = decision.expected.find(machine->nodeName());
      const bool isOutdated =
          !madeFor.empty() && own != decision.expected.end() && madeFor != Birth{own->second.goal()}.digest();
      if (!isOutdated && !fleet_.isLeaving(*machine)) continue;
      for (auto& [name, expected] : decision.expected) {
        if (name != machine->nodeName()) expected.awaitedNode = machine->nodeName();
      }
    }
  }

  void expect(Fleet& fleet, const std::string& name, const StringMap& labels, const std::string& containerId) const {
    api::Node node = newNodeLike(*cluster_.model, labels);
    node.name = name;
    node.state.labels[std::string(api::kHostnameLabel)] = name;
    fleet.nodes[fleet.ownClusterId].push_back(std::make_shared<const api::Node>(std::move(node)));
    api::Checked<Placement>& placement = fleet.placements[api::bindingName(fleet.ownClusterId, name)];
    placement = fleet.placementOfWorkers;
    if (placement) placement->containerId = containerId;
  }

  const Fleet& fleet_;
  const KindCluster cluster_;
  std::set<std::string> taken_;  ///< The names that a new worker cannot have.
  Snapshot<api::Machine> unborn_;
  Counts missing_;
};

}  // namespace

Snapshot<api::Node> Fleet::ownNodes() const {
  const auto found = nodes.find(ownClusterId);
  return found == nodes.end() ? Snapshot<api::Node>() : found->second;
}

const api::Pool* Fleet::pool(const std::string& name) const {
  const auto found = std::ranges::find(pools, name, [](const auto& one) { return one->meta.name; });
  return found == pools.end() ? nullptr : found->get();
}

const api::Machine* Fleet::machineOf(const std::string& nodeName) const {
  const auto found = std::ranges::find(machines, nodeName, &api::Machine::nodeName);
  return found == machines.end() ? nullptr : found->get();
}

Snapshot<api::Machine> Fleet::machinesOf(const api::Pool& owner) const {
  Snapshot<api::Machine> own = machines;
  std::erase_if(own, [&owner](const auto& one) { return one->pool != owner.meta.name || one->meta.deletedAt; });
  return own;
}

bool Fleet::isLeaving(const api::Machine& machine) const {
  const api::Pool* owner = pool(machine.pool);
  return machine.meta.deletedAt || owner == nullptr || owner->meta.deletedAt;
}

api::Node newNodeLike(const api::Node& model, const StringMap& labels) {
  api::Node node{.state = {.labels = labels, .kubeletMinor = model.state.kubeletMinor, .runtime = model.state.runtime},
                 .isExpected = true};
  for (const auto& label : model.state.labels) {
    if (api::isPlatformLabel(label.first)) node.state.labels.insert(label);
  }
  return node;
}

std::optional<NodeToPlace> nodeToPlaceWorkersBy(const Fleet& fleet) {
  if (fleet.pools.empty()) return std::nullopt;
  const api::Checked<KindCluster> cluster = kindClusterOf(fleet.ownNodes(), fleet.machines);
  if (!cluster) return std::nullopt;
  const auto pins = [](const auto& profile) { return profile->spec.fields.contains(api::path::kPinning); };
  return NodeToPlace{cluster->controlPlane, std::ranges::any_of(fleet.profiles, pins)};
}

Decision decide(const Fleet& fleet) {
  if (fleet.pools.empty()) return assignSizes(fleet);
  const api::Checked<KindCluster> cluster = kindClusterOf(fleet.ownNodes(), fleet.machines);
  if (cluster) return PoolFitter(fleet, *cluster).decide();
  Decision decision = assignSizes(fleet);
  for (const auto& pool : fleet.pools) decision.growth[pool->meta.name].obstacle = cluster.error();
  return decision;
}

}  // namespace nodefit::plan
