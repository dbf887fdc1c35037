#include "nodefit/plan/conclusion.h"

#include <gtest/gtest.h>

namespace nodefit::plan {
namespace {

TEST(Conclusion, ASyncedKubeletThatIsNotUpYetIsProbedAgainSoon) {
  const Report arrived{.attempt = Outcome{.result = Arrival{}}};
  const api::KubeletSettings settings{.memory = api::mebibytes(1024)};

  NodeHistory starting{.kubelet = api::KubeletState{.settings = settings}};
  EXPECT_EQ(conclude({}, arrived, starting, {}).lookAgainIn, std::chrono::seconds(5));
  EXPECT_FALSE(starting.kubelet);

  NodeHistory running{.kubelet = api::KubeletState{.settings = settings, .healthy = true}};
  EXPECT_EQ(conclude({}, arrived, running, {}).lookAgainIn, std::chrono::minutes(5));
  EXPECT_TRUE(running.kubelet);
}

}  // namespace
}  // namespace nodefit::plan
