#include <algorithm>

#include "resolve.h"

namespace nodefit::plan {
namespace {

template <class T>
struct Shared {
  std::optional<api::Budget<T>> api::Total::* budget;
  const api::Limit<T>& limit;
  T step;
  T (*ofHost)(const api::Host&);
};

constexpr Shared<api::MilliCpu> kSharedCpu{
    &api::Total::cpu, std::get<0>(api::kLimits), {10}, [](const api::Host& host) {
      return api::wholeCpus(host.cpuCount);
    }};
constexpr Shared<api::Bytes> kSharedMemory{&api::Total::memory, std::get<1>(api::kLimits), api::mebibytes(1),
                                           [](const api::Host& host) { return host.memory; }};

/// The nodes under one profile's total.
class Sharers {
 public:
  Sharers(const Fleet& fleet, const api::Profile& profile, std::span<const WonNode> won,
          std::span<const WonNode> awaited)
      : fleet_(fleet), total_(profile.spec.total), name_(profile.meta.name) {
    for (const WonNode& node : won) {
      const bool isSelected = fleet.clusterOfProfile.at(name_) == node.desired->assignment.clusterId &&
                              profile.spec.nodeSelector.matches(node.desired->node->state.labels);
      if (node.profile == &profile) own_.push_back(node);
      if (node.profile != &profile && isSelected && total_.isCeiling) others_.push_back(node);
    }
    counted_ = own_;
    std::ranges::copy_if(awaited, std::back_inserter(counted_),
                         [&](const WonNode& node) { return node.profile == &profile; });
  }

  void assign() {
    share(kSharedCpu);
    share(kSharedMemory);
    for (const WonNode& node : own_) {
      // Swap goes with memory, which is known only now.
      api::Limits& limits = node.desired->assignment.size.limits;
      limits.swap = limits.memory ? std::optional(limits.swap.value_or(api::Bytes{})) : std::nullopt;
    }
  }

  void holdBackGrowth() {
    if (total_.cpu) holdBackGrowth(kSharedCpu.limit);
    if (total_.memory) holdBackGrowth(kSharedMemory.limit);
  }

 private:
  template <class T>
  static std::optional<T> had(const api::Limit<T>& limit, const WonNode& node) {
    if (!node.desired->existing) return std::nullopt;
    const std::optional<api::Size>& applied = node.desired->existing->status.applied;
    return applied ? limit.in(applied->limits) : std::nullopt;
  }

  /// What each of the profile's own nodes gets beside this node. A percentage is of each engine's host, and is shared
  /// among the nodes that may be on it.
  template <class T>
  api::Checked<T> shareBeside(const WonNode& node, const Shared<T>& shared, const api::Budget<T>& budget) const {
    const api::Host host = budget.percent > 0 ? TRY(fleet_.placements.at(node.name)).host : api::Host{};
    const auto isBeside = [&](const WonNode& other) {
      if (budget.percent == 0) return true;
      const api::Checked<Placement>& place = fleet_.placements.at(other.name);
      return !place || place->host.engineId == host.engineId;
    };
    T taken;
    for (const WonNode& other : others_) {
      if (isBeside(other)) taken.value += shared.limit.in(other.desired->assignment.size.limits).value_or(T{}).value;
    }
    const std::int64_t left = budget.on(shared.ofHost(host)).value - taken.value;
    const std::int64_t nodes = std::ranges::count_if(counted_, isBeside);
    const T share{left / std::max<std::int64_t>(nodes, 1) / shared.step.value * shared.step.value};
    if (nodes == 0 ? left >= 0 : share >= shared.limit.least) return share;
    if (taken.value == 0) {
      return api::refuse(api::Reason::InvalidSpec,
                         "total.{} of {} leaves each of {} nodes less than {}; raise it, or select fewer nodes",
                         shared.limit.name, budget.text(), nodes, shared.limit.least.text());
    }
    return api::refuse(api::Reason::InvalidSpec,
                       "total.{} of profile {} is {}, and the nodes with a size of their own would take {}, which "
                       "leaves too little; raise the total, or lower that size",
                       shared.limit.name, name_, budget.text(), api::roughly(taken));
  }

  template <class T>
  void share(const Shared<T>& shared) {
    const std::optional<api::Budget<T>>& budget = total_.*shared.budget;
    if (!budget) return;
    for (const WonNode& node : own_) {
      api::Assignment& assignment = node.desired->assignment;
      const api::Checked<T> share = shareBeside(node, shared, *budget);
      if (share) shared.limit.in(assignment.size.limits) = *share;
      if (!share) assignment.refusal = share.error();
    }
    for (const WonNode& node : others_) {
      api::Assignment& assignment = node.desired->assignment;
      const std::optional<T> before = had(shared.limit, node);
      const api::Checked<T> share = shareBeside(node, shared, *budget);
      if (!share && before && before < shared.limit.in(assignment.size.limits)) assignment.refusal = share.error();
    }
  }

  /// The budget is never overdrawn by our doing: a limit under it grows only once every other has shrunk.
  template <class T>
  void holdBackGrowth(const api::Limit<T>& limit) {
    std::vector<WonNode> nodes = own_;
    std::ranges::copy_if(others_, std::back_inserter(nodes), [&limit](const WonNode& node) {
      return limit.in(node.desired->assignment.size.limits).has_value();
    });
    const auto hasYetToShrink = [&](const WonNode& node) {
      return had(limit, node).value_or(T::unlimited()) > limit.in(node.desired->assignment.size.limits);
    };
    if (std::ranges::none_of(nodes, hasYetToShrink)) return;
    for (const WonNode& node : nodes) {
      DesiredBinding& desired = *node.desired;
      api::Size held = desired.assignment.size;
      limit.in(held.limits) = had(limit, node);
      const bool grows = had(limit, node) && had(limit, node) < limit.in(desired.assignment.size.limits);
      if (!grows || desired.assignment.refusal) continue;
      if (!desired.finalSize) desired.finalSize = desired.assignment.size;
      // Reservations that were written for the larger share must wait with it.
      if (!api::checkReservations(held).empty()) {
        held.reserved.clear();
        held.kubelet.evictionMemory.reset();
      }
      desired.assignment.size = held;
    }
  }

  const Fleet& fleet_;
  const api::Total& total_;
  const std::string& name_;
  std::vector<WonNode> own_;
  std::vector<WonNode> counted_;  ///< Its own, and those that it is about to get.
  std::vector<WonNode> others_;   ///< Those under its ceiling that other profiles win.
};

}  // namespace

void assignShares(const Fleet& fleet, std::span<const api::Profile* const> ranked, std::span<const WonNode> won,
                  std::span<const WonNode> awaited) {
  std::vector<Sharers> totals;
  for (const api::Profile* profile : ranked) {
    const bool takesPart = !profile->meta.deletedAt && profile->problems.empty() && !profile->spec.suspend;
    if (takesPart && !profile->spec.total.empty()) totals.emplace_back(fleet, *profile, won, awaited).assign();
  }
  for (Sharers& total : totals) total.holdBackGrowth();
}

}  // namespace nodefit::plan
