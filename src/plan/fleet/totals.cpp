#include <algorithm>
#include <numeric>

#include "resolve.h"

/// The one rule for sharing a total.
namespace nodefit::plan {
namespace {

/// How one resource is shared. The amounts are millicores or bytes.
template <class T>
struct Shared {
  const api::Limit<T>& limit;
  T step;
  T ofWorker;             ///< With less, a worker could not run its own daemons and a few pods.
  T ofControlPlane;       ///< Likewise for the API server and etcd.
  T leastOfControlPlane;  ///< No new worker takes a control plane's share below this.
  T (*ofHost)(const api::Host&);
};

constexpr Shared<api::MilliCpu> kSharedCpu{
    std::get<0>(api::kLimits), {10},  kCpuOfWorker,
    kCpuOfControlPlane,        {700}, [](const api::Host& host) { return api::wholeCpus(host.cpuCount); }};
constexpr Shared<api::Bytes> kSharedMemory{
    std::get<1>(api::kLimits), api::mebibytes(1),    kMemoryOfWorker,
    kMemoryOfControlPlane,     api::mebibytes(1024), [](const api::Host& host) { return host.memory; }};

/// A claim gets some fraction of `weight`, within its bounds.
struct Claim {
  __int128 weight = 0;
  std::int64_t least = 0;
  std::int64_t most = 0;
};

/// Gives each claim the same fraction, the largest at which they all fit.
std::vector<std::int64_t> divide(std::int64_t amount, const std::vector<Claim>& claims) {
  constexpr int kBits = 62;
  std::vector<std::int64_t> parts(claims.size());
  const auto fitsAt = [&](__int128 fraction) {
    __int128 sum = 0;
    for (std::size_t i = 0; i < claims.size(); ++i) {
      const __int128 part = (claims[i].weight * fraction) >> kBits;
      parts[i] = static_cast<std::int64_t>(std::clamp<__int128>(part, claims[i].least, claims[i].most));
      sum += parts[i];
    }
    return sum <= amount;
  };
  __int128 fraction = 0;
  for (int bit = kBits; bit >= 0; --bit) {
    if (fitsAt(fraction + (__int128{1} << bit))) fraction += __int128{1} << bit;
  }
  fitsAt(fraction);
  return parts;
}

struct Sharer {
  bool isControlPlane = false;
  std::optional<std::int64_t> advertised;
};

/// The least that each must get.
template <class T>
std::vector<std::int64_t> floorsOf(const std::vector<Sharer>& sharers, std::int64_t left, const Shared<T>& shared) {
  const std::int64_t controlPlanes = std::ranges::count_if(sharers, &Sharer::isControlPlane);
  const std::int64_t besideWorkers = left - ((std::ssize(sharers) - controlPlanes) * shared.ofWorker.value);
  const std::int64_t ofControlPlane =
      std::max(left / std::ssize(sharers),
               std::min(shared.ofControlPlane.value, besideWorkers / std::max<std::int64_t>(controlPlanes, 1)));
  std::vector<std::int64_t> floors;
  for (const Sharer& sharer : sharers) {
    std::int64_t least = sharer.advertised ? shared.ofWorker.value : shared.limit.least.value;
    if (sharer.isControlPlane) least = std::max(least, ofControlPlane);
    floors.push_back(std::min(least, sharer.advertised.value_or(least)));
  }
  return floors;
}

/// Shares are equal. The nodes that advertise put theirs together, and split that in proportion to what they advertise.
std::vector<std::int64_t> sharesOf(const std::vector<Sharer>& sharers, const std::vector<std::int64_t>& floors,
                                   std::int64_t left) {
  std::vector<Claim> equal;
  std::vector<Claim> proportional;
  Claim together;
  for (std::size_t i = 0; i < sharers.size(); ++i) {
    if (const std::optional<std::int64_t>& advertised = sharers[i].advertised) {
      proportional.push_back({*advertised, floors[i], *advertised});
      together = {together.weight + left, together.least + floors[i], std::min(together.most + *advertised, left)};
    } else {
      equal.push_back({left, floors[i], left});
    }
  }
  equal.push_back(together);
  const std::vector<std::int64_t> equalParts = divide(left, equal);
  const std::vector<std::int64_t> proportionalParts = divide(equalParts.back(), proportional);
  std::vector<std::int64_t> shares;
  shares.reserve(sharers.size());
  auto nextEqual = equalParts.begin();
  auto nextProportional = proportionalParts.begin();
  for (const Sharer& sharer : sharers) shares.push_back(sharer.advertised ? *nextProportional++ : *nextEqual++);
  return shares;
}

template <class T>
std::optional<T> appliedLimit(const api::Limit<T>& limit, const DesiredBinding& desired) {
  if (!desired.existing) return std::nullopt;
  const std::optional<api::Size>& applied = desired.existing->status.applied;
  return applied ? limit.in(applied->limits) : std::nullopt;
}

/// One resource of one profile's total.
template <class T>
class SharedTotal {
 public:
  SharedTotal(const Fleet& fleet, const api::Profile& profile, const Shared<T>& shared, api::Budget<T> budget)
      : fleet_(fleet), profile_(profile), shared_(shared), budget_(budget) {}

