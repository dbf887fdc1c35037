#include "nodefit/api/size.h"

#include <algorithm>

#include "nodefit/document/text.h"

namespace nodefit::api {
namespace {

/// Builds limits by calling `choose` on each pair of fields.
Limits zip(const Limits& left, const Limits& right, auto choose) {
  return {choose(left.cpu, right.cpu), choose(left.memory, right.memory), choose(left.swap, right.swap),
          choose(left.pids, right.pids), choose(left.cpus, right.cpus)};
}

/// systemd rounds a quota up to a whole percent of a CPU, and a quota in microseconds can lose a fraction.
bool meets(MilliCpu actual, MilliCpu wanted) {
  if (actual.isUnlimited() || wanted.isUnlimited()) return actual == wanted;
  return actual.value >= wanted.value - 1 && actual.value <= (wanted.value + 9) / 10 * 10;
}

/// The kernel rounds down to whole pages, which can be 64 KiB, and cgroup v1 rounds memory and swap as one sum.
bool meets(Bytes actual, Bytes wanted) { return std::abs(actual.value - wanted.value) < (64 << 10); }

bool meets(const auto& actual, const auto& wanted) { return actual == wanted; }

}  // namespace

Limits Limits::orElse(const Limits& others) const {
  return zip(*this, others, [](const auto& mine, const auto& theirs) { return mine ? mine : theirs; });
}

Limits Limits::alsoIn(const Limits& others) const {
  return zip(*this, others, [](const auto& mine, const auto& theirs) { return theirs ? mine : std::nullopt; });
}

std::optional<MilliCpu> Limits::usableCpu() const {
  if (!cpus) return cpu;
  return std::min(wholeCpus(cpus->size()), cpu.value_or(MilliCpu::unlimited()));
}

std::string Limits::text() const {
  std::vector<std::string> parts;
  if (cpu) parts.push_back("cpu " + cpu->text());
  if (cpus) parts.push_back("pinned to " + cpus->text());
  if (memory) parts.push_back("memory " + memory->text());
  if (swap && swap->value != 0 && !(memory && memory->isUnlimited())) parts.push_back("swap " + swap->text());
  if (pids) parts.push_back("pids " + (pids->isUnlimited() ? pids->text() : std::to_string(pids->value)));
  return join(parts, ", ");
}

Limits unmetLimits(const Limits& wanted, const Limits& actual) {
  Limits unmet = zip(wanted, actual, [](const auto& want, const auto& have) {
    return want && have && !meets(*have, *want) ? want : std::nullopt;
  });
  // The engines take memory and swap only as a pair.
  if (unmet.memory || unmet.swap) {
    unmet.memory = wanted.memory;
    unmet.swap = wanted.swap;
  }
  return unmet;
}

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
  return parts.empty() ? "no limits" : join(parts, ", ");
}

}  // namespace nodefit::api
