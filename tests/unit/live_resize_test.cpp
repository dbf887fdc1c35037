#include "nodefit/plan/node/live_resize.h"

#include "nodefit/plan/node/kubelet_rules.h"
#include "samples.h"

namespace nodefit::test {
namespace {

constexpr const char* kStartedWith = "limits: {cpu: 1, memory: 1Gi}";

plan::Observation runningWith(const std::string& spec, api::Restart restart = api::Restart::Alone) {
  const api::KubeletSettings settings = plan::kubeletSettingsFor(sizeOf(spec), {});
  return {.policy = true, .kubelet = {.restart = restart, .settings = settings, .started = settings}};
}

std::string awaiting(const std::string& spec, const plan::Observation& seen) {
  const api::Size size = sizeOf(spec);
  return join(plan::fieldsAwaitingRestart(plan::kubeletSettingsFor(size, seen.kubelet), size.limits, seen), " ");
}

}  // namespace

TEST(LiveResize, WithThePolicyOnlyWhatTheKubeletReadsOnceNeedsARestart) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"limits: {cpu: 2, memory: 3Gi, bandwidth: 50M}, reserved: {cpu: 1, memory: 1Gi}, capacity: {a.io/gpu: 1}", ""},
      {"limits: {cpu: 1, memory: 1Gi}, podView: Node", ""},
      {"limits: {cpu: 100m, memory: 1Gi}", ""},
      {"limits: {cpu: 1, memory: 1Gi}, reserved: {cpu: 950m}", ""},
      {"limits: {cpu: 10m, memory: 1Gi}", "limits.cpu"},
      {"limits: {memory: 1Gi}", "limits.cpu"},
      {"limits: {cpu: 1}", "limits.memory"},
      {"limits: {cpu: 1, memory: 1Gi, pids: 4096}", "limits.pids"},
      {"limits: {cpu: 2, memory: 1Gi, swap: 1Gi}", "limits.swap"},
      {"limits: {cpu: 1, memory: 2Gi}, kubelet: {evictionMemory: 100Mi}", "kubelet.evictionMemory"},
      {"limits: {cpu: 1, memory: 1Gi}, capacity: {pods: 9, ephemeral-storage: 1Gi}",
       "capacity.ephemeral-storage capacity.pods"}};
  for (const auto& [spec, fields] : cases) EXPECT_EQ(awaiting(spec, runningWith(kStartedWith)), fields) << spec;
}

TEST(LiveResize, WithoutThePolicyAndAtTheFirstSyncEveryChangeDoes) {
  plan::Observation seen = runningWith(kStartedWith);
  seen.policy = false;
  EXPECT_EQ(awaiting("limits: {cpu: 2, memory: 2Gi}", seen), "limits.cpu limits.memory");
  EXPECT_EQ(awaiting("limits: {cpu: 2}", runningWith("limits: {bandwidth: 50M}")), "limits.cpu");
  EXPECT_EQ(awaiting("limits: {pids: 900}", runningWith("limits: {pids: 4096}")), "");
  EXPECT_EQ(awaiting(kStartedWith, runningWith("limits: {}", api::Restart::WithNode)), "");
}

TEST(LiveResize, ATinyCpuIsNotTriedWhereThatWouldRestartTheWholeNode) {
  EXPECT_EQ(awaiting("limits: {cpu: 10m, memory: 1Gi}", runningWith(kStartedWith, api::Restart::WithNode)), "");
}

TEST(LiveResize, AManagerThatSharesOutWhatItSawAtItsStartNeedsOne) {
  const char* larger = "limits: {cpu: 2, memory: 2Gi, swap: 1Gi}";
  plan::Observation seen = runningWith("limits: {cpu: 1, memory: 1Gi, swap: 1Gi}");
  EXPECT_EQ(awaiting(larger, seen), "");
  seen.kubelet.config.staticCpuManager = true;
  EXPECT_EQ(awaiting(larger, seen), "limits.cpu");
  seen.kubelet.config = {.limitedSwap = true};
  EXPECT_EQ(awaiting(larger, seen), "limits.memory");
}

TEST(LiveResize, ANodeIsRestartedOnlyByLeaveOfItsProfileOrOfTheOneThatIsBeingUndone) {
  const std::string allowed = "limits: {cpu: 1}, kubelet: {sync: AllowNodeRestart}";
  const api::KubeletState unasked = runningWith(kStartedWith, api::Restart::WithNode).kubelet;
  const api::KubeletState asked = runningWith(allowed, api::Restart::WithNode).kubelet;
  EXPECT_FALSE(plan::mayRestart(unasked.settings, asked));
  EXPECT_TRUE(plan::mayRestart(asked.settings, unasked));
  EXPECT_FALSE(plan::mayRestart({}, unasked));
  EXPECT_TRUE(plan::mayRestart({}, asked));
  EXPECT_FALSE(plan::mayRestart(asked.settings, runningWith(allowed, api::Restart::Never).kubelet));
}

}  // namespace nodefit::test