  void assign(std::span<const LayeredNode> nodes, Decision& decision) const {
    // A percentage is of each engine's host, and is shared among the nodes that may be on it.
    std::map<std::string, api::Host> hosts;
    for (const LayeredNode& node : nodes) {
      if (!takesShare(node) && !isUnderCeiling(*node.desired)) continue;
      const api::Checked<api::Host> host = hostOf(node.name);
      if (host) hosts.emplace(host->engineId, *host);
      if (!host && takesShare(node) && !node.desired->isAwaited) node.desired->assignment.refusal = host.error();
    }
    for (const auto& [engineId, host] : hosts) assignOn(host, nodes, decision);
  }

  /// A node may have grown just before a crash. Its status shows that only once a reconcile of it has run to its end.
  static bool isUnconfirmed(const DesiredBinding* desired) {
    if (!desired->existing) return false;
    return api::meaningOf(desired->existing->currentCondition().reason).recheck == api::Recheck::Backoff;
  }

  static void holdBackBirths(const std::vector<DesiredBinding*>& counted) {
    const auto unconfirmed = std::ranges::find_if(counted, isUnconfirmed);
    if (unconfirmed == counted.end()) return;
    for (DesiredBinding* desired : counted) {
      if (desired->isExpected()) desired->awaitedNode = (*unconfirmed)->assignment.nodeName;
    }
  }

  void holdBackGrowth(std::span<const LayeredNode> nodes) const {
    std::vector<DesiredBinding*> counted;
    for (const LayeredNode& node : nodes) {
      const bool hasOwnLimit = isUnderCeiling(*node.desired) && assignedLimit(*node.desired);
      if (!node.desired->isAwaited && (takesShare(node) || hasOwnLimit)) counted.push_back(node.desired);
    }
    const auto hasYetToShrink = [this](const DesiredBinding* desired) {
      return !desired->isExpected() &&
             appliedLimit(limit_, *desired).value_or(T::unlimited()) > assignedLimit(*desired);
    };
    holdBackBirths(counted);
    const auto tooLarge = std::ranges::find_if(counted, hasYetToShrink);
    if (tooLarge == counted.end()) return;
    for (DesiredBinding* desired : counted) {
      if (desired->isExpected()) desired->awaitedNode = (*tooLarge)->assignment.nodeName;
      if (!grows(*desired) || desired->assignment.refusal) continue;
      api::Size& size = desired->assignment.size;
      if (!desired->finalSize) desired->finalSize = size;
      limit_.in(size.limits) = appliedLimit(limit_, *desired);
      // Reservations that were written for the larger share must wait with it.
      if (api::checkReservations(size).empty()) continue;
      size.reserved.clear();
      size.kubelet.evictionMemory.reset();
    }
  }

