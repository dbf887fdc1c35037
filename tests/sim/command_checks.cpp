#include "command_checks.h"

#include <algorithm>

namespace nodefit::sim {
namespace {

std::optional<api::ProfileSpec> specIn(const Specs& specs, const std::string& name) {
  return specs.contains(name) ? std::optional(specs.at(name)) : std::nullopt;
}

bool anyHasTotal(const Specs& specs, auto resource) {
  return std::ranges::any_of(specs,
                             [resource](const auto& named) { return (named.second.total.*resource).has_value(); });
}

api::Size wishedFor(const Wish& wish, api::Size size) {
  size.limits = wish.given.limits.orElse(size.limits);
  if (size.limits.memory) size.limits.swap = size.limits.swap.value_or(api::Bytes{});
  for (const auto& [resource, amount] : wish.given.capacity) size.capacity[resource] = amount;
  if (wish.removesMemory) {
    size.limits.memory = size.limits.swap = size.kubelet.evictionMemory = std::nullopt;
    size.reserved.erase("memory");
  }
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
  if (getsMemory && !wanted.kubelet.evictionMemory) wanted.kubelet.evictionMemory = got.kubelet.evictionMemory;
  return wanted;
}

void checkProfilesKept(const Wish& wish, const Specs& before, const Specs& after) {
  for (const auto& [name, spec] : before) {
    require(after.contains(name), "set has deleted profile {}", name);
    const api::ProfileSpec& now = after.at(name);
    require(name.starts_with("set-") || now == spec, "set has changed profile {}, which is not its own", name);
    require(wish.totals.contains("cpu") || now.total.cpu == spec.total.cpu, "set has changed the total of {}", name);
    require(wish.totals.contains("memory") || now.total.memory == spec.total.memory, "set has changed the total of {}",
            name);
  }
}

}  // namespace

Specs specsOf(const Model& model) {
  Specs specs;
  for (const auto& [name, profile] : model.profiles.objects) {
    if (!profile->meta.deletedAt) specs[name] = profile->spec;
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

void checkUndo(const Model& model, const Specs& foundByLast, const std::set<std::string>& writtenByLast,
               const Specs& beforeUndo) {
  const Specs after = specsOf(model);
  std::set<std::string> names = writtenByLast;
  for (const auto& [name, spec] : beforeUndo) names.insert(name);
  for (const std::string& name : names) {
    const Specs& wanted = writtenByLast.contains(name) ? foundByLast : beforeUndo;
    model.reached.emplace("check: undo takes back the last command alone");
    require(specIn(after, name) == specIn(wanted, name), "undo leaves profile {} wrong", name);
  }
}

}  // namespace nodefit::sim
