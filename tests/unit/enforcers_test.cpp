#include "agent_rig.h"

namespace nodefit::test {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;

const api::KubeletSettings kLinked{.limits = {.bandwidth = api::BitRate{50'000'000}}};

/// Each enforcer by itself, and all of them together.
const std::map<std::string, api::KubeletSettings> kOfEachEnforcer{
    {"kubelet", kSmall},
    {"pids", {.pids = api::Processes{500}, .liftsTaskLimit = true}},
    {"podView", kViewed},
    {"link", kLinked},
    {"disk", withDisk(2048)},
    {"all",
     {.memory = api::mebibytes(1024),
      .pids = api::Processes{500},
      .limits = {.disk = api::mebibytes(2048), .bandwidth = api::BitRate{10'000'000}},
      .podView = true}}};

void expectAsFound(AgentRig& rig) {
  EXPECT_THAT(rig.node.filesOfNodefit(), IsEmpty());
  EXPECT_EQ(rig.node.network.devices, FakeNetwork().devices);
  EXPECT_EQ(rig.node.read(FakeNode::kRunc), "runc");
  EXPECT_THAT(rig.node.kubeletCommand, ElementsAre("/usr/bin/kubelet", "--max-pods=50"));
  EXPECT_THAT(rig.node.images.byName.at("loaded").labels, IsEmpty());
}

class EachEnforcer : public testing::TestWithParam<std::string> {
 protected:
  const api::KubeletSettings& settings_ = kOfEachEnforcer.at(GetParam());
};

INSTANTIATE_TEST_SUITE_P(, EachEnforcer, testing::Values("kubelet", "pids", "podView", "link", "disk", "all"),
                         [](const auto& named) { return named.param; });

TEST_P(EachEnforcer, CanBeRemovedAfterAFaultAtAnyStepOfItsApply) {
  sweepFaults([](AgentRig& /*rig*/) {}, [this](AgentRig& rig) { rig.change(settings_); },
              [](AgentRig& rig) {
                EXPECT_TRUE(rig.runcWorks());
                EXPECT_EQ(rig.change({}).outcome, ChangeOutcome::Changed);
                expectAsFound(rig);
              });
}

TEST_P(EachEnforcer, CanBeAppliedAfterAFaultAtAnyStepOfItsApply) {
  sweepFaults([](AgentRig& /*rig*/) {}, [this](AgentRig& rig) { rig.change(settings_); },
              [this](AgentRig& rig) { EXPECT_THAT(rig.change(settings_).kubelet.state.drifted, IsEmpty()); });
}

TEST_P(EachEnforcer, CanBeRemovedAfterAFaultAtAnyStepOfItsRemoval) {
  sweepFaults([this](AgentRig& rig) { rig.change(settings_); }, [](AgentRig& rig) { rig.change({}); },
              [](AgentRig& rig) {
                EXPECT_TRUE(rig.runcWorks());
                EXPECT_EQ(rig.change({}).outcome, ChangeOutcome::Changed);
                expectAsFound(rig);
              });
}

TEST(Link, ARemovalThatFailsSaysSo) {
  const auto remove = [](AgentRig& rig) {
    const bool isDone = rig.change({}).outcome == ChangeOutcome::Changed;
    EXPECT_TRUE(!isDone || rig.node.network.devices == FakeNetwork().devices);
  };
  sweepFaults([](AgentRig& rig) { rig.change(kLinked); }, remove, [](AgentRig& /*rig*/) {});
}

TEST_F(Agent, AnEnforcerThatFailsStopsNoOtherAndIsNamedWithItsError) {
  node.network.hasIfb = false;
  const api::KubeletState state = change(kOfEachEnforcer.at("all")).kubelet.state;
  EXPECT_THAT(state.drifted, ElementsAre(testing::Pair("link", HasSubstr("Unknown device type"))));
  EXPECT_EQ(node.network.devices, FakeNetwork().devices);
}

TEST_F(Agent, AKernelWithNoIfbIsFoundBeforeAnythingChanges) {
  EXPECT_EQ(preflight(kLinked.limits).obstacle, "");
  EXPECT_EQ(node.network.devices, FakeNetwork().devices);
  node.network.hasIfb = false;
  EXPECT_THAT(preflight(kLinked.limits).obstacle, HasSubstr("needs a kernel with ifb"));
  EXPECT_THAT(node.filesOfNodefit(), IsEmpty());
}

TEST_F(Agent, TheLinkIsHeldInBothDirectionsAndAQueueThatHasGoneIsDrift) {
  EXPECT_EQ(change(kLinked, false).kubelet.state.enforced, kLinked.limits);
  for (const auto& [name, device] : node.network.devices) EXPECT_EQ(device.bytesASecond, 6'250'000) << name;
  node.network.devices.at("nodefit-in").bytesASecond.reset();
  EXPECT_THAT(probe().drifted, ElementsAre(Key("link")));
}

TEST_F(Agent, TheApiServersOwnPortJumpsTheQueue) {
  node.put("/etc/kubernetes/kubelet.conf", "clusters:\n- cluster:\n    server: https://control-plane.internal:8443\n");
  change(kLinked, false);
  EXPECT_THAT(node.network.devices.at("eth0").favouredPorts, ElementsAre("8443"));
}

TEST_F(Agent, ARuntimeThatAnImportNamesIsSeen) {
  node.put("/etc/containerd/config.toml", "version = 2\nimports = [\n  'conf.d/*.toml',\n]\n# BinaryName = 'other'\n");
  EXPECT_EQ(probe().runcObstacle, "");
  node.put("/etc/containerd/conf.d/crun.toml",
           "imports = ['../config.toml']\n[plugins.'io.containerd.grpc.v1.cri'.containerd]\n"
           "runtimes.runc.options = {BinaryName = '/bin/crun'}\n");
  EXPECT_EQ(probe().runcObstacle, "its containerd starts containers with /bin/crun");
  node.put("/etc/containerd/config.toml", "version = 2\n[broken");
  EXPECT_EQ(probe().runcObstacle, "/etc/containerd/config.toml:2 is not TOML");
}

TEST_F(Agent, AContainerThatIsResizedToHaveACpuLimitGetsItBeforeItsPod) {
  const std::string quota = "/sys/fs/cgroup/cpu/kubepods/burstable/pod1/abc/cpu.cfs_quota_us";
  node.removeAll("/sys/fs/cgroup").value();
  for (const std::string& file : api::Words{quota, "/sys/fs/cgroup/cpu/kubepods/cpu.cfs_quota_us"}) {
    node.put(file, "-1\n");
  }
  node.put("/run/containerd/io.containerd.runtime.v2.task/k8s.io/abc/config.json", burstable(0).dump());
  change(kViewed);
  agent::runAsShim(node.system(), FakeNode::kRunc, {"runc", "start", "abc"});
  EXPECT_EQ(node.readWord(quota), "50000");
  allocate({{"limits", {{"cpu", "200m"}}}});
  agent::refreshOnce(node.system(), launcher).value();
  EXPECT_EQ(node.readWord(quota), "20000");
  change({});
  EXPECT_EQ(node.readWord(quota), "20000");
}

}  // namespace nodefit::test
