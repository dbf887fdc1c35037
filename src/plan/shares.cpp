#include <algorithm>

#include "resolve.h"

namespace nodefit::plan {
namespace {

template <class T>
api::Checked<T> shareOf(const api::Budget<T>& budget, T host, std::size_t nodes, T step, const api::Limit<T>& limit) {
  const T share{budget.on(host).value / static_cast<std::int64_t>(nodes) / step.value * step.value};
  if (share >= limit.least) return share;
  return api::refuse(api::Reason::InvalidSpec,
                     "total.{} of {} leaves each of {} nodes less than {}; raise it, or select fewer nodes", limit.name,
                     budget.text(), nodes, limit.least.text());
}

/// The nodes of one profile.
class Sharers {
 public:
  Sharers(const Fleet& fleet, std::vector<WonNode> nodes, std::span<const WonNode> awaited)
      : fleet_(fleet), nodes_(std::move(nodes)), counted_(nodes_) {
    const auto isOurs = [this](const WonNode& node) { return node.profile == nodes_.front().profile; };
    std::ranges::copy_if(awaited, std::back_inserter(counted_), isOurs);
  }

  void assign() {
    for (const WonNode& node : nodes_) {
      api::Assignment& assignment = node.desired->assignment;
      if (const auto given = giveShare(node, assignment.size.limits); !given) assignment.refusal = given.error();
      // Swap goes with memory, which is known only now.
      api::Limits& limits = assignment.size.limits;
      limits.swap = limits.memory ? std::optional(limits.swap.value_or(api::Bytes{})) : std::nullopt;
    }
    const api::Total& total = nodes_.front().profile->spec.total;
    if (total.cpu) holdBackGrowth(std::get<0>(api::kLimits));
    if (total.memory) holdBackGrowth(std::get<1>(api::kLimits));
  }

 private:
  /// A percentage is of each engine's host, and is shared among the nodes that may be on it.
  [[nodiscard]] std::size_t countOn(const api::Host& host) const {
    return std::ranges::count_if(counted_, [&](const WonNode& node) {
      const api::Checked<Placement>& place = fleet_.placements.at(node.name);
      return !place || place->host.engineId == host.engineId;
    });
  }

  api::Checked<> giveShare(const WonNode& node, api::Limits& limits) const {
    const api::Total& total = node.profile->spec.total;
    const api::Host host = total.dependsOnHost() ? TRY(fleet_.placements.at(node.name)).host : api::Host{};
    const auto sharers = [&](const auto& budget) { return budget.percent > 0 ? countOn(host) : counted_.size(); };
    if (total.cpu) {
      limits.cpu = TRY(shareOf(*total.cpu, api::wholeCpus(host.cpuCount), sharers(*total.cpu), api::MilliCpu{10},
                               std::get<0>(api::kLimits)));
    }
    if (total.memory) {
      limits.memory = TRY(
          shareOf(*total.memory, host.memory, sharers(*total.memory), api::mebibytes(1), std::get<1>(api::kLimits)));
    }
    return {};
  }

  /// The budget is never overdrawn by our doing: a share grows only once every other has shrunk.
  template <class T>
  void holdBackGrowth(const api::Limit<T>& limit) {
    const auto had = [&limit](const WonNode& node) {
      const auto& existing = node.desired->existing;
      return existing && existing->status.applied ? limit.in(existing->status.applied->limits) : std::nullopt;
    };
    const auto hasYetToShrink = [&](const WonNode& node) {
      return had(node).value_or(T::unlimited()) > limit.in(node.desired->assignment.size.limits);
    };
    if (std::ranges::none_of(nodes_, hasYetToShrink)) return;
    for (const WonNode& node : nodes_) {
      DesiredBinding& desired = *node.desired;
      api::Size held = desired.assignment.size;
      limit.in(held.limits) = had(node);
      const bool grows = had(node) && had(node) < limit.in(desired.assignment.size.limits);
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
  std::vector<WonNode> nodes_;
  std::vector<WonNode> counted_;
};

}  // namespace

void assignShares(const Fleet& fleet, std::span<const WonNode> won, std::span<const WonNode> awaited) {
  std::map<const api::Profile*, std::vector<WonNode>> byProfile;
  for (const WonNode& node : won) {
    if (!node.profile->spec.total.empty()) byProfile[node.profile].push_back(node);
  }
  for (auto& [profile, nodes] : byProfile) Sharers(fleet, std::move(nodes), awaited).assign();
}

}  // namespace nodefit::plan
