#include "nodefit/plan/edit/outage.h"

#include <algorithm>
#include <array>

namespace nodefit::plan {
namespace {

bool isInZone(const api::Node& node, const std::string& zone) {
  const StringMap& labels = node.state.labelling.labels;
  return std::ranges::any_of(std::array{api::kZoneLabel, api::kMirroredZoneLabel},
                             [&](const char* key) { return labels.contains(key) && labels.at(key) == zone; });
}

/// A mirror's pool has workers of kind's own too, and those have its label and no Machine.
bool isInPool(const api::Node& node, const std::string& pool, const Fleet& fleet) {
  const auto label = node.state.labels.find(api::kPoolLabel);
  const auto isItsMachine = [&](const auto& machine) {
    return machine->pool == pool && machine->nodeName() == node.name;
  };
  return (label != node.state.labels.end() && label->second == pool) ||
         std::ranges::any_of(fleet.machines, isItsMachine);
}

std::string valuesOf(const char* key, const Snapshot<api::Node>& nodes) {
  std::set<std::string> values;
  for (const auto& node : nodes) {
    if (node->state.labelling.labels.contains(key)) values.insert(node->state.labelling.labels.at(key));
  }
  return values.empty() ? fmt::format("no Node has the label {}", key)
                        : "the Nodes have " + join(std::vector(values.begin(), values.end()), ", ");
}

Result<Snapshot<api::Node>> nodesMeant(const OutageRequest& request, const Fleet& fleet) {
  const Snapshot<api::Node> all = fleet.ownNodes();
  for (const std::string& name : request.nodeNames) {
    if (std::ranges::count(all, name, [](const auto& node) { return node->name; }) > 0) continue;
    return fail(ErrorKind::NotFound, "there is no Node {}; see `kubectl get nodes`", quote(name));
  }
  Snapshot<api::Node> meant = all;
  std::erase_if(meant, [&](const auto& node) {
    if (!request.nodeNames.empty()) return !request.nodeNames.contains(node->name);
    const bool zoneMatches = request.zone.empty() || isInZone(*node, request.zone);
    const bool poolMatches = request.pool.empty() || isInPool(*node, request.pool, fleet);
    return !zoneMatches || !poolMatches || !request.selector.matches(node->state.labelling.labels);
  });
  if (!meant.empty() || request.isEmpty()) return meant;
  std::vector<std::string> hints;
  if (!request.zone.empty()) hints.push_back("for --zone, " + valuesOf(api::kZoneLabel, all));
  if (!request.pool.empty()) hints.push_back("for --pool, " + valuesOf(api::kPoolLabel, all));
  if (!request.selector.requirements.empty()) hints.push_back(labelsText(request.selector, all));
  return fail(ErrorKind::NotFound, "no Node matches; {}", join(hints, "; "));
}

/// The pods of one controller.
struct Siblings {
  std::vector<std::string> displaced;
  std::set<std::string> uidsBefore;
  std::size_t placedAnew = 0;
  std::vector<const api::Pod*> unschedulable;
  bool awaitsDeletion = false;
};

}  // namespace

Result<Snapshot<api::Node>> nodesToStop(const OutageRequest& request, const Fleet& fleet) {
  Snapshot<api::Node> meant = TRY(nodesMeant(request, fleet));
  const std::string first = meant.empty() ? "" : meant.front()->name;
  if (request.nodeNames.empty()) std::erase_if(meant, [](const auto& node) { return node->isControlPlane(); });
  if (!meant.empty()) return meant;
  return fail(ErrorKind::Invalid, "only a control plane matches, and that is stopped by name: `nodefit stop {}`",
              first);
}

Result<Snapshot<api::Node>> nodesToStart(const OutageRequest& request, const Fleet& fleet) {
  Snapshot<api::Node> meant = TRY(nodesMeant(request, fleet));
  if (request.nodeNames.empty()) std::erase_if(meant, [](const auto& node) { return !node->state.isStopped; });
  return meant;
}

bool isBack(const api::Node& node, WallTime startedAt) {
  const bool hasReported = node.reportedAt >= std::chrono::floor<std::chrono::seconds>(startedAt);
  return hasReported && (!node.state.notReadySince || node.state.lacksNetwork);
}

Evacuation judgeEvacuation(const std::set<std::string>& stoppedNodes, const api::Pods& before, const api::Pods& now) {
  Evacuation evacuation;
  std::map<std::string, Siblings> byOwner;
  for (const api::Pod& pod : before) {
    const bool isPlaced = !pod.nodeName.empty() && !pod.isTerminating;
    if (isPlaced) byOwner[pod.owner].uidsBefore.insert(pod.uid);
    if (!isPlaced || pod.kind != api::Pod::Kind::Movable || !stoppedNodes.contains(pod.nodeName)) continue;
    const auto toleratesOutage = [](const api::Toleration& one) { return one.tolerates(api::outOfServiceTaint()); };
    if (std::ranges::any_of(pod.tolerations, toleratesOutage)) {
      evacuation.homeless[pod.name] = "it tolerates the outage, and so stays on " + pod.nodeName;
    } else if (pod.owner.empty()) {
      evacuation.homeless[pod.name] = "no controller makes it again";
    } else {
      byOwner[pod.owner].displaced.push_back(pod.name);
    }
  }
  for (const api::Pod& pod : now) {
    Siblings& siblings = byOwner[pod.owner];
    if (stoppedNodes.contains(pod.nodeName)) {
      siblings.awaitsDeletion |= pod.isTerminating;
    } else if (!pod.nodeName.empty() && !siblings.uidsBefore.contains(pod.uid)) {
      ++siblings.placedAnew;
    } else if (!pod.whyUnschedulable.empty()) {
      siblings.unschedulable.push_back(&pod);
    }
  }
  for (const auto& [owner, siblings] : byOwner) {
    const std::size_t placed = std::min(siblings.placedAnew, siblings.displaced.size());
    evacuation.moved += placed;
    for (std::size_t i = 0; placed + i < siblings.displaced.size(); ++i) {
      // An old pod can keep its successor out of a zone until it has gone.
      if (i < siblings.unschedulable.size() && !siblings.awaitsDeletion) {
        evacuation.homeless[siblings.unschedulable[i]->name] = siblings.unschedulable[i]->whyUnschedulable;
      } else {
        evacuation.pending.push_back(siblings.displaced[placed + i]);
      }
    }
  }
  return evacuation;
}

}  // namespace nodefit::plan
