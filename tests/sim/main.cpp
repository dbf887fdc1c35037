#include <algorithm>
#include <cstdio>
#include <map>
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

/// Every reason, action, fault and check, none of them met yet. Histories that never met one would check little.
std::map<std::string, std::int64_t> thingsToReach() {
  std::map<std::string, std::int64_t> things;
  const auto add = [&things](std::string_view kind, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) things[fmt::format("{}: {}", kind, name)] = 0;
  };
  for (int reason = 0; reason <= std::to_underlying(api::Reason::Waiting); ++reason) {
    add("reason", {api::nameOf(static_cast<api::Reason>(reason))});
  }
  add("action", {"abandon a trial", "create an object", "delete an object", "force a shrink", "label a Node",
                 "leave a Node marked", "record a trial", "remove the taint", "resize", "resize a kubelet live",
                 "restart a kubelet", "restart a node", "restart a node as it was", "update an object", "write a Node",
                 "write the record"});
  add("action", {"copy images", "cordon a Node", "create a worker", "delete a Node", "evict a pod", "join a worker",
                 "make a token", "remove a worker", "revoke a token", "start a worker"});
  add("check", {"a ready pool has its workers", "a removal loses nothing", "a worker is born at its size",
                "room is made before a worker"});
  add("fault", {"a command is killed", "a write is ignored", "reconciles overlap", "the process dies"});
  add("check", {"a disk is allowed and has room", "a node has its size", "a refused node has its previous size",
                "a restart is needed and allowed", "an interrupted command is finished",
                "redo takes back the last undo", "a safe shrink leaves room", "a tick of restored is true",
                "a tick of status is true", "a trial is recorded first", "no more is advertised than there is",
                "originals are stored first", "plan predicts apply", "pods fit at rest",
                "set changes only what it is asked to", "slices are disjoint", "undo takes back the last command alone",
                "the end is that of a fresh apply", "what plan does not name is left alone"});
  return things;
}

int simulate(std::int64_t count, std::int64_t firstSeed) {
  std::mutex mutex;
  std::vector<Failure> failures;
  std::map<std::string, std::int64_t> reached = thingsToReach();
  controller::forEachInParallel(count, static_cast<int>(std::thread::hardware_concurrency()), [&](std::size_t i) {
    Failure played{firstSeed + i, playHistory(firstSeed + i)};
    const std::scoped_lock lock(mutex);
    for (const std::string& thing : played.result.reached) ++reached[thing];
    if (count == 1) print(played, SIZE_MAX);
    if (!played.result.violation) return;
    // A long run says so at once.
    if (count > 1 && failures.size() < 20) fmt::print(stderr, "Seed {}: {}\n", played.seed, *played.result.violation);
    failures.push_back(std::move(played));
  });
  // The shortest history is the easiest to read.
  std::ranges::sort(failures, {}, [](const Failure& failure) { return failure.result.story.size(); });
  if (!failures.empty() && count > 1) print(failures.front(), 40);
  std::vector<std::string> missing;
  for (const auto& [thing, histories] : reached) {
    if (count >= 100'000) fmt::print("{:>9} {}\n", histories, thing);
    if (count >= 2000 && histories == 0) missing.push_back(thing);
  }
  fmt::print("simulation: {} passed, {} failed\n", count - std::ssize(failures), failures.size());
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
