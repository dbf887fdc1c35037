#include "nodefit/api/size.h"

#include "nodefit/document/text.h"

namespace nodefit::api {

ResourceList Size::advertisedCapacity() const {
  ResourceList advertised = capacity;
  if (const auto cpu = limits.usableCpu()) advertised.emplace(kCpu, cpu->quantity());
  if (limits.memory) advertised.emplace(kMemory, limits.memory->quantity());
  return advertised;
}

std::string Size::text() const {
  std::vector<std::string> parts;
  if (!limits.empty()) parts.push_back(limits.text());
  for (const auto& [resource, amount] : capacity) {
    const bool overrides = resource == kCpu || resource == kMemory;
    parts.push_back(fmt::format("{}{} {}", overrides ? "advertised " : "", resource, amount.text()));
  }
  if (podsSeeNode) parts.emplace_back("podView Node");
  return parts.empty() ? "no limits" : join(parts, ", ");
}

}  // namespace nodefit::api
