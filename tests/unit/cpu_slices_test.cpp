#include "nodefit/plan/fleet/cpu_slices.h"

#include "samples.h"

namespace nodefit::test {
namespace {

/// 96 threads in two NUMA nodes, numbered as Linux does: n and n + 48 share a core.
api::Hardware server() {
  api::Hardware machine{.cpus = cpus("0-95"), .numaNodes = {cpus("0-23,48-71"), cpus("24-47,72-95")}};
  for (int core = 0; core < 48; ++core) machine.cores.emplace_back(std::vector{core, core + 48});
  return machine;
}

/// Allocates, and leaves each request with what it got. Returns how many were refused.
int allocate(std::vector<plan::SliceRequest>& requests, const std::vector<api::CpuSet>& taken = {}) {
  int refused = 0;
  const auto slices = plan::allocateSlices(server(), requests, taken);
  for (std::size_t i = 0; i < slices.size(); ++i) {
    refused += slices[i] ? 0 : 1;
    requests[i].current = slices[i].value_or(requests[i].current);
  }
  return refused;
}

bool areDisjoint(const std::vector<plan::SliceRequest>& requests) {
  api::CpuSet used;
  return std::ranges::all_of(requests, [&used](const plan::SliceRequest& request) {
    return (std::exchange(used, used | request.current) & request.current).empty();
  });
}

}  // namespace

RC_GTEST_PROP(CpuSlices, SixtyNodesGetTheirOwnFromAnyPoolThatIsLargeEnough, ()) {
  const api::CpuSet pool =
      cpus("0-95") - api::CpuSet(*rc::gen::container<std::vector<int>>(36, rc::gen::inRange(0, 96)));
  std::vector<plan::SliceRequest> requests(60, {.pool = pool});
  RC_ASSERT(allocate(requests) == 0);
  RC_ASSERT(areDisjoint(requests));
  for (const auto& request : requests) RC_ASSERT(request.current.size() == 1U && pool.includes(request.current));
}

RC_GTEST_PROP(CpuSlices, NoSliceMovesOrOverlapsWhileOthersComeGoAndChange, (const std::vector<std::uint8_t>& steps)) {
  std::vector<plan::SliceRequest> requests;
  for (const std::size_t step : steps) {
    const auto at = static_cast<std::ptrdiff_t>(step % (requests.size() + 1));
    if (step % 4 < 2 || at == std::ssize(requests)) {
      requests.insert(requests.begin() + at, {.pool = cpus("4-43"), .count = 1 + (step % 5)});
    } else if (step % 4 == 2) {
      requests.erase(requests.begin() + at);
    } else {
      requests[at].count = 1 + (step % 7);
    }
    const auto before = requests;
    allocate(requests);
    RC_ASSERT(areDisjoint(requests));
    for (std::size_t i = 0; i < before.size(); ++i) {
      RC_ASSERT(before[i].current.size() != before[i].count || before[i].current == requests[i].current);
    }
  }
}

TEST(CpuSlices, SiblingsAndNumaNodesStayTogether) {
  std::vector<plan::SliceRequest> requests(9, {.pool = cpus("0-95"), .count = 10});
  EXPECT_EQ(allocate(requests), 0);
  EXPECT_EQ(requests[0].current.text(), "0-4,48-52");
  EXPECT_EQ(requests[4].current.text(), "24-28,72-76");
}

TEST(CpuSlices, OnlyThoseThatShareTakeUsedCpusAndThenTheLeastShared) {
  std::vector<plan::SliceRequest> requests(3, {.pool = cpus("0-2"), .share = true});
  requests.push_back({.pool = cpus("0-2")});
  EXPECT_EQ(allocate(requests, {cpus("0"), cpus("0")}), 1);
  EXPECT_EQ(requests[0].current.text() + requests[1].current.text() + requests[2].current.text(), "121");
}

TEST(CpuSlices, TwoNodesCanSwapPools) {
  std::vector<plan::SliceRequest> requests{{.pool = cpus("0"), .current = cpus("1")},
                                           {.pool = cpus("1"), .current = cpus("0")}};
  EXPECT_EQ(allocate(requests), 0);
  EXPECT_EQ(requests[0].current.text(), "0");
}

}  // namespace nodefit::test