 private:
  [[nodiscard]] bool takesShare(const LayeredNode& node) const {
    return node.merged.hasShareOf(limit_.name) && node.merged.sourceOf(field_) == profile_.meta.name;
  }

  [[nodiscard]] bool isUnderCeiling(const DesiredBinding& desired) const {
    return isCeiling_ && desired.node && selects(fleet_, profile_, desired.assignment.clusterId, *desired.node);
  }

  [[nodiscard]] std::optional<T> assignedLimit(const DesiredBinding& desired) const {
    return limit_.in(desired.assignment.size.limits);
  }

  [[nodiscard]] bool grows(const DesiredBinding& desired) const {
    const std::optional<T> applied = appliedLimit(limit_, desired);
    return applied && applied < assignedLimit(desired);
  }

  [[nodiscard]] api::Checked<api::Host> hostOf(const std::string& name) const {
    const auto placement = fleet_.placements.find(name);
    if (budget_.percent == 0 || placement == fleet_.placements.end()) return api::Host{};
    return TRY(placement->second).host;
  }

  [[nodiscard]] bool mayBeOn(const api::Host& host, const std::string& name) const {
    return hostOf(name).value_or(host).engineId == host.engineId;
  }

  /// The limits that come off the total first, whatever state their profiles are in.
  [[nodiscard]] T takenOn(const api::Host& host, std::span<const LayeredNode> nodes, const Decision& decision) const {
    std::map<std::string_view, const LayeredNode*> layered;
    for (const LayeredNode& node : nodes) layered[node.name] = &node;
    T taken;
    for (const auto& [name, desired] : decision.bindings) {
      if (!mayBeOn(host, name)) continue;
      std::optional<T> limit;
      if (const auto node = layered.find(name); node != layered.end()) {
        if (takesShare(*node->second) || !isUnderCeiling(desired)) continue;
        limit = desired.isAwaited ? limit_.in(node->second->settings.size.limits) : assignedLimit(desired);
      } else if (isUnderCeiling(desired) || desired.assignment.sourceOfEachField()[field_] == profile_.meta.name) {
        // It is left as it is, perhaps halfway to another size.
        if (!desired.restores()) limit = std::max(assignedLimit(desired), appliedLimit(limit_, desired));
      }
      taken.value += limit.value_or(T{}).value;
    }
    return taken;
  }

  [[nodiscard]] Sharer sharerOf(const LayeredNode& node) const {
    const api::ResourceList& capacity = node.settings.size.capacity;
    Sharer sharer{node.desired->node->isControlPlane()};
    if (const auto found = capacity.find(limit_.name); found != capacity.end()) {
      sharer.advertised = T::of(found->second).value;
    }
    return sharer;
  }

  void assignOn(const api::Host& host, std::span<const LayeredNode> nodes, Decision& decision) const {
    std::vector<const LayeredNode*> members;
    std::vector<Sharer> sharers;
    for (const LayeredNode& node : nodes) {
      if (!takesShare(node) || !mayBeOn(host, node.name)) continue;
      members.push_back(&node);
      sharers.push_back(sharerOf(node));
    }
    const T taken = takenOn(host, nodes, decision);
    const std::int64_t left = budget_.on(shared_.ofHost(host)).value - taken.value;
    const std::vector<std::int64_t> floors =
        sharers.empty() ? std::vector<std::int64_t>() : floorsOf(sharers, left, shared_);
    if (std::reduce(floors.begin(), floors.end()) > left) {
      refuseAll(host, nodes, refusalFor(sharers, taken), decision);
      return;
    }
    const std::vector<std::int64_t> shares = sharesOf(sharers, floors, left);
    for (std::size_t i = 0; i < members.size(); ++i) {
      const T least = sharers[i].isControlPlane ? shared_.leastOfControlPlane : shared_.ofWorker;
      if (shares[i] >= std::min(least.value, sharers[i].advertised.value_or(least.value))) continue;
      noteCrowding(nodes, decision,
                   {api::Reason::InvalidSpec, fmt::format("{}, which would leave {} less than {}; raise the total",
                                                          totalText(), members[i]->desired->node->name, least.text())});
    }
    for (std::size_t i = 0; i < members.size(); ++i) {
      if (members[i]->desired->isAwaited || !hostOf(members[i]->name)) continue;
      limit_.in(members[i]->desired->assignment.size.limits) = T{shares[i] / shared_.step.value * shared_.step.value};
    }
  }

