#include "nodefit/api/limits.h"

#include <algorithm>

#include "nodefit/document/text.h"

namespace nodefit::api {
namespace {

/// Builds amounts by calling `choose` on each pair of them.
Limits zipAmounts(const Limits& left, const Limits& right, const auto& choose) {
  Limits chosen;
  forEachLimit([&](const auto& limit) { limit.in(chosen) = choose(limit.in(left), limit.in(right)); });
  return chosen;
}

Limits zip(const Limits& left, const Limits& right, const auto& choose) {
  Limits chosen = zipAmounts(left, right, choose);
  chosen.cpus = choose(left.cpus, right.cpus);
  return chosen;
}

/// systemd rounds a quota up to a whole percent of a CPU, and a quota in microseconds can lose a fraction.
bool meets(MilliCpu actual, MilliCpu wanted) {
  if (actual.isUnlimited() || wanted.isUnlimited()) return actual == wanted;
  return actual.value >= wanted.value - 1 && actual.value <= (wanted.value + 9) / 10 * 10;
}

/// The kernel rounds down to whole pages, which can be 64 KiB, and cgroup v1 rounds memory and swap as one sum.
bool meets(Bytes actual, Bytes wanted) { return std::abs(actual.value - wanted.value) < (64 << 10); }

bool meets(const auto& actual, const auto& wanted) { return actual == wanted; }

bool differs(const auto& wanted, const auto& actual) { return wanted && actual && !meets(*actual, *wanted); }

}  // namespace

Limits Limits::orElse(const Limits& others) const {
  return zip(*this, others, [](const auto& mine, const auto& theirs) { return mine ? mine : theirs; });
}

Limits Limits::alsoIn(const Limits& others) const {
  return zip(*this, others, [](const auto& mine, const auto& theirs) { return theirs ? mine : std::nullopt; });
}

Limits Limits::notIn(const Limits& others) const {
  return zip(*this, others, [](const auto& mine, const auto& theirs) { return theirs ? std::nullopt : mine; });
}

std::optional<MilliCpu> Limits::usableCpu() const {
  if (!cpus || cpus->empty()) return cpu;
  return std::min(wholeCpus(cpus->size()), cpu.value_or(MilliCpu::unlimited()));
}

std::string Limits::text() const {
  Limits shown = *this;
  const bool swapGoesWithoutSaying = swap == Bytes{} || memory == Bytes::unlimited();
  if (swapGoesWithoutSaying) shown.swap.reset();
  std::vector<std::string> parts;
  forEachLimit([&](const auto& limit) {
    if (const auto& amount = limit.in(shown)) parts.push_back(fmt::format("{} {}", limit.name, roughly(*amount)));
  });
  if (cpus && !cpus->empty()) parts.insert(parts.begin() + (cpu ? 1 : 0), "pinned to " + cpus->text());
  return join(parts, ", ");
}

Limits unmetLimits(const Limits& wanted, const Limits& actual) {
  Limits unmet =
      zip(wanted, actual, [](const auto& want, const auto& have) { return differs(want, have) ? want : std::nullopt; });
  // The engines take memory and swap only as a pair.
  if (unmet.memory || unmet.swap) {
    unmet.memory = wanted.memory;
    unmet.swap = wanted.swap;
  }
  return unmet;
}

Limits limitsAbove(const Limits& wanted, const Limits& actual) {
  return zipAmounts(wanted, actual, [](const auto& want, const auto& have) {
    return differs(want, have) && want > have ? want : std::nullopt;
  });
}

Limits limitsBelow(const Limits& wanted, const Limits& actual) {
  return zipAmounts(wanted, actual, [](const auto& want, const auto& have) {
    return differs(want, have) && want < have ? want : std::nullopt;
  });
}

}  // namespace nodefit::api
