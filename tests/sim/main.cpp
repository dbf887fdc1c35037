#include <algorithm>
#include <cstdio>
#include <mutex>
#include <span>

#include "history.h"
#include "nodefit/api/reason.h"
#include "nodefit/document/text.h"
#include "reconcile/parallel.h"

namespace nodefit::sim {
namespace {

struct Failure {
  std::uint64_t seed = 0;
  HistoryResult result;
};

void print(const Failure& failure, std::size_t mostLines) {
  const std::span<const std::string> story = failure.result.story;
  if (story.size() > mostLines) fmt::print("({} earlier lines)\n", story.size() - mostLines);
  for (const std::string& line : story.last(std::min(story.size(), mostLines))) fmt::print("{}\n", line);
  fmt::print("Seed {0}: {1}\nAll of it: simulate 1 {0}\n", failure.seed,
             failure.result.violation.value_or("no violation"));
}

/// Histories that never get as far as these would check little.
std::vector<std::string> casesNotReached(const std::map<std::string, std::int64_t>& reached) {
  std::vector<std::string> missing;
  for (const auto& [words, count] : reached) {
    if (count == 0) missing.push_back(words);
  }
  return missing;
}

int simulate(std::int64_t count, std::int64_t firstSeed) {
  std::mutex mutex;
  std::vector<Failure> failures;
  std::map<std::string, std::int64_t> reached;
  for (const char* words :
       {": Sized", ": ShrinkBlocked", ": NodeStarved", ": TooSmall", ": KubeletSyncFailed", ": CPUPoolExhausted",
        "could not be put back", "is left marked", "for its turn", "operator dies"}) {
    reached[words] = 0;
  }
  controller::forEachInParallel(count, static_cast<int>(std::thread::hardware_concurrency()), [&](std::size_t i) {
    Failure played{firstSeed + i, playHistory(firstSeed + i)};
    const std::string story = join(played.result.story, "\n");
    const std::scoped_lock lock(mutex);
    for (auto& [words, histories] : reached) histories += story.contains(words) ? 1 : 0;
    if (count == 1) print(played, SIZE_MAX);
    if (played.result.violation) failures.push_back(std::move(played));
  });
  // The shortest history is the easiest to read.
  std::ranges::sort(failures, {}, [](const Failure& failure) { return failure.result.story.size(); });
  for (const Failure& failure : std::span(failures).first(std::min<std::size_t>(failures.size(), 20))) {
    fmt::print("Seed {}: {}\n", failure.seed, failure.result.violation.value_or(""));
  }
  if (!failures.empty() && count > 1) print(failures.front(), 40);
  fmt::print("simulation: {} passed, {} failed\n", count - std::ssize(failures), failures.size());
  const std::vector<std::string> missing = count >= 1000 ? casesNotReached(reached) : std::vector<std::string>();
  if (!missing.empty()) fmt::print("No history reached: {}\n", join(missing, "; "));
  return failures.empty() && missing.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace nodefit::sim

int main(int argc, char** argv) {
  const auto count = argc > 1 ? nodefit::toInteger(argv[1]) : std::nullopt;
  const auto firstSeed = argc > 2 ? nodefit::toInteger(argv[2]) : 1;
  if (count > 0 && firstSeed >= 0) return nodefit::sim::simulate(count.value_or(0), firstSeed.value_or(0));
  std::fputs("usage: simulate HISTORIES [FIRST_SEED]\n", stderr);
  return 2;
}
