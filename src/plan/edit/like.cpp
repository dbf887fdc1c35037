#include "nodefit/plan/edit/like.h"

#include <algorithm>

namespace nodefit::plan {
namespace {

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
      ErrorKind::Invalid, "{}: {}{}; choose one with --like-node NAME, or copy them all with the mirror command",
      name.empty() ? fmt::format("its {} Nodes differ", nodes.size()) : "it has no Node " + quote(name) + ", but",
      join(names, ", "), nodes.size() > kMostNamed ? " and more" : "");
}

api::Limits limitsLike(const api::ModelNode& model, const api::Host& host) {
  const auto ifHostHas = [&model]<class T>(std::string_view resource, T ofHost) -> std::optional<T> {
    const api::Quantity wanted = api::amountOf(model.capacity, resource);
    return wanted <= ofHost.quantity() ? std::optional(T::of(wanted)) : std::nullopt;
  };
  return {ifHostHas(api::kCpu, api::wholeCpus(host.cpuCount)), ifHostHas(api::kMemory, host.memory)};
}

api::Bytes evictionMemoryOf(const api::ModelNode& model) {
  const api::Bytes heldBack = api::Bytes::of(model.heldBack(api::kMemory) - model.hugePages());
  return std::clamp(heldBack, api::Bytes{}, api::mebibytes(100));
}

api::Size sizeLike(const api::ModelNode& model, const api::Limits& limits, api::Bytes eviction) {
  api::Size size{.limits = limits};
  if (limits.memory && eviction.value > 0) size.kubelet.evictionMemory = eviction;
  const api::ResourceList real = size.advertisedCapacity();
  for (const auto& [resource, capacity] : model.capacity) {
    if (!api::ModelNode::canBeCopied(resource)) continue;
    const api::Quantity heldBack = model.heldBack(resource);
    const api::Quantity reserved = resource == api::kMemory ? heldBack - eviction.quantity() : heldBack;
    const bool isCounted = resource == api::kPods || api::isExtendedResource(resource);
    const bool isReal = real.contains(resource) && real.at(resource) == capacity;
    if (!isReal) size.capacity[resource] = isCounted ? capacity - heldBack : capacity;
    if (isCounted) continue;
    if (!isReal && resource != api::kStorage) {
      size.allocatable[resource] = capacity - heldBack;
    } else if (reserved > api::Quantity()) {
      size.reserved[resource] = reserved;
    }
  }
  return size;
}

FieldEdits editsToMatch(const api::Size& size) {
  FieldEdits edits{FieldEdit::none("capacity"), FieldEdit::none("allocatable"), FieldEdit::none("reserved")};
  if (size.limits.memory && !size.kubelet.evictionMemory) edits.push_back(FieldEdit::none(api::path::kEvictionMemory));
  for (const auto& [field, value] : api::fieldsOf({size})) edits.push_back(FieldEdit::give(field, value));
  return edits;
}

std::vector<std::string> notesOnCopy(const api::ModelNode& model, const api::Size& size) {
  std::vector<std::string> notes;
  for (const auto& [resource, allocatable] : size.allocatable) {
    notes.push_back(fmt::format("the host cannot give {} {}, so that is only advertised", resource,
                                api::roughly(resource, api::amountOf(model.capacity, resource))));
  }
  if (model.hugePages() > api::Quantity()) {
    notes.push_back(fmt::format("huge pages ({}) are not copied; that memory is kept from pods all the same",
                                api::roughly(api::Bytes::of(model.hugePages()))));
  }
  return notes;
}

}  // namespace nodefit::plan