  /// A node with a limit of its own is refused only more than it has.
  void refuseAll(const api::Host& host, std::span<const LayeredNode> nodes, const api::Condition& refusal,
                 Decision& decision) const {
    for (const LayeredNode& node : nodes) {
      if (node.desired->isAwaited || !mayBeOn(host, node.name)) continue;
      const bool takesMore = isUnderCeiling(*node.desired) && (grows(*node.desired) || node.desired->isExpected());
      if (takesShare(node) || takesMore) node.desired->assignment.refusal = refusal;
    }
    decision.standings[profile_.meta.name].overdraft = refusal;
    noteCrowding(nodes, decision, refusal);
  }

  void noteCrowding(std::span<const LayeredNode> nodes, Decision& decision, const api::Condition& crowding) const {
    const auto isNewUnderTotal = [this](const LayeredNode& node) {
      return node.desired->isExpected() && (takesShare(node) || isUnderCeiling(*node.desired));
    };
    if (std::ranges::any_of(nodes, isNewUnderTotal)) decision.standings[profile_.meta.name].crowding = crowding;
  }

  [[nodiscard]] std::string totalText() const {
    return fmt::format("total.{} of profile {} is {}", limit_.name, profile_.meta.name, budget_.text());
  }

  [[nodiscard]] api::Condition refusalFor(const std::vector<Sharer>& sharers, T taken) const {
    const std::string total = totalText();
    if (taken.value > 0) {
      return {api::Reason::InvalidSpec,
              fmt::format("{}, and the nodes with a size of their own would take {}, which leaves too little; raise "
                          "the total, or lower that size",
                          total, api::roughly(taken))};
    }
    const bool anyAdvertises =
        std::ranges::any_of(sharers, [](const Sharer& one) { return one.advertised.has_value(); });
    const T least = anyAdvertises ? shared_.ofWorker : limit_.least;
    return {api::Reason::InvalidSpec,
            fmt::format("{}, which leaves each of {} nodes less than {}; raise it to {}, or select fewer nodes", total,
                        sharers.size(), least.text(), T{least.value * std::ssize(sharers)}.text())};
  }

  const Fleet& fleet_;
  const api::Profile& profile_;
  const Shared<T>& shared_;
  const api::Budget<T> budget_;
  const api::Limit<T>& limit_ = shared_.limit;
  const std::string field_ = api::path::limit(limit_.name);
  const bool isCeiling_ = api::totalOf(profile_.spec.fields).isCeiling;
};

/// The highest priority first, so that the shares of one total count as limits in the next.
void forEachTotal(const Fleet& fleet, const Layers& profiles, const auto& visit) {
  for (const api::Profile* profile : profiles) {
    if (profile->meta.deletedAt || !profile->problems.empty() || profile->spec.suspend) continue;
    const api::Total total = api::totalOf(profile->spec.fields);
    if (total.cpu) visit(SharedTotal(fleet, *profile, kSharedCpu, *total.cpu));
    if (total.memory) visit(SharedTotal(fleet, *profile, kSharedMemory, *total.memory));
  }
}

}  // namespace

void assignShares(const Fleet& fleet, const Layers& profiles, std::span<const LayeredNode> nodes, Decision& decision) {
  forEachTotal(fleet, profiles, [&](const auto& total) { total.assign(nodes, decision); });
}

void holdBackGrowth(const Fleet& fleet, const Layers& profiles, std::span<const LayeredNode> nodes) {
  forEachTotal(fleet, profiles, [nodes](const auto& total) { total.holdBackGrowth(nodes); });
}

}  // namespace nodefit::plan
