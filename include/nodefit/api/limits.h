#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "nodefit/api/cpuset.h"
#include "nodefit/api/units.h"

namespace nodefit::api {

/// An amount for each thing that a container can be limited in: its limits, what it uses, or what its host has.
/// An absent one is not spoken of, which differs from unlimited.
struct Limits {
  std::optional<MilliCpu> cpu;
  std::optional<Bytes> memory;
  std::optional<Bytes> swap;  ///< On top of memory. As a limit, present whenever memory is.
  std::optional<Processes> pids;
  std::optional<CpuSet> cpus;  ///< Not an amount, and so not in the table: it is chosen, and never compared by size.
  // The agent enforces these two, so an engine never speaks of them and they have no originals.
  std::optional<Bytes> disk;
  std::optional<BitRate> bandwidth;  ///< In each direction.

  [[nodiscard]] bool empty() const { return *this == Limits{}; }
  /// These limits, with the absent ones taken from `others`.
  [[nodiscard]] Limits orElse(const Limits& others) const;
  /// Those of these limits that `others` has too.
  [[nodiscard]] Limits alsoIn(const Limits& others) const;
  /// Those of these limits that `others` lacks.
  [[nodiscard]] Limits notIn(const Limits& others) const;
  /// The smaller of the CPU limit and the number of CPUs. An empty cpuset, as an engine has it, is no limit.
  [[nodiscard]] std::optional<MilliCpu> usableCpu() const;
  /// Such as "cpu 1500m, memory 2Gi".
  [[nodiscard]] std::string text() const;
  bool operator==(const Limits&) const = default;
};

/// One limit. Its type says how it is parsed, printed and compared.
template <class T>
struct Limit {
  using Type = T;

  std::string_view name;  ///< In profiles, bindings, flags, metrics and `status`, and the name of its controller.
  std::optional<T> Limits::* member;
  T least;                       ///< That a profile may give.
  bool vital;                    ///< Whether too little of it keeps a node from running commands.
  std::string_view whatUses;     ///< For the shrink guard's message. Empty: its use is not guarded.
  std::string_view ifHostLacks;  ///< The fix besides lowering it. A {} stands for the amount.
  std::string_view agentKey;     ///< In the node's settings. Empty for a limit that the engine enforces.

  [[nodiscard]] std::optional<T>& in(Limits& limits) const { return limits.*member; }
  [[nodiscard]] const std::optional<T>& in(const Limits& limits) const { return limits.*member; }
};

// clang-format off
inline constexpr std::tuple kLimits{
  Limit<MilliCpu> {"cpu",    &Limits::cpu,    {10},          true,  "",                      "replace it with capacity.cpu={} to only advertise that"},
  Limit<Bytes>    {"memory", &Limits::memory, mebibytes(64), true,  "the memory in use",     "replace it with capacity.memory={} to only advertise that"},
  Limit<Bytes>    {"swap",   &Limits::swap,   {0},           false, "",                      "add swap there"},
  Limit<Processes>{"pids",   &Limits::pids,   {1},           true,  "the running processes", ""},
  Limit<Bytes>    {"disk",   &Limits::disk,   mebibytes(512), false, "",                     "", "disk_bytes"},
  Limit<BitRate>  {"bandwidth", &Limits::bandwidth, {1'000'000}, false, "",                  "", "bandwidth_bits"},
};
// clang-format on

void forEachLimit(const auto& visit) {
  std::apply([&visit](const auto&... limit) { (visit(limit), ...); }, kLimits);
}

void forEachLimitOfAgent(const auto& visit) {
  forEachLimit([&visit](const auto& limit) {
    if (!limit.agentKey.empty()) visit(limit);
  });
}

/// Those of the `wanted` limits that `actual` does not meet, allowing for the kernel's and systemd's rounding.
Limits unmetLimits(const Limits& wanted, const Limits& actual);
/// Those of the `wanted` amounts that lie above, or below, the `actual` ones by more than rounding.
Limits limitsAbove(const Limits& wanted, const Limits& actual);
Limits limitsBelow(const Limits& wanted, const Limits& actual);

}  // namespace nodefit::api
