#include "command_checks.h"

#include <algorithm>

namespace nodefit::sim {
namespace {

std::optional<api::ProfileSpec> specIn(const Specs& specs, const std::string& name) {
  return specs.contains(name) ? std::optional(specs.at(name)) : std::nullopt;
}

bool anyHasTotal(const Specs& specs, auto resource) {
  return std::ranges::any_of(
      specs, [resource](const auto& named) { return (api::totalOf(named.second.fields).*resource).has_value(); });
}

api::Size wishedFor(const Wish& wish, api::Size size) {
  size.limits = wish.given.limits.orElse(size.limits);
  if (size.limits.memory) size.limits.swap = size.limits.swap.value_or(api::Bytes{});
  for (const auto& [resource, amount] : wish.given.capacity) size.capacity[resource] = amount;
  if (wish.removesMemory) size.limits.memory.reset();
  return size;
}

/// Whether some profile has a total of that resource.
struct Sharing {
  bool cpu;
  bool memory;
};

/// Shares follow what the others take, and a pinned node gets whichever CPUs are free, so those are as it `got` them.
api::Size expectedSize(const Wish& wish, const api::Size& had, const api::Size& got, Sharing sharing) {
  const api::Limits& given = wish.given.limits;
  api::Size wanted = wishedFor(wish, had);
  const bool getsMemory = given.memory || wish.totals.contains("memory");
  if ((sharing.cpu || wish.givesCpuTotal) && !given.cpu) wanted.limits.cpu = got.limits.cpu;
  if ((sharing.memory || getsMemory) && !given.memory) {
    wanted.limits.memory = got.limits.memory;
    wanted.limits.swap = got.limits.memory ? wanted.limits.swap.value_or(api::Bytes{}) : got.limits.swap;
  }
  if (wanted.limits.cpus && got.limits.cpus) wanted.limits.cpus = got.limits.cpus;
  // The threshold comes and goes with the memory, and so do swap and a reservation that lie beneath.
  if (getsMemory || wish.removesMemory || wanted.limits.memory != had.limits.memory) {
    wanted.kubelet.evictionMemory = got.kubelet.evictionMemory;
    wanted.kubelet.autoEviction = got.kubelet.autoEviction;
  }
  if (!had.limits.memory && wanted.limits.memory) {
    wanted.limits.swap = got.limits.swap;
    if (got.reserved.contains("memory")) wanted.reserved["memory"] = got.reserved.at("memory");
  }
  if (had.limits.memory && !wanted.limits.memory) {
    wanted.limits.swap.reset();
    wanted.reserved.erase("memory");
  }
  return wanted;
}

void checkProfilesKept(const Wish& wish, const Specs& before, const Specs& after) {
  for (const auto& [name, spec] : before) {
    require(after.contains(name), "set has deleted profile {}", name);
    const api::ProfileSpec& now = after.at(name);
    require(name.starts_with("set-") || now == spec, "set has changed profile {}, which is not its own", name);
    const api::Total had = api::totalOf(spec.fields);
    const api::Total has = api::totalOf(now.fields);
    require(wish.totals.contains("cpu") || has.cpu == had.cpu, "set has changed the total of {}", name);
    require(wish.totals.contains("memory") || has.memory == had.memory, "set has changed the total of {}", name);
  }
}

}  // namespace

Specs specsOf(const plan::Snapshot<api::Profile>& profiles) {
  Specs specs;
  for (const auto& profile : profiles) {
    if (!profile->meta.deletedAt) specs[profile->meta.name] = profile->spec;
  }
  return specs;
}

void checkSet(const Model& model, const Wish& wish, const Declared& before, const Declared& after) {
  checkProfilesKept(wish, before.specs, after.specs);
  const auto isShared = [&](auto resource) {
    return anyHasTotal(before.specs, resource) || anyHasTotal(after.specs, resource);
  };
  const Sharing sharing{.cpu = isShared(&api::Total::cpu), .memory = isShared(&api::Total::memory)};
  for (const auto& [node, size] : after.sizes) {
    if (!before.sizes.contains(node)) continue;
    const api::Size& had = before.sizes.at(node);
    const api::Size wanted = expectedSize(wish.nodes.contains(node) ? wish : Wish{}, had, size, sharing);
    model.reached.emplace("check: set changes only what it is asked to");
    require(size == wanted, "set {} gives {} {}, where it had {}", wish.words, node, size.text(), had.text());
  }
}

Step Step::between(const Specs& before, const Specs& after) {
  Step step{.before = before, .after = after};
  for (const Specs* specs : {&before, &after}) {
    for (const auto& [name, spec] : *specs) {
      if (specIn(before, name) != specIn(after, name)) step.names.insert(name);
    }
  }
  return step;
}

bool Step::canBeTakenFrom(const Specs& specs) const {
  return std::ranges::all_of(names, [&](const std::string& name) {
    return specIn(specs, name) == specIn(before, name) || specIn(specs, name) == specIn(after, name);
  });
}

Specs Step::takenFrom(Specs specs) const {
  for (const std::string& name : names) {
    specs.erase(name);
    if (after.contains(name)) specs[name] = after.at(name);
  }
  return specs;
}

}  // namespace nodefit::sim
