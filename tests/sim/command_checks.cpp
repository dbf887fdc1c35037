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
  for (const auto& [node, size] : after.sizes) {
    if (!before.sizes.contains(node)) continue;
    const bool isMeant = wish.nodes.contains(node);
    const api::Limits given = isMeant ? wish.given.limits : api::Limits{};
    api::Size wanted = isMeant ? wishedFor(wish, before.sizes.at(node)) : before.sizes.at(node);
    const bool getsMemory = given.memory || (isMeant && wish.totals.contains("memory"));
    // Shares follow what the others take, and a pinned node gets whichever CPUs are free.
    if ((isShared(&api::Total::cpu) || (isMeant && wish.givesCpuTotal)) && !given.cpu)
      wanted.limits.cpu = size.limits.cpu;
    if ((isShared(&api::Total::memory) || getsMemory) && !given.memory) {
      wanted.limits.memory = size.limits.memory;
      wanted.limits.swap = size.limits.memory ? wanted.limits.swap.value_or(api::Bytes{}) : size.limits.swap;
    }
    if (wanted.limits.cpus && size.limits.cpus) wanted.limits.cpus = size.limits.cpus;
    if (getsMemory && !wanted.kubelet.evictionMemory) wanted.kubelet.evictionMemory = size.kubelet.evictionMemory;
    model.reached.emplace("check: set changes only what it is asked to");
    require(size == wanted, "set {} gives {} {}, where it had {}", wish.words, node, size.text(),
            before.sizes.at(node).text());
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
