#include "commands/like.h"

#include <nlohmann/json.hpp>

#include "nodefit/plan/mirror.h"
#include "nodefit/plan/support.h"

namespace nodefit::commands {
namespace {

SizeEdits editsToMatch(const api::Size& size) {
  // An empty field stands for the whole section.
  SizeEdits edits{{"capacity"}, {"allocatable"}, {"reserved"}};
  const auto add = [&edits](const char* section, const api::ResourceList& amounts) {
    for (const auto& [resource, amount] : amounts) {
      edits.push_back({section, resource, Value(Json(api::exactText(resource, amount)))});
    }
  };
  add("limits", api::Size{size.limits}.advertisedCapacity());
  add("capacity", size.capacity);
  add("allocatable", size.allocatable);
  add("reserved", size.reserved);
  // A node keeps its limit of what is only advertised, and with that its eviction threshold.
  const std::optional<api::Bytes>& eviction = size.kubelet.evictionMemory;
  const Value threshold = eviction ? Value(Json(eviction->text())) : Value();
  if (size.limits.memory) edits.push_back({"kubelet", "evictionMemory", threshold});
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
  const auto ifHostHas = [&]<class T>(std::string_view resource, T ofHost) -> std::optional<T> {
    const api::Quantity wanted = api::amountOf(model.capacity, resource);
    if (wanted <= ofHost.quantity()) return T::of(wanted);
    likeness.needsPolicy = true;
    likeness.notes.push_back(fmt::format("the host cannot give {} {}, so that is only advertised", resource,
                                         api::roughly(resource, wanted)));
    return std::nullopt;
  };
  const api::Limits limits{ifHostHas(api::kCpu, api::wholeCpus(host.cpuCount)), ifHostHas(api::kMemory, host.memory)};
  if (model.hugePages() > api::Quantity()) {
    likeness.notes.push_back(fmt::format("huge pages ({}) are not copied; that memory is kept from pods all the same",
                                         api::roughly(api::Bytes::of(model.hugePages()))));
  }
  likeness.edits = editsToMatch(plan::sizeLike(model, limits, plan::evictionMemoryOf(model)));
  likeness.editsWithoutEviction = editsToMatch(plan::sizeLike(model, limits, {}));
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
