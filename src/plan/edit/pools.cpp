#include "nodefit/plan/edit/pools.h"

#include <algorithm>
#include <array>

#include "nodefit/api/selector.h"

namespace nodefit::plan {
namespace {

using Members = std::vector<const api::ModelNode*>;

constexpr auto kPoolLabels = std::to_array<std::string_view>({
    "karpenter.sh/nodepool",
    "karpenter.sh/provisioner-name",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "hypershift.openshift.io/nodePool",
    "machine.openshift.io/cluster-api-machineset",
    "kops.k8s.io/instancegroup",
    "worker.gardener.cloud/pool",
    "doks.digitalocean.com/node-pool",
    "lke.linode.com/pool-id",
    "k8s.scaleway.com/pool-name",
    "vke.vultr.com/node-pool",
    "ibm-cloud.kubernetes.io/worker-pool-name",
    "alibabacloud.com/nodepool-id",
    "kubernetes.civo.com/civo-node-pool",
    "nodepool",
});
constexpr auto kZoneLabels =
    std::to_array<std::string_view>({"topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"});
constexpr auto kTypeLabels =
    std::to_array<std::string_view>({"node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"});
constexpr std::string_view kRolePrefix = "node-role.kubernetes.io/";

std::string firstLabelOf(const api::ModelNode& node, std::span<const std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const auto found = node.labels.find(key); found != node.labels.end()) return found->second;
  }
  return "";
}

bool containsAny(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [text](std::string_view part) { return text.contains(part); });
}

/// Four numbers in a row, however they are joined: "10.0.1.7", or "ip-10-0-1-7".
bool holdsAnAddress(std::string text) {
  std::ranges::replace(text, '-', '.');
  int inARow = 0;
  for (const std::string_view part : split(text, '.')) {
    const std::int64_t number = toInteger(part).value_or(-1);
    inARow = number >= 0 && number <= 255 ? inARow + 1 : 0;
    if (inARow == 4) return true;
  }
  return false;
}

bool describesOneMachine(const std::string& key, const std::string& value, const api::ModelNode& node) {
  const bool isOfMachine =
      containsAny(key, {"hostname", "instance-id", "node-id", "worker-id", "machine-name", "-ip", "IP"});
  const bool isOfMoment = containsAny(key, {"karpenter.sh/initialized", "karpenter.sh/registered", "timestamp"});
  return isOfMachine || isOfMoment || (!node.name.empty() && value == node.name) || holdsAnAddress(value);
}

bool isFalseOfLocalNode(std::string_view key) {
  const bool isPlatform = key.ends_with("kubernetes.io/arch") || key.ends_with("kubernetes.io/os");
  const bool isControlPlane = key == api::kControlPlaneLabel || key == "node-role.kubernetes.io/master";
  return isPlatform || isControlPlane || key.starts_with("nodefit.dev/");
}

bool describesOneMoment(const api::Taint& taint) {
  return taint.key.starts_with("node.kubernetes.io/") ||
         containsAny(taint.key, {"node.cloudprovider.kubernetes.io/", "ClusterAutoscaler", "karpenter.sh/disrupt",
                                 "karpenter.sh/unregistered", "not-ready", "node-termination", "UpdateInProgress"});
}

/// Why no worker can stand for this Node, or "".
std::string whyUnmirrored(const api::ModelNode& node) {
  const auto has = [&node](std::string_view key, std::string_view value) {
    const auto found = node.labels.find(key);
    return found != node.labels.end() && found->second == value;
  };
  const bool isControlPlane =
      node.labels.contains(api::kControlPlaneLabel) || node.labels.contains("node-role.kubernetes.io/master");
  const bool takesNoPods =
      std::ranges::any_of(node.taints, [](const api::Taint& taint) { return isFalseOfLocalNode(taint.key); });
  if (isControlPlane && takesNoPods) return "control planes";
  if (has("kubernetes.io/os", "windows")) return "Windows Nodes";
  return has("eks.amazonaws.com/compute-type", "fargate") || has("type", "virtual-kubelet") ? "virtual Nodes" : "";
}

/// Machines of one type differ by a few pages of memory.
std::string shapeOf(const api::ModelNode& node) {
  const std::int64_t gibibytes = (api::amountOf(node.capacity, api::kMemory).units() + (1 << 29)) >> 30;
  std::string shape = fmt::format("{}cpu-{}gi", api::amountOf(node.capacity, api::kCpu).text(), gibibytes);
  for (const auto& [resource, amount] : node.capacity) {
    if (api::isExtendedResource(resource)) shape += fmt::format("-{}{}", amount.text(), cut(resource, '/').second);
  }
  return shape;
}

