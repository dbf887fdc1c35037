#include <filesystem>

#include "agent_rig.h"

namespace nodefit::test {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

class AgentOnK3d : public Agent {
 protected:
  AgentOnK3d() {
    launcher = api::Launcher::K3s;
    node.put("/bin/k3s", "k3s");
    node.put("/bin/runc", "runc");
    node.put("/proc/net/tcp", "0: 00000000:280A 00000000:0000 0A");
    node.put("/var/lib/rancher/k3s/agent/etc/kubelet.conf.d/00-k3s-defaults.conf", "");
    node.putCommand(1, {"/sbin/init", "/bin/k3d-entrypoint.sh", "agent", "--kubelet-arg=max-pods=50"});
  }
  void boot() { agent::runAsShim(node.system(), "/bin/k3d-entrypoint-nodefit.sh", {"hook"}); }
};

TEST_F(Agent, TheKubeletStartsAtItsSizeAndTheNodeStillSeesTheHost) {
  const api::KubeletState state = change(kSmall).kubelet.state;
  EXPECT_EQ(std::tuple(state.started, !state.drifted.empty(), state.outdated, state.healthy),
            std::tuple(kSmall, false, false, true));
  EXPECT_EQ(kubeletsMemory(), kSmall.memory);
  EXPECT_EQ(node.read("/proc/meminfo"), FakeNode::kHostMeminfo);
  EXPECT_THAT(node.kubeletCommand,
              ElementsAre("/usr/bin/kubelet", "--max-pods=50", "--max-pods=20", "--config-dir=/run/nodefit/conf.d"));
  EXPECT_EQ(Json::parse(node.read("/run/nodefit/conf.d/90-nodefit.conf"))["systemReserved"]["cpu"], "2500m");
}

TEST_F(Agent, ALiveResizeReachesTheKubeletsMeminfoAndThePodsCgroup) {
  change(kSmall);
  const api::KubeletState state =
      change({.allocatableCpu = api::MilliCpu{1000}, .memory = api::mebibytes(2048)}, false).kubelet.state;
  EXPECT_EQ(std::tuple(node.kubeletStarts, kubeletsMemory()), std::tuple(2, api::mebibytes(2048)));
  EXPECT_EQ(std::tuple(state.podMemoryLimit, state.podCpuWeight), std::tuple(api::mebibytes(2048), 39));
}

TEST_F(Agent, AKubeletThatIsStillStartingIsNotCalledBroken) {
  const std::string sockets = node.read("/proc/net/unix");
  node.put("/proc/net/unix", "");
  EXPECT_FALSE(probe().healthy);
  node.whileSleeping = [&] { node.put("/proc/net/unix", sockets); };
  EXPECT_TRUE(probe().healthy);
}

TEST_F(Agent, APingWaitsBrieflyForANewKubeletToReadItsPods) {
  const std::string volume = "/var/lib/kubelet/pods/uid/volumes/kubernetes.io~projected/token";
  node.put(volume + "/token", "");
  node.putFromOutside(volume + "/..data", "from the kubelet before");
  int naps = 0;
  node.whileSleeping = [&] {
    const auto soon = std::filesystem::file_time_type::clock::now() + std::chrono::minutes(1);
    if (++naps == 3) std::filesystem::last_write_time(node.pathOf(volume + "/..data"), soon);
  };
  EXPECT_EQ(ask(api::PingKubelet{launcher}).hasReadPods, true);
  EXPECT_EQ(naps, 3);

  node.putFromOutside(volume + "/..data", "from the kubelet before");
  EXPECT_EQ(ask(api::PingKubelet{launcher}).hasReadPods, false);
  node.sleep(std::chrono::minutes(1));
  naps = 10;
  EXPECT_EQ(ask(api::PingKubelet{launcher}).hasReadPods, false);
  EXPECT_EQ(naps, 10) << "a kubelet that is no longer new is not waited for";
}

TEST_F(Agent, AnUnknownSettingChangesNothing) {
  EXPECT_EQ(api::KubeletSettings::parse(kSmall.text() + "home=/\nscript=x\n\n=\n"), kSmall);
}

TEST_F(Agent, AKubeletThatStartedWithoutOurDropInIsSeenToHaveNoSize) {
  change(kSmall);
  node.remove(api::kDropInPath).value();
  node.run({"systemctl", "daemon-reload"}).value();
  node.startKubelet();
  const api::KubeletState state = probe();
  EXPECT_EQ(std::tuple(state.started.empty(), !state.drifted.empty(), state.outdated), std::tuple(true, true, true));
}

TEST_F(Agent, ANewAgentTakesOverWithNoRestart) {
  change(kViewed);
  node.put("/proc/self/exe", "a later nodefit agent");
  EXPECT_TRUE(probe().outdated);
  const api::KubeletState state = change(kViewed, false).kubelet.state;
  EXPECT_EQ(std::tuple(state.outdated, !state.drifted.empty(), node.kubeletStarts), std::tuple(false, false, 2));
  EXPECT_EQ(node.read(FakeNode::kRunc), "a later nodefit agent");
}

TEST_F(Agent, AKubeletThatKeepsDyingGetsItsPreviousSettings) {
  change(kViewed);
  node.kubeletDies = [this] { return node.read(api::kSettingsPath) == kSmall.text(); };
  const api::ChangeReport report = change(kSmall);
  EXPECT_EQ(std::tuple(report.outcome, report.cause), std::tuple(ChangeOutcome::KubeletBroke, "its last error"));
  const api::KubeletState state = probe();
  EXPECT_EQ(std::tuple(state.started, state.interrupted, !state.drifted.empty()), std::tuple(kViewed, false, false));
}

TEST_F(Agent, TheKubeletStartsAsItWasWhereTheAgentCannotMount) {
  node.refusesMounts = true;
  const api::ChangeReport report = change(kSmall);
  EXPECT_THAT(report.cause, HasSubstr("Operation not permitted"));
  EXPECT_THAT(node.kubeletCommand, ElementsAre("/usr/bin/kubelet", "--max-pods=50"));
  EXPECT_THAT(node.filesOfNodefit(), IsEmpty());
}

TEST_F(Agent, TheKubeletIsHeldUntilAContainerHasStartedAndOnlyThenEnded) {
  node.put("/proc/50/comm", "runc:[2:INIT]\n");
  const WallTime started = node.now() + std::chrono::seconds(3);
  node.whileSleeping = [&] {
    if (node.now() > started) node.put("/proc/50/comm", "sleep\n");
  };
  change(kSmall);
  EXPECT_THAT(node.signalsToKubelet, ElementsAre(testing::Pair(agent::Signal::Stop, testing::Lt(started)),
                                                 testing::Pair(agent::Signal::Kill, testing::Gt(started))));
}

TEST_F(Agent, TheSecondReleasesScriptsGiveWay) {
  sizeAsSecondRelease();
  EXPECT_EQ(std::pair(probe().outdated, probe().interrupted), std::pair(true, false));
  change(kViewed, false);
  EXPECT_THAT(node.list("/etc/nodefit"), ElementsAre(api::kInstalledAgentPath, api::kSettingsPath));
  EXPECT_EQ(std::pair(node.read(FakeNode::kRunc), runcWorks()), std::pair(std::string(FakeNode::kAgentBytes), true));
}

TEST(AgentMigration, LeavesAWorkingNodeAfterAFaultAtAnyStep) {
  for (const api::KubeletSettings& settings : {kViewed, api::KubeletSettings{}}) {
    sweepFaults(
        &AgentRig::sizeAsSecondRelease, [&settings](AgentRig& rig) { rig.change(settings); },
        [](AgentRig& rig) {
          EXPECT_TRUE(rig.runcWorks());
          EXPECT_EQ(rig.change({}).outcome, ChangeOutcome::Changed);
          EXPECT_THAT(rig.node.filesOfNodefit(), IsEmpty());
        });
  }
}

TEST_F(Agent, ATemporaryAgentStaysOnlyInANodeThatIsSized) {
  const std::string temporary = std::string(kInstalled) + ".visit-7";
  node.put(temporary, "agent");
  ask(api::ProbeKubelet{launcher}, temporary);
  EXPECT_THAT(node.filesOfNodefit(), IsEmpty());
  for (const char* file : {temporary.c_str(), api::kRecordPath, "/var/lib/nodefit-agent-0"}) node.put(file, "text");
  ask(api::DescribeMachine{}, temporary);
  EXPECT_THAT(node.filesOfNodefit(), testing::UnorderedElementsAre(kInstalled, api::kRecordPath));
  ask(api::Leave{});
  EXPECT_THAT(node.filesOfNodefit(), IsEmpty());
}

TEST_F(Agent, ATemporaryAgentThatWasNeverRunGoesWithTheRestore) {
  const std::string temporary = std::string(kInstalled) + ".visit-7";
  for (const char* file : {temporary.c_str(), kInstalled, api::kRecordPath}) node.put(file, "text");
  ask(api::DescribeMachine{});
  EXPECT_THAT(node.filesOfNodefit(), testing::Contains(temporary));
  ask(api::Leave{});
  EXPECT_THAT(node.filesOfNodefit(), IsEmpty());
}

TEST_F(Agent, ThePodViewIsAddedToASpecificationHoweverThatIsWritten) {
  change(kViewed);
  const Json proc{{"type", "proc"}, {"options", {"}"}}, {"destination", "/proc"}};
  const Json given{{"mounts", {proc, {{"destination", "/dev"}}}},
                   {"linux", {{"maskedPaths", {"/proc/kcore"}}}},
                   {"process", {{"env", {R"(A={"destination":"/proc","type":"proc"})"}}}}};
  Json read = create(given);
  EXPECT_EQ(read["mounts"][1]["destination"], "/proc/meminfo");
  read["mounts"].erase(1);
  EXPECT_EQ(read, given);
}

TEST_F(Agent, RuncFollowsWhateverTheAgentMakesOfItsArguments) {
  change(kViewed);
  node.put("/bundle/config.json", "{broken");
  const api::Words arguments{"runc", "create", "--bundle", "/bundle", "abc"};
  const agent::Program next = agent::runAsShim(node.system(), FakeNode::kRunc, arguments);
  EXPECT_EQ(std::pair(node.read(next.paths.front()), next.arguments), std::pair(std::string("runc"), arguments));
  EXPECT_EQ(node.read("/bundle/config.json"), "{broken");
}

TEST_F(Agent, OnlyALimitThatAContainerLacksIsLentAndItIsTakenBack) {
  const std::string cgroup = "/sys/fs/cgroup/kubepods/burstable/pod1/abc/";
  node.put(cgroup + "memory.max", "max\n");
  node.put(cgroup + "cpu.max", "20000 100000\n");
  change(kViewed);
  agent::runAsShim(node.system(), FakeNode::kRunc, {"runc", "--log", "create", "start", "abc"});
  EXPECT_EQ(node.readWord(cgroup + "memory.max") + " " + node.readWord(cgroup + "cpu.max"), "1073741824 20000 100000");
  change({});
  EXPECT_EQ(node.readWord(cgroup + "memory.max"), "max");
}

TEST_F(Agent, AfterALiveResizeContainersAreScoredForTheNewSize) {
  allocate({{"requests", {{"memory", "3Gi"}}}});
  change({.memory = api::mebibytes(1024)});
  EXPECT_EQ(node.read(FakeNode::kRunc), "runc");
  const std::string bundle = "/run/containerd/io.containerd.runtime.v2.task/k8s.io/abc";
  node.put(bundle + "/config.json", burstable(3).dump());
  node.put(bundle + "/init.pid", "60");
  node.put("/proc/60/cgroup", "0::/kubepods/pod1/abc");
  node.put("/proc/60/oom_score_adj", "3\n");

  change({.memory = api::mebibytes(6144)}, false);
  EXPECT_EQ(node.read(FakeNode::kRunc), FakeNode::kAgentBytes);
  EXPECT_EQ(std::pair(create(burstable(3)), create(burstable(-997))), std::pair(burstable(500), burstable(-997)));
  EXPECT_EQ(node.read("/proc/60/oom_score_adj"), "500");
}

TEST_F(AgentOnK3d, KubectlLeavesTheFlagsToK3sItself) {
  change(kSmall, false);
  boot();
  const agent::Program kubectl = agent::runAsShim(node.system(), "/bin/k3s", {"kubectl", "uncordon", "agent"});
  EXPECT_THAT(kubectl.arguments, ElementsAre("kubectl", "uncordon", "agent"));
  EXPECT_EQ(std::pair(node.read("/bin/k3s"), node.read(kubectl.paths.front())),
            std::pair(std::string(FakeNode::kAgentBytes), std::string("k3s")));
  EXPECT_THAT(agent::runAsShim(node.system(), "/bin/k3s", {"k3s", "agent"}).arguments,
              Contains("--kubelet-arg=max-pods+=20"));
  EXPECT_EQ(node.read("/bin/k3s"), "k3s");
}

TEST_F(AgentOnK3d, HostNamesOutlastOurRestartAndThenNothingIsLeft) {
  change(kSmall, false);
  node.put("/etc/hosts", "10.0.0.2 node\n10.0.0.1 host.k3d.internal\n");
  change({});
  node.put("/etc/hosts", "10.0.0.3 node\n");
  boot();
  EXPECT_EQ(node.read("/etc/hosts"), "10.0.0.3 node\n10.0.0.1\thost.k3d.internal\n");
  EXPECT_THAT(node.filesOfNodefit(), IsEmpty());
}

TEST_F(AgentOnK3d, ARestoredNodeSaysWhatItsKubeletStillHas) {
  change(kSmall, false);
  boot();
  agent::runAsShim(node.system(), "/bin/k3s", {"k3s", "agent"});
  change({}, false);
  EXPECT_EQ(std::pair(probe().started, probe().settings), std::pair(kSmall, api::KubeletSettings{}));
  EXPECT_THAT(node.filesOfNodefit(), Not(Contains("/etc/nodefit")));
}

}  // namespace nodefit::test
