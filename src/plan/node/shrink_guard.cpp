#include "nodefit/plan/node/shrink_guard.h"

#include <algorithm>

namespace nodefit::plan {
namespace {

using Obstacles = std::vector<std::string>;

api::ResourceList requestsOf(const api::Pods& pods, std::initializer_list<api::Pod::Kind> kinds) {
  api::ResourceList sum;
  for (const api::Pod& pod : pods) {
    if (std::ranges::count(kinds, pod.kind) > 0) api::addTo(sum, pod.requests);
  }
  return sum;
}

void addExcessRequests(Obstacles& obstacles, std::string_view whose, const api::ResourceList& requests,
                       const api::ResourceList& allocatable) {
  for (const auto& [resource, bound] : allocatable) {
    const api::Quantity requested = api::amountOf(requests, resource);
    if (requested <= bound) continue;
    obstacles.push_back(fmt::format("{} request {} of {}, and only {} would be allocatable", whose,
                                    api::roughly(resource, requested), resource, api::roughly(resource, bound)));
  }
}

void addExcessUse(Obstacles& obstacles, std::string_view byWhom, const api::Limits& used, const api::Limits& bounds) {
  api::forEachLimit([&](const auto& limit) {
    const auto& use = limit.in(used);
    const auto& bound = limit.in(bounds);
    if (!use || !bound || use->value <= bound->value - (bound->value / 10)) return;
    obstacles.push_back(
        fmt::format("{}{} would take over 90% of the usable {}", limit.whatUses, byWhom, api::roughly(*bound)));
  });
}

/// What the node's daemons and its static pods use between them.
api::Limits useOfNodeItself(const api::Usage& usage) {
  api::Limits own = usage.node;
  api::forEachLimit([&](const auto& limit) {
    auto& amount = limit.in(own);
    const auto& pods = limit.in(usage.pods);
    const auto& staticPods = limit.in(usage.staticPods);
    if (amount && pods) amount->value -= pods->value;
    if (amount && pods && staticPods) amount->value += staticPods->value;
  });
  return own;
}

api::Checked<> checkControlPlane(const ShrinkGuard& guard, const Load& load) {
  Obstacles obstacles;
  addExcessRequests(obstacles, "its static pods", requestsOf(load.pods, {api::Pod::Kind::Static}),
                    guard.staticAllocatable);
  const std::size_t ofRequests = obstacles.size();
  addExcessUse(obstacles, " by the control plane", useOfNodeItself(load.usage), guard.node);
  if (obstacles.size() == ofRequests) addExcessUse(obstacles, " by its static pods", load.usage.staticPods, guard.pods);
  if (obstacles.empty()) return {};
  return api::refuse(api::Reason::TooSmall,
                     "{}; the API server would stop, so raise the size; Force does not override this",
                     join(obstacles, "; "));
}

/// A kubelet that starts admits its static pods, and then the others by age for as long as they fit.
std::vector<std::string> podsLeftOut(api::Pods pods, const api::ResourceList& allocatable) {
  std::ranges::sort(pods, {}, [](const api::Pod& pod) {
    return std::tuple(pod.kind != api::Pod::Kind::Static, pod.createdAt, pod.name);
  });
  std::vector<std::string> names;
  api::ResourceList admitted;
  for (const api::Pod& pod : pods) {
    const bool fits = std::ranges::all_of(allocatable, [&](const auto& bound) {
      return api::amountOf(admitted, bound.first) + api::amountOf(pod.requests, bound.first) <= bound.second;
    });
    if (fits) api::addTo(admitted, pod.requests);
    if (!fits) names.push_back(pod.name);
  }
  return names;
}

Obstacles excessUse(const ShrinkGuard& guard, const api::Usage& usage) {
  Obstacles obstacles;
  api::Limits used = usage.node;
  if (used.memory && used.swap && guard.swap && *used.swap > *guard.swap) {
    used.memory->value += used.swap->value - guard.swap->value;
  }
  addExcessUse(obstacles, "", used, guard.node);
  if (obstacles.empty()) addExcessUse(obstacles, " by its pods", usage.pods, guard.pods);
  return obstacles;
}

std::string namesText(std::vector<std::string> names) {
  constexpr std::size_t kMostNamed = 10;
  const std::string more = names.size() > kMostNamed ? fmt::format(" and {} more", names.size() - kMostNamed) : "";
  names.resize(std::min(names.size(), kMostNamed));
  return join(names, ", ") + more;
}

Obstacles evictions(const ShrinkGuard& guard, const api::Pods& pods) {
  Obstacles obstacles;
  for (const api::Taint& taint : guard.evictingTaints) {
    std::vector<std::string> names;
    for (const api::Pod& pod : pods) {
      const auto tolerates = [&taint](const api::Toleration& toleration) { return toleration.tolerates(taint); };
      if (pod.kind != api::Pod::Kind::Static && std::ranges::none_of(pod.tolerations, tolerates)) {
        names.push_back(pod.name);
      }
    }
    if (!names.empty()) obstacles.push_back(fmt::format("the taint {} would evict {}", taint.text(), namesText(names)));
  }
  return obstacles;
}

api::Checked<> checkFit(const ShrinkGuard& guard, const Load& load) {
  using enum api::Pod::Kind;
  if (const Obstacles evicted = evictions(guard, load.pods); !evicted.empty()) {
    return api::refuse(api::Reason::ShrinkBlocked, "{}; move those pods, or set shrinkPolicy: Force",
                       join(evicted, "; "));
  }
  Obstacles obstacles;
  addExcessRequests(obstacles, "its static and DaemonSet pods alone", requestsOf(load.pods, {Static, Daemon}),
                    guard.allocatable);
  const bool ownPodsFit = obstacles.empty();
  if (ownPodsFit) {
    addExcessRequests(obstacles, "its pods", requestsOf(load.pods, {Static, Daemon, Movable}), guard.allocatable);
  }
  std::ranges::move(excessUse(guard, load.usage), std::back_inserter(obstacles));
  if (obstacles.empty()) return {};
  const bool hasPodsToMove = std::ranges::count(load.pods, Movable, &api::Pod::kind) > 0;
  std::vector<std::string> fixes;
  if (ownPodsFit && hasPodsToMove) fixes.emplace_back("move some pods");
  if (!guard.isRestore) fixes.emplace_back("raise the size");
  if (fixes.empty()) fixes.emplace_back("stop what needs it");
  return api::refuse(api::Reason::ShrinkBlocked, "{}; {}, or set shrinkPolicy: Force", join(obstacles, "; "),
                     join(fixes, ", "));
}

}  // namespace

bool ShrinkGuard::needsPods() const {
  return cpuQuota || !evictingTaints.empty() || !staticAllocatable.empty() || needsUsage() ||
         (!forced && !allocatable.empty());
}

bool ShrinkGuard::needsUsage() const { return (!node.empty() || !pods.empty()) && (!forced || controlPlane); }

api::Checked<> ShrinkGuard::check(const Load& load) const {
  if (!load.preflight.obstacle.empty()) return api::refuse(api::Reason::Unsupported, "{}", load.preflight.obstacle);
  if (disk) TRY(checkRoomToMove(*disk, load.preflight));
  if (controlPlane) TRY(checkControlPlane(*this, load));
  if (!forced) TRY(checkFit(*this, load));
  const auto widest = std::ranges::max_element(load.pods, {}, &api::Pod::cpuLimit);
  if (!cpuQuota || widest == load.pods.end() || widest->cpuLimit <= *cpuQuota) return {};
  return api::refuse(api::Reason::ShrinkBlocked,
                     "pod {} has a CPU limit of {}, and cgroup v1 allows none above the node's {}; lower the pod's "
                     "limit, or raise limits.cpu",
                     widest->name, widest->cpuLimit.text(), cpuQuota->text());
}

std::vector<std::string> ShrinkGuard::casualties(const Load& load) const {
  if (!forced) return {};
  std::vector<std::string> warnings = evictions(*this, load.pods);
  if (const std::vector<std::string> names = podsLeftOut(load.pods, allocatable); !names.empty()) {
    warnings.push_back(
        fmt::format("Force leaves no room for {}, which the kubelet kills when it restarts", namesText(names)));
  }
  for (const std::string& obstacle : excessUse(*this, load.usage)) {
    warnings.push_back(obstacle + ", so Force may get pods killed or stop the node");
  }
  return warnings;
}

}  // namespace nodefit::plan
