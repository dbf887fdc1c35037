#include "nodefit/plan/edit/node_groups.h"

#include <algorithm>
#include <ranges>

#include "node_traits.h"
#include "nodefit/api/selector.h"

namespace nodefit::plan {
namespace {

using Members = std::vector<const api::ModelNode*>;
using Zones = std::map<std::string, Members>;

/// Two names stay apart even where they differ only in what a label cannot hold.
std::string asLabel(const std::string& name) {
  std::string part = asNamePart(name);
  std::string dotless = lowerCase(name);
  std::ranges::replace(dotless, '.', '-');
  if (name.empty() || (part == dotless && part.size() <= 50)) return part;
  return asNamePart(fmt::format("{}-{}", part.substr(0, 50), shortHash(name)));
}

/// A pool gets a longer name only where another would have the same.
std::map<std::string, Zones> byName(const std::map<PoolIdentity, Zones>& pools) {
  std::map<std::string, Zones> named;
  for (const auto& [identity, zones] : pools) {
    std::string name = asLabel(identity.name);
    bool isOfAnotherProvider = false;
    bool differsInCase = false;
    for (const auto& [other, ignored] : pools) {
      if (other == identity || asLabel(other.name) != name) continue;
      (other.provider == identity.provider ? differsInCase : isOfAnotherProvider) = true;
    }
    if (differsInCase && identity.name != name) name += "-" + shortHash(identity.name);
    if (isOfAnotherProvider) name = asNamePart(fmt::format("{}-{}", identity.provider, name).substr(0, 60));
    while (named.contains(name)) name += "x";
    named[name] = zones;
  }
  return named;
}

/// The name of a shape speaks only of GPUs, and shapes differ in every extended resource.
std::string signatureOf(const api::ModelNode& node) {
  std::string signature = shapeNameOf(node);
  for (const auto& [resource, amount] : node.capacity) {
    if (api::isExtendedResource(resource)) signature += fmt::format(" {}={}", resource, amount.text());
  }
  return signature;
}

/// Those that most of these Nodes have.
StringMap commonLabels(const Members& members, NodeGroups& found) {
  std::map<std::pair<std::string, std::string>, std::size_t> counts;
  for (const api::ModelNode* node : members) {
    for (const auto& [key, value] : node->labels) {
      if (isFalseOfLocalNode(key)) {
        found.leftOut["labels that are not true of a local worker"].insert(key);
      } else if (describesOneMachine(key, value, *node) || !api::isQualifiedName(key) || !api::isLabelValue(value)) {
        found.leftOut["per-machine or temporary labels"].insert(key);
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
    if (!labels.contains(label.first)) found.leftOut["per-machine or temporary labels"].insert(label.first);
  }
  return labels;
}

api::Taints commonTaints(const Members& members, NodeGroups& found) {
  std::map<api::Taint, std::size_t> counts;
  for (const api::ModelNode* node : members) {
    for (const api::Taint& taint : node->taints) counts[taint] += describesOneMoment(taint) ? 0 : 1;
  }
  api::Taints taints;
  for (const auto& [taint, count] : counts) {
    if (count * 2 > members.size()) taints.push_back(taint);
    if (count * 2 <= members.size()) found.leftOut["per-machine or temporary taints"].insert(taint.key);
  }
  return taints;
}

api::ModelNode modelOf(const Members& alike, NodeGroups& found) {
  const auto room = [](const api::ModelNode* node) { return api::amountOf(node->allocatable, api::kMemory); };
  const api::ModelNode& smallest = *std::ranges::min(alike, {}, room);
  api::ModelNode model{.labels = commonLabels(alike, found),
                       .taints = commonTaints(alike, found),
                       .capacity = smallest.capacity,
                       .allocatable = smallest.allocatable};
  for (const auto& [resource, amount] : model.capacity) {
    if (!api::ModelNode::canBeCopied(resource)) {
      found.leftOut["resources that a local worker cannot have"].insert(resource);
    }
  }
  return model;
}

void addGroups(const std::string& pool, const std::string& zone, const Members& members, NodeGroups& found) {
  std::map<std::string, Members> bySignature;
  for (const api::ModelNode* node : members) bySignature[signatureOf(*node)].push_back(node);
  std::vector<NodeGroup> groups;
  for (const auto& [signature, alike] : bySignature) {
    std::string shape = bySignature.size() == 1 ? "" : asLabel(shapeNameOf(*alike.front()));
    if (!shape.empty() && std::ranges::count(groups, shape, &NodeGroup::shape) > 0) {
      shape += "-" + shortHash(signature);
    }
    groups.push_back(
        {.pool = pool, .zone = zone, .shape = shape, .nodes = alike.size(), .model = modelOf(alike, found)});
    if (hasUnlistedDevices(*alike.front())) {
      found.leftOut["devices that no Node lists, such as those of DRA, in"].insert(pool);
    }
    found.toleratesExtendedResources |= toleratesExtendedResources(*alike.front());
  }
  std::ranges::sort(groups, std::greater(), [](const NodeGroup& group) {
    const api::ResourceList& capacity = group.model.capacity;
    return std::tuple(api::amountOf(capacity, api::kMemory), api::amountOf(capacity, api::kCpu), group.shape);
  });
  found.groups.insert(found.groups.end(), groups.begin(), groups.end());
}

Result<> keepChosenPools(std::map<std::string, Zones>& pools, const std::set<std::string>& typed, NodeGroups& found) {
  std::set<std::string> chosen;
  for (const std::string& name : typed) {
    if (pools.contains(*chosen.insert(pools.contains(name) ? name : asLabel(name)).first)) continue;
    const auto keys = std::views::keys(pools);
    const std::vector<std::string> names(keys.begin(), keys.end());
    return fail(ErrorKind::Invalid, "--pool: the file has no pool {}, but {}", quote(name), join(names, ", "));
  }
  std::erase_if(pools, [&](const auto& pool) {
    if (typed.empty() || chosen.contains(pool.first)) return false;
    found.leftOut["pools"].insert(pool.first);
    return true;
  });
  return {};
}

}  // namespace

/// Machines of one type differ by a few pages of memory.
std::string shapeNameOf(const api::ModelNode& node) {
  const std::int64_t gibibytes = (api::amountOf(node.capacity, api::kMemory).units() + (1 << 29)) >> 30;
  std::string shape = fmt::format("{}cpu-{}gi", api::amountOf(node.capacity, api::kCpu).text(), gibibytes);
  for (const auto& [resource, amount] : node.capacity) {
    if (resource.ends_with("/gpu")) shape += fmt::format("-{}gpu", amount.text());
  }
  return shape;
}

Result<NodeGroups> groupNodes(std::span<const api::ModelNode> nodes, const GroupChoice& choice) {
  NodeGroups found;
  std::map<std::string, std::size_t> unmirrored;
  std::map<PoolIdentity, Zones> identified;
  for (const api::ModelNode& node : nodes) {
    const std::string why = whyUnmirrored(node);
    if (why.empty()) identified[poolOf(node)][asLabel(zoneOf(node))].push_back(&node);
    if (!why.empty()) ++unmirrored[why];
  }
  if (identified.empty()) {
    return fail(ErrorKind::Invalid,
                "the file has only control planes, Windows Nodes or virtual ones; copy one with set's --like");
  }
  for (const auto& [why, count] : unmirrored) found.leftOut["Nodes"].insert(fmt::format("{} ({})", why, count));
  std::map<std::string, Zones> pools = byName(identified);
  TRY(keepChosenPools(pools, choice.pools, found));
  for (auto& [pool, zones] : pools) {
    while (zones.size() > choice.mostZones) {
      const auto fewest = std::ranges::min_element(zones.rbegin(), zones.rend(), {},
                                                   [](const auto& zone) { return zone.second.size(); });
      found.leftOut["zones"].insert(fmt::format("{} of {}", fewest->first, pool));
      zones.erase(std::next(fewest).base());
    }
    for (const auto& [zone, members] : zones) addGroups(pool, zone, members, found);
  }
  return found;
}

}  // namespace nodefit::plan