std::string poolOf(const api::ModelNode& node) {
  if (std::string pool = firstLabelOf(node, kPoolLabels); !pool.empty()) return pool;
  std::vector<std::string> parts;
  for (const auto& [key, value] : node.labels) {
    if (key.starts_with(kRolePrefix) && !key.ends_with("/worker")) parts.push_back(key.substr(kRolePrefix.size()));
  }
  const std::string type = firstLabelOf(node, kTypeLabels);
  parts.push_back(type.empty() || type == "k3s" || type == "rke2" ? shapeOf(node) : type);
  for (const api::Taint& taint : node.taints) {
    if (!describesOneMoment(taint)) parts.push_back(taint.key.substr(taint.key.rfind('/') + 1) + "-" + taint.value);
  }
  return join(parts, "-");
}

/// Two names stay apart even where they differ only in what a label cannot hold.
std::string asLabel(const std::string& name) {
  std::string part = asNamePart(name);
  std::string dotless = lowerCase(name);
  std::ranges::replace(dotless, '.', '-');
  if (name.empty() || (part == dotless && part.size() <= 50)) return part;
  return asNamePart(fmt::format("{}-{}", part.substr(0, 50), sha256Hex(name).substr(0, 4)));
}

Members commonestShape(const Members& members) {
  std::map<std::string, Members> byShape;
  for (const api::ModelNode* node : members) byShape[shapeOf(*node)].push_back(node);
  return std::ranges::max_element(byShape, {}, [](const auto& entry) { return entry.second.size(); })->second;
}

/// Those that most of these Nodes have.
StringMap commonLabels(const Members& members, Pools& pools) {
  std::map<std::pair<std::string, std::string>, std::size_t> counts;
  for (const api::ModelNode* node : members) {
    for (const auto& [key, value] : node->labels) {
      if (isFalseOfLocalNode(key)) {
        pools.leftOut["labels that would be false of a local worker"].insert(key);
      } else if (describesOneMachine(key, value, *node) || !api::isQualifiedName(key) || !api::isLabelValue(value)) {
        pools.leftOut["labels of one machine or one moment"].insert(key);
      } else {
        ++counts[{key, value}];
      }
    }
  }
  StringMap labels;
  for (const auto& [label, count] : counts) {
    if (count * 2 > members.size()) labels.insert(label);
  }
  for (const auto& [label, count] : counts) {
    if (!labels.contains(label.first)) pools.leftOut["labels of one machine or one moment"].insert(label.first);
  }
  return labels;
}

api::Taints commonTaints(const Members& members, Pools& pools) {
  std::map<api::Taint, std::size_t> counts;
  for (const api::ModelNode* node : members) {
    for (const api::Taint& taint : node->taints) counts[taint] += describesOneMoment(taint) ? 0 : 1;
  }
  api::Taints taints;
  for (const auto& [taint, count] : counts) {
    if (count * 2 > members.size()) taints.push_back(taint);
    if (count * 2 <= members.size()) pools.leftOut["taints of one machine or one moment"].insert(taint.key);
  }
  return taints;
}

api::ModelNode modelOf(const Members& members, Pools& pools) {
  const Members alike = commonestShape(members);
  const auto room = [](const api::ModelNode* node) { return api::amountOf(node->allocatable, api::kMemory); };
  const api::ModelNode& smallest = *std::ranges::min(alike, {}, room);
  api::ModelNode model{.labels = commonLabels(alike, pools),
                       .taints = commonTaints(alike, pools),
                       .capacity = smallest.capacity,
                       .allocatable = smallest.allocatable};
  for (const auto& [resource, amount] : model.capacity) {
    if (!api::ModelNode::canBeCopied(resource)) {
      pools.leftOut["resources that a local worker cannot have"].insert(resource);
    }
  }
  return model;
}

}  // namespace

Pools groupIntoPools(std::span<const api::ModelNode> nodes, std::size_t mostZones) {
  Pools pools;
  std::map<std::string, std::size_t> unmirrored;
  std::map<std::string, std::map<std::string, Members>> grouped;
  for (const api::ModelNode& node : nodes) {
    const std::string why = whyUnmirrored(node);
    if (why.empty()) grouped[asLabel(poolOf(node))][asLabel(firstLabelOf(node, kZoneLabels))].push_back(&node);
    if (!why.empty()) ++unmirrored[why];
  }
  for (const auto& [why, count] : unmirrored) pools.leftOut["Nodes"].insert(fmt::format("{} ({})", why, count));
  for (auto& [pool, zones] : grouped) {
    while (zones.size() > mostZones) {
      const auto fewest = std::ranges::min_element(zones.rbegin(), zones.rend(), {},
                                                   [](const auto& zone) { return zone.second.size(); });
      pools.leftOut["zones"].insert(fmt::format("{} of {}", fewest->first, pool));
      zones.erase(std::next(fewest).base());
    }
    for (const auto& [zone, members] : zones) {
      if (commonestShape(members).size() < members.size()) pools.leftOut["the rarer shapes of"].insert(pool);
      pools.zones.push_back({pool, zone, members.size(), modelOf(members, pools)});
    }
  }
  return pools;
}

}  // namespace nodefit::plan
