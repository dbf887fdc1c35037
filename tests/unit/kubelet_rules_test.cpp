#include "nodefit/plan/node/kubelet_rules.h"

#include "nodefit/capacity/kubelet_sync.h"
#include "samples.h"

namespace nodefit::test {
namespace {

/// A node of 4 CPUs and a disk of 100Gi, with the inside of its kubelet's configuration, and its flags.
plan::Observation nodeWith(const std::string& config, std::string_view flags = "") {
  std::vector<std::string> words;
  for (const std::string_view word : split(flags, ' ')) words.emplace_back(word);
  const std::vector files{yaml("{" + config + "}")};
  return {.node = api::Node{.state = {.podCidr = "10.244.1.0/24", .kubeletMinor = 34}},
          .host = {.cpuCount = 4, .cgroupVersion = 1},
          .kubelet = {
              .healthy = true, .disk = api::mebibytes(100 << 10), .config = api::decodeKubeletConfig(files, words)}};
}

struct Conflict {
  const char* config;
  const char* flags;
  const char* refused;
  const char* words;
  const char* accepted;
};

}  // namespace

TEST(KubeletRules, ASettingThatRulesASizeOutIsNamedAsAFieldAndAsAFlag) {
  const std::vector<Conflict> conflicts{
      {"cpuManagerPolicy: static", "--cpu-manager-policy static", "limits: {cpu: 4}", "set reserved.cpu",
       "limits: {cpu: 3}"},
      {"cpuManagerPolicy: static, reservedSystemCPUs: '0'", "--cpu-manager-policy=static --reserved-cpus=0",
       "limits: {cpu: 3}", "remove reservedSystemCPUs", "limits: {memory: 1Gi}"},
      {"cpuManagerPolicy: static, cpuManagerPolicyOptions: {strict-cpu-reservation: 'true'}",
       "--cpu-manager-policy=static --cpu-manager-policy-options=strict-cpu-reservation=true", "limits: {cpu: 500m}",
       "strict-cpu-reservation", "limits: {cpu: 1}"},
      {"memoryManagerPolicy: Static, reservedMemory: [{limits: {memory: 1Gi}}, {limits: {memory: 100Mi}}]",
       "--memory-manager-policy=Static --reserved-memory=0:memory=1Gi,hugepages-1Gi=2Gi;1:memory=100Mi",
       "limits: {memory: 4Gi}, reserved: {memory: 256Mi}", "add up to 1124Mi",
       "limits: {memory: 4Gi}, reserved: {memory: 1Gi}, kubelet: {evictionMemory: 100Mi}"},
      {"enforceNodeAllocatable: [pods, kube-reserved]", "--enforce-node-allocatable=pods,kube-reserved",
       "limits: {memory: 1Gi}", "kube-reserved in enforceNodeAllocatable", "limits: {cpu: 1}"},
      {"localStorageCapacityIsolation: false", "--local-storage-capacity-isolation=false",
       "capacity: {ephemeral-storage: 1Gi}", "localStorageCapacityIsolation", "capacity: {pods: 5}"},
      {"evictionHard: {nodefs.available: 50%}", "--eviction-hard=imagefs.available<1%,nodefs.available<50Gi",
       "capacity: {ephemeral-storage: 51Gi}", "leaves 50Gi", "capacity: {ephemeral-storage: 50Gi}"},
      {"featureGates: {NodeSwap: false}", "--feature-gates=A=true,NodeSwap=false", "kubelet: {swapBehavior: NoSwap}",
       "NodeSwap", "limits: {memory: 1Gi}"},
      {"", "", "capacity: {pods: 65536}", "enough for 65535 pods", "capacity: {pods: 65535}"}};
  for (const auto& [config, flags, refused, words, accepted] : conflicts) {
    for (const plan::Observation& seen : {nodeWith(config), nodeWith("", flags)}) {
      const api::Checked<> checked = plan::checkKubeletConfig(sizeOf(refused), seen);
      ASSERT_TRUE(api::refusedAs(checked, api::Reason::KubeletConflict)) << words;
      EXPECT_THAT(checked.error().message, HasSubstr(words));
      EXPECT_TRUE(plan::checkKubeletConfig(sizeOf(accepted), seen)) << words;
    }
  }
}

TEST(KubeletRules, AFlagReplacesItsFieldsWholeMap) {
  const api::KubeletConfig config =
      nodeWith("evictionSoft: {memory.available: 1Gi}", "--eviction-soft=pid.available<1").kubelet.config;
  EXPECT_EQ(std::pair(config.softMemory.text, config.hardDisk.text), std::pair(std::string(), std::string("10%")));
}

TEST(KubeletRules, ASoftThresholdIsKeptAndGuardedUntilItCrowdsOutPods) {
  const plan::Observation seen = nodeWith("evictionSoft: {memory.available: 1Gi}");
  const api::KubeletSettings roomy = plan::kubeletSettingsFor(sizeOf("limits: {memory: 4Gi}"), seen.kubelet);
  EXPECT_EQ(plan::memoryBoundsOf(roomy, seen.kubelet.config).node, api::mebibytes(3072));
  EXPECT_TRUE(plan::kubeletSettingsFor(sizeOf("limits: {memory: 1Gi}"), seen.kubelet).dropsMemoryThresholds);
  EXPECT_THAT(plan::notesOn(sizeOf("limits: {memory: 1Gi}"), seen),
              testing::ElementsAre(HasSubstr("thresholds are off")));
}

TEST(KubeletRules, PodsBeyondTheNodesAddressesGetANote) {
  EXPECT_THAT(plan::notesOn(sizeOf("capacity: {pods: 300}"), nodeWith("")),
              testing::ElementsAre(HasSubstr("end at 254")));
  EXPECT_THAT(plan::notesOn(sizeOf("capacity: {pods: 254}"), nodeWith("")), testing::IsEmpty());
}

TEST(KubeletRules, ThePodsCgroupMustAgreeWithTheSettings) {
  plan::Observation seen = nodeWith("");
  seen.kubelet.settings =
      plan::kubeletSettingsFor(sizeOf("limits: {cpu: 500m, memory: 1Gi}, reserved: {memory: 24Mi}"), {});
  const auto enforces = [&seen](std::int64_t mebibytes, std::int64_t shares) {
    seen.kubelet.podMemoryLimit = api::mebibytes(mebibytes);
    seen.kubelet.podCpuWeight = shares;
    return plan::checkEnforcement(seen).has_value();
  };
  EXPECT_TRUE(enforces(1000, 512));
  EXPECT_FALSE(enforces(1024, 512));
  EXPECT_FALSE(enforces(1000, 1024));
}

TEST(KubeletProbe, ADropInOutranksTheFile) {
  const api::KubeletReport report{.configFiles = {"reservedSystemCPUs: a", "reservedSystemCPUs: b"}};
  EXPECT_EQ(capacity::stateOf(report).config.reservedCpus, "b");
}

TEST(KubeletProbe, AKubeletArgOfK3sCountsAsAFlagAndIsPassedToTheAgent) {
  const api::KubeletState state = capacity::stateOf(
      {.k3sFiles = {"kubelet-arg: [v=2]", "token: secret\nkubelet-arg: [max-pods=30, node-ip=10.0.0.1]",
                    "kubelet-arg+: cpu-manager-policy=static"}});
  EXPECT_TRUE(state.config.staticCpuManager);
  EXPECT_THAT(plan::kubeletSettingsFor(sizeOf("capacity: {pods: 9}"), state).configuredFlags,
              testing::ElementsAre("--max-pods=30"));
}

}  // namespace nodefit::test
