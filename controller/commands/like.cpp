#include "commands/like.h"

#include <nlohmann/json.hpp>

#include "nodefit/plan/mirror.h"
#include "nodefit/plan/support.h"

namespace nodefit::commands {
namespace {

SizeEdits editsToMatch(const api::ModelNode& model, const api::ResourceList& limitable, api::Bytes eviction) {
  // An empty field stands for the whole section.
  SizeEdits edits{{"capacity"}, {"allocatable"}, {"reserved"}};
  // A node keeps its limit of what is only advertised, and with that its eviction threshold.
  if (limitable.contains(api::kMemory)) edits.push_back({"kubelet", "evictionMemory"});
  const auto add = [&edits](const char* section, const std::string& resource, const api::Quantity& amount) {
    edits.push_back({section, resource, Value(Json(api::exactText(resource, amount)))});
  };
  for (const auto& [resource, capacity] : model.capacity) {
    if (!api::ModelNode::canBeCopied(resource)) continue;
    api::Quantity kept = model.heldBack(resource);
    const bool isCounted = resource == api::kPods || api::isExtendedResource(resource);
    add(limitable.contains(resource) ? "limits" : "capacity", resource, isCounted ? capacity - kept : capacity);
    if (resource == api::kMemory && limitable.contains(resource) && eviction.value > 0) {
      edits.push_back({"kubelet", "evictionMemory", Value(Json(eviction.text()))});
      kept = kept - eviction.quantity();
    }
    if (isCounted || kept == api::Quantity()) continue;
    const bool isReal = limitable.contains(resource) || resource == api::kStorage;
    add(isReal ? "reserved" : "allocatable", resource, isReal ? kept : capacity - kept);
  }
  return edits;
}

/// Machines of one type differ by a few pages of memory.
bool areAlike(const api::ModelNode& one, const api::ModelNode& other) {
  const auto isClose = [&](const auto& entry) {
    const auto& [resource, amount] = entry;
    const std::int64_t difference = std::abs(amount.milli() - api::amountOf(other.allocatable, resource).milli());
    return difference <= (api::isInBytes(resource) ? amount.milli() / 200 : 0);
  };
  return one.capacity.size() == other.capacity.size() && std::ranges::all_of(one.allocatable, isClose) &&
         api::amountOf(one.capacity, api::kCpu) == api::amountOf(other.capacity, api::kCpu);
}

}  // namespace

Result<api::ModelNode> chooseModel(const std::vector<api::ModelNode>& nodes, const std::string& name) {
  constexpr std::size_t kMostNamed = 8;
  const auto isLikeFirst = [&nodes](const api::ModelNode& node) { return areAlike(nodes.front(), node); };
  if (name.empty() && std::ranges::all_of(nodes, isLikeFirst)) return nodes.front();
  const auto named = std::ranges::find(nodes, name, &api::ModelNode::name);
  if (!name.empty() && named != nodes.end()) return *named;
  std::vector<std::string> names;
  for (const api::ModelNode& node : std::span(nodes).first(std::min(nodes.size(), kMostNamed))) {
    names.push_back(quote(node.name));
  }
  return fail(
      ErrorKind::Invalid, "{}: {}{}; choose one with --like-node NAME, or copy them all with `nodefit mirror`",
      name.empty() ? fmt::format("its {} Nodes differ", nodes.size()) : "it has no Node " + quote(name) + ", but",
      join(names, ", "), nodes.size() > kMostNamed ? " and more" : "");
}

Likeness likenessOf(const api::ModelNode& model, const api::Host& host) {
  Likeness likeness;
  api::ResourceList limitable = api::Size{{api::wholeCpus(host.cpuCount), host.memory}}.advertisedCapacity();
  std::erase_if(limitable, [&](const auto& has) {
    const api::Quantity wanted = api::amountOf(model.capacity, has.first);
    if (wanted <= has.second) return false;
    likeness.needsPolicy = true;
    likeness.notes.push_back(fmt::format("the host cannot give {} {}, so that is only advertised", has.first,
                                         api::roughly(has.first, wanted)));
    return true;
  });
  if (model.hugePages() > api::Quantity()) {
    likeness.notes.push_back(fmt::format("huge pages ({}) are not copied; that memory is kept from pods all the same",
                                         api::roughly(api::Bytes::of(model.hugePages()))));
  }
  likeness.edits = editsToMatch(model, limitable, plan::evictionMemoryOf(model));
  likeness.editsWithoutEviction = editsToMatch(model, limitable, {});
  return likeness;
}

Result<Likeness> likenessOn(controller::Manager& manager, const api::ModelNode& model) {
  Likeness likeness = likenessOf(model, smallestHost(*manager.inventory));
  if (likeness.needsPolicy) {
    TRY(requirePolicy(manager,
                      "--like: that Node is larger than the host; copy a smaller one, or to advertise its size"));
  }
  return likeness;
}

api::Host smallestHost(const runtime::Inventory& inventory) {
  api::Host smallest{.cpuCount = api::CpuSet::kMaxCpus, .memory = api::Bytes::unlimited()};
  for (const auto& [name, engine] : inventory.engines()) {
    if (!engine) continue;
    smallest.cpuCount = std::min(smallest.cpuCount, (*engine)->host().cpuCount);
    smallest.memory = std::min(smallest.memory, (*engine)->host().memory);
  }
  return smallest;
}

Result<> requirePolicy(controller::Manager& manager, std::string_view why) {
  controller::KubeCluster& cluster = manager.clusters.own();
  if (TRY(cluster.expectPolicy())) return {};
  const int minor = cluster.nodes().empty() ? 0 : cluster.nodes().front()->state.kubeletMinor;
  return fail(ErrorKind::Invalid, "{}, the cluster needs the admission policy: {}\nNothing was changed.", why,
              plan::policyAdvice(minor));
}

}  // namespace nodefit::commands
