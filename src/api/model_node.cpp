#include "nodefit/api/model_node.h"

namespace nodefit::api {

Quantity ModelNode::heldBack(std::string_view resource) const {
  const Quantity all = amountOf(capacity, resource);
  return allocatable.contains(resource) ? std::max(all - amountOf(allocatable, resource), Quantity()) : Quantity();
}

Quantity ModelNode::hugePages() const {
  Quantity total;
  for (const auto& [resource, amount] : capacity) {
    if (resource.starts_with("hugepages-")) total = total + amount;
  }
  return total;
}

bool ModelNode::canBeCopied(std::string_view resource) {
  if (isExtendedResource(resource)) return !resource.contains("kubernetes.io/");
  return resource == kCpu || resource == kMemory || resource == kPods || resource == kStorage;
}

Result<ModelNode> decodeModelNode(const Value& object) {
  const Value meta = object["metadata"];
  if (object["kind"] && object["kind"].text() != "Node") {
    return fail(ErrorKind::Invalid, "it holds a {}, which is not a Node", quote(object["kind"].scalar()));
  }
  ModelNode node{.name = meta["name"].scalar(),
                 .taints = decodeTaints(object["spec"]["taints"]),
                 .capacity = decodeResources(object["status"]["capacity"]),
                 .allocatable = decodeResources(object["status"]["allocatable"])};
  for (const auto& [key, value] : meta["labels"].members()) node.labels[key] = value.scalar();
  for (Taint& taint : node.taints) taint.timeAdded.clear();
  std::erase_if(node.capacity, [](const auto& entry) { return entry.second <= Quantity(); });
  if (node.capacity.contains(kCpu) && node.capacity.contains(kMemory)) return node;
  return fail(ErrorKind::NotFound, "it holds no Node with the cpu and memory of its status.capacity");
}

}  // namespace nodefit::api
