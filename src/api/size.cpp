#include "nodefit/api/size.h"

#include "nodefit/api/kubelet.h"
#include "nodefit/document/text.h"

namespace nodefit::api {

std::string exactText(std::string_view resource, const Quantity& amount) {
  return isInBytes(resource) ? Bytes::of(amount).text() : amount.text();
}

std::string roughly(std::string_view resource, const Quantity& amount) {
  return isInBytes(resource) ? roughly(Bytes::of(amount)) : amount.text();
}

ResourceList Size::advertisedCapacity() const {
  ResourceList advertised = capacity;
  if (const auto cpu = limits.usableCpu()) advertised.emplace(kCpu, cpu->quantity());
  if (limits.memory) advertised.emplace(kMemory, limits.memory->quantity());
  if (limits.disk) advertised.emplace(kStorage, limits.disk->quantity());
  return advertised;
}

bool Size::advertisesMoreMemory() const {
  return limits.memory && amountOf(capacity, kMemory) > limits.memory->quantity();
}

Bytes Size::thresholdOf(std::string_view resource) const {
  if (resource == kMemory) return kubelet.evictionMemory.value_or(Bytes{});
  if (resource != kStorage || !limits.disk) return {};
  if (kubelet.evictionDisk == "100%") return *limits.disk;  // To a kubelet that would mean none.
  const Bytes exact = Threshold{kubelet.evictionDisk.empty() ? "10%" : kubelet.evictionDisk}.of(*limits.disk);
  return mebibytes(exact.value >> 20);
}

std::string Size::text() const {
  std::vector<std::string> parts;
  if (!limits.empty()) parts.push_back(limits.text());
  for (const auto& [resource, amount] : capacity) {
    const bool overrides = resource == kCpu || resource == kMemory;
    parts.push_back(fmt::format("{}{} {}", overrides ? "advertised " : "", resource, roughly(resource, amount)));
  }
  if (podsSeeNode) parts.emplace_back("podView Node");
  if (labels.size() > 3) parts.push_back(fmt::format("{} labels", labels.size()));
  for (const auto& [key, value] : labels.size() > 3 ? StringMap() : labels) {
    parts.push_back(fmt::format("label {}={}", key, value));
  }
  for (const Taint& taint : taints) parts.push_back("taint " + taint.text());
  return parts.empty() ? "no limits" : join(parts, ", ");
}

}  // namespace nodefit::api
