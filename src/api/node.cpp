#include "nodefit/api/node.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace nodefit::api {
namespace {

Node::Labelling decodeLabelling(const Value& object) {
  Node::Labelling labelling{object["metadata"]["labels"].textMap(), decodeTaints(object["spec"]["taints"])};
  const Value replaced = Value::parse(object["metadata"]["annotations"][kReplacedAnnotation].text()).value_or(Value());
  const auto orNone = [](const Value& value) { return value ? std::optional(value.text()) : std::nullopt; };
  for (const auto& [key, value] : replaced["labels"].members()) labelling.replaced.labels[key] = orNone(value);
  for (const auto& [key, value] : replaced["taints"].members()) labelling.replaced.taints[key] = orNone(value);
  return labelling;
}

}  // namespace

StringMap ownLabels(const Node::Labelling& labelling) {
  StringMap labels = labelling.labels;
  for (const auto& [key, original] : labelling.replaced.labels) {
    labels.erase(key);
    if (original) labels[key] = *original;
  }
  return labels;
}

StringMap withLabels(StringMap labels, const Value& changed) {
  for (const auto& [key, value] : changed.members()) {
    labels.erase(key);
    if (value) labels[key] = value.text();
  }
  return labels;
}

Json labellingPatch(const Node& node, const Node::Labelling& next) {
  Json replaced;
  for (const auto& [key, value] : next.replaced.labels) replaced["labels"][key] = value ? Json(*value) : Json();
  for (const auto& [key, value] : next.replaced.taints) replaced["taints"][key] = value ? Json(*value) : Json();
  // The taints are written as one list, so the Node must be unchanged.
  return {{"metadata",
           {{"resourceVersion", node.resourceVersion},
            {"labels", mergePatchBetween(node.state.labelling.labels, next.labels)},
            {"annotations", {{kReplacedAnnotation, replaced.is_null() ? Json() : Json(serialize(replaced))}}}}},
          {"spec", {{"taints", encodeTaints(next.taints)}}}};
}

ResourceList decodeResources(const Value& list) {
  ResourceList resources;
  for (const auto& [name, amount] : list.members()) {
    if (const auto quantity = Quantity::parse(amount.scalar())) resources.emplace(name, *quantity);
  }
  return resources;
}

std::optional<NodeResource> NodeResource::parse(std::string_view text) {
  const auto [list, resource] = cut(text, ':');
  if (list == "capacity") return capacity(resource);
  if (list == "allocatable") return allocatable(resource);
  return text == "swap" ? std::optional(swap()) : std::nullopt;
}

std::string NodeResource::text() const {
  if (list == List::Swap) return "swap";
  return (list == List::Capacity ? "capacity:" : "allocatable:") + resource;
}

std::optional<Quantity> Node::shown(const NodeResource& nodeResource) const {
  const auto found = state.resources.find(nodeResource);
  return found == state.resources.end() ? std::nullopt : found->second;
}

bool Node::isControlPlane() const { return state.labels.contains(kControlPlaneLabel); }

Quantity Node::hugePages() const {
  Quantity total;
  for (const auto& [nodeResource, amount] : state.resources) {
    if (nodeResource.list == NodeResource::List::Capacity && nodeResource.resource.starts_with("hugepages-")) {
      total = total + amount.value_or(Quantity());
    }
  }
  return total;
}

Node decodeNode(const Value& object) {
  const Value meta = object["metadata"];
  const Value status = object["status"];
  const Value info = status["nodeInfo"];
  Node node{.name = meta["name"].text(), .resourceVersion = meta["resourceVersion"].text()};
  Node::State& state = node.state;
  state.uid = meta["uid"].text();
  state.labelling = decodeLabelling(object);
  state.labels = ownLabels(state.labelling);
  state.mark = meta["annotations"][kMarkAnnotation].text();
  state.providerId = object["spec"]["providerID"].text();
  state.isCordoned = object["spec"]["unschedulable"].isTrue();
  state.isStopped = static_cast<bool>(meta["annotations"][kStoppedAnnotation]);
  state.podCidr = object["spec"]["podCIDR"].text();
  state.machineId = info["machineID"].text();
  const std::string version = info["kubeletVersion"].text();
  state.kubeletMinor = static_cast<int>(toInteger(cut(cut(version, '.').second, '.').first).value_or(0));
  state.runtime = cut(info["containerRuntimeVersion"].text(), ':').first;
  for (const Value& address : status["addresses"].items()) {
    if (address["type"].text() == "InternalIP") state.addresses.push_back(address["address"].text());
  }
  for (const Value& condition : status["conditions"].items()) {
    if (condition["type"].text() != "Ready") continue;
    node.reportedAt = parseTime(condition["lastHeartbeatTime"].text());
    if (condition["status"].text() == "True") continue;
    state.saysItIsNotReady = condition["status"].text() == "False";
    state.lacksNetwork = condition["message"].text().contains("NetworkPluginNotReady");
    state.notReadySince = parseTime(condition["lastTransitionTime"].text()).value_or(WallTime());
  }
  for (const Value& taint : object["spec"]["taints"].items()) {
    state.unsizedTaint |= taint["key"].text() == kUnsizedTaint;
  }
  for (const auto& [name, amount] : decodeResources(status["capacity"])) {
    state.resources[NodeResource::capacity(name)] = amount;
  }
  for (const auto& [name, amount] : decodeResources(status["allocatable"])) {
    state.resources[NodeResource::allocatable(name)] = amount;
  }
  if (const Value swap = info["swap"]["capacity"]) {
    state.resources[NodeResource::swap()] = Bytes{swap.integer()}.quantity();
  }
  return node;
}

std::string encodeMark(std::string_view owner, const NodeResources& resources) {
  std::string mark = fmt::format("v1 owner={}", owner);
  for (const auto& [nodeResource, amount] : resources) {
    mark += fmt::format(" {}={}", nodeResource.text(), amount ? amount->text() : "");
  }
  return mark;
}

NodeResources resourcesOfMark(std::string_view mark) {
  NodeResources resources;
  for (const std::string_view word : split(mark, ' ')) {
    const auto [key, value] = cut(word, '=');
    const auto nodeResource = NodeResource::parse(key);
    if (!nodeResource) continue;
    resources[*nodeResource] = std::nullopt;
    if (value.empty()) continue;
    if (const auto amount = Quantity::parse(value)) resources[*nodeResource] = *amount;
  }
  return resources;
}

std::string ownerOfMark(std::string_view mark) {
  for (const std::string_view word : split(mark, ' ')) {
    if (const auto [key, value] = cut(word, '='); key == "owner") return std::string(value);
  }
  return "";
}

}  // namespace nodefit::api
