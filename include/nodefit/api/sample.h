#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "nodefit/api/limits.h"

namespace nodefit::api {

/// A process that the kernel has killed for lack of memory.
struct OomKill {
  enum class Cause : std::uint8_t { NodeSize, PodLimit, HostMemory, Unknown };

  std::chrono::seconds ago{};
  std::string process;
  std::string podUid;  ///< Empty for one of the node's own.
  Cause cause = Cause::Unknown;

  bool operator==(const OomKill&) const = default;
};

/// What a node's CPU limit has cost it since it started.
struct Throttling {
  std::int64_t periods = 0;  ///< Of the scheduler's, in which the node wanted to run.
  std::int64_t throttledPeriods = 0;
  double seconds = 0;

  [[nodiscard]] double share() const {
    return periods == 0 ? 0 : static_cast<double>(throttledPeriods) / static_cast<double>(periods);
  }
};

/// What a node uses, as seen from inside it.
struct Sample {
  Limits used;    ///< Rates are over a moment.
  Limits limits;  ///< Those that the agent enforces.
  Throttling throttling;
  /// By resource, the share of the last ten seconds in which some process waited for it. Empty with no PSI.
  std::map<std::string, double> stalls;
  std::vector<OomKill> kills;  ///< Since the node started, as far back as the kernel's log goes.
};

}  // namespace nodefit::api
