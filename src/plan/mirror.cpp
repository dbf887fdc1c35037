#include "nodefit/plan/mirror.h"

#include <algorithm>

namespace nodefit::plan {
namespace {

/// With less, a worker could not run its own daemons and a few pods.
constexpr api::MilliCpu kLeastWorkerCpu{250};
constexpr api::Bytes kLeastWorkerMemory = api::mebibytes(512);

/// Each gets the same fraction of its model, but no less than `least` and no more than the model or the host.
template <class T>
Result<std::vector<T>> proportionalShares(const std::vector<T>& models, std::size_t each, T budget, T least, T step,
                                          T host) {
  const auto sharesAt = [&](double fraction) {
    std::vector<T> shares;
    for (const T model : models) {
      const auto scaled =
          static_cast<std::int64_t>(static_cast<double>(model.value) * fraction) / step.value * step.value;
      shares.push_back(std::min({std::max(T{scaled}, least), model, host}));
    }
    return shares;
  };
  const auto sumAt = [&](double fraction) {
    T sum;
    for (const T share : sharesAt(fraction)) sum.value += share.value * static_cast<std::int64_t>(each);
    return sum;
  };
  if (sumAt(0) > budget) {
    return fail(ErrorKind::Invalid,
                "{} leaves less than {} for each of {} workers; give at least {}, or ask for fewer with --zones",
                api::roughly(budget), least.text(), models.size() * each, api::roughly(sumAt(0)));
  }
  double fits = 0;
  double exceeds = 2;
  for (int halvings = 0; halvings < 50; ++halvings) {
    const double middle = (fits + exceeds) / 2;
    (sumAt(middle) <= budget ? fits : exceeds) = middle;
  }
  return sharesAt(fits);
}

/// Without a budget, a worker has its model's amount as far as the host does.
template <class T>
Result<std::vector<T>> realAmounts(std::span<const PoolZone> zones, std::size_t perZone, std::string_view resource,
                                   const std::optional<api::Budget<T>>& budget, T least, T step, T host) {
  std::vector<T> models;
  for (const PoolZone& zone : zones) models.push_back(T::of(api::amountOf(zone.model.capacity, resource)));
  host.value -= host.value % step.value;
  return proportionalShares(models, perZone, budget ? budget->on(host) : T::unlimited(), least, step, host);
}

api::Size sizeOfWorker(const api::ModelNode& model, api::MilliCpu cpu, api::Bytes memory) {
  api::Size size = sizeLike(model, {cpu, memory, api::Bytes{}}, evictionMemoryOf(model));
  size.labels = model.labels;
  size.taints = model.taints;
  return size;
}

StringMap mirrorLabelsOf(const api::Node& node) {
  StringMap labels = node.state.labels;
  std::erase_if(labels, [](const auto& label) { return label.first != kPoolLabel && label.first != kZoneLabel; });
  return labels;
}

}  // namespace

StringMap workerLabelsOf(const PoolZone& zone) {
  return {{kPoolLabel, zone.pool}, {kZoneLabel, zone.zone.empty() ? "none" : zone.zone}};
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

Result<std::vector<api::Size>> mirrorSizes(std::span<const PoolZone> zones, std::size_t perZone,
                                           const api::Total& total, const api::Host& host) {
  const auto cpus = TRY(within("--total-cpus", realAmounts(zones, perZone, api::kCpu, total.cpu, kLeastWorkerCpu,
                                                           api::MilliCpu{10}, api::wholeCpus(host.cpuCount))));
  const auto memories = TRY(within("--total-memory", realAmounts(zones, perZone, api::kMemory, total.memory,
                                                                 kLeastWorkerMemory, api::mebibytes(1), host.memory)));
  std::vector<api::Size> sizes;
  sizes.reserve(zones.size());
  for (std::size_t i = 0; i < zones.size(); ++i) sizes.push_back(sizeOfWorker(zones[i].model, cpus[i], memories[i]));
  return sizes;
}

std::optional<std::map<std::string, StringMap>> assignWorkers(std::span<const PoolZone> zones, std::size_t perZone,
                                                              const Snapshot<api::Node>& workers) {
  std::vector<StringMap> open;
  for (const PoolZone& zone : zones) open.insert(open.end(), perZone, workerLabelsOf(zone));
  if (open.size() > workers.size()) return std::nullopt;
  std::map<std::string, StringMap> assigned;
  for (const auto& worker : workers) {
    const auto place = std::ranges::find(open, mirrorLabelsOf(*worker));
    if (place == open.end()) continue;
    assigned[worker->name] = *place;
    open.erase(place);
  }
  auto next = open.begin();
  for (const auto& worker : workers) {
    if (!assigned.contains(worker->name)) assigned[worker->name] = next == open.end() ? StringMap() : *next++;
  }
  return assigned;
}

}  // namespace nodefit::plan
