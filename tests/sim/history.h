#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace nodefit::sim {

struct HistoryResult {
  std::optional<std::string> violation;
  std::vector<std::string> story;
  std::set<std::string> reached;
};

/// Plays the history that a seed makes: a time of trouble, and then the checks that it all settles and can be undone.
HistoryResult playHistory(std::uint64_t seed);

}  // namespace nodefit::sim
