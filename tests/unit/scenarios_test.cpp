#include "samples.h"
#include "sim/happenings.h"
#include "sim/invariants.h"
#include "sim/simulation.h"

namespace nodefit::test {

using namespace std::chrono_literals;

/// The real reconcilers on the simulator's model, with no faults but those that a test stages.
class Scenario : public testing::Test, protected sim::Simulation {
 protected:
  Scenario() : Simulation(1) {}

  void store(const std::string& name, const std::string& spec) {
    const api::Profile read = profile(name, spec);
    ASSERT_TRUE(read.problems.empty());
    model.forced |= read.spec.shrinkPolicy == api::ShrinkPolicy::Force;
    model.storeProfile(name, read.spec);
  }
  void apply(const std::string& name, const std::string& spec) {
    store(name, spec);
    settle();
  }
  void remove(const std::string& name) {
    markDeleted(model.profiles, *model.profiles.find(name));
    settle();
  }
  void pass(Duration duration) {
    for (const Time until = model.now + duration; model.now < until; model.now += 1s) work(100, true);
  }
  void relabel(const std::string& tier) {
    api::Node relabelled = *model.nodes.find("n0");
    relabelled.state.labels["tier"] = tier;
    model.writeStatus(relabelled);
    settle();
  }

  [[nodiscard]] api::Condition condition(const std::string& name) const {
    return model.profiles.find(name)->conditions.ready;
  }
  [[nodiscard]] std::string reason(const std::string& name) const {
    return std::string(api::nameOf(condition(name).reason));
  }
  [[nodiscard]] std::optional<api::Quantity> shown(std::string_view resource) const {
    return model.nodes.find("n0")->shown(api::Figure::allocatable(resource));
  }
  /// The position of the first line of the story, from `start` on, that holds these words.
  [[nodiscard]] std::size_t when(std::string_view words, std::size_t start = 0) const {
    while (start < model.story.size() && !model.story[start].contains(words)) ++start;
    return start < model.story.size() ? start : SIZE_MAX;
  }

  static constexpr const char* kGpus = "limits: {memory: 2Gi}, capacity: {example.com/gpu: 2}";
  const api::Pod gpuPod{.name = "holder", .uid = "holder", .requests = {{sim::kGpu, quantity("1")}}};
  sim::Machine& node = sim::addMachine(model, {.name = "n0"}, "a");
};

TEST_F(Scenario, ANodeWhoseRestoreWaitsKeepsItsSizeUnderANewProfile) {
  for (const char* next : {"limits: {memory: 4Gi}", "limits: {cpu: 900}"}) {
    apply("gpus", kGpus);
    node.pods = {gpuPod};
    remove("gpus");
    apply("next", next);
    EXPECT_THAT(reason("next"), testing::AnyOf("ShrinkBlocked", "ExceedsHost"));
    EXPECT_EQ(shown(sim::kGpu), quantity("2"));
    EXPECT_EQ(node.limits.memory, api::mebibytes(2048));
    node.pods.clear();
    deleteEverything();
    checkNothingIsLeft(model);
  }
}

TEST_F(Scenario, AnInheritedContainerIsRestoredAfterItsNodeIsGone) {
  apply("gpus", kGpus);
  node.pods = {gpuPod};
  remove("gpus");
  calls.afterWrite = [this] {
    const controller::BindingPointer successor = model.bindingOf(node);
    if (!successor || successor->assignment.profile != "next") return;
    markDeleted(model.profiles, *model.profiles.find("next"));
    markDeleted(model.bindings, *successor);
  };
  apply("next", "limits: {memory: 4Gi}");
  ASSERT_EQ(reason("next"), "ShrinkBlocked");
  model.nodes.erase("n0");
  settle();
  EXPECT_EQ(node.limits.memory, api::Bytes::unlimited());
  EXPECT_TRUE(node.files.empty());
}

TEST_F(Scenario, AKubeletThatRegistersDuringARestoreIsRestarted) {
  apply("p", "limits: {memory: 2Gi}");
  model.nodes.erase("n0");
  calls.afterWrite = [this] {
    const bool isLifted = node.limits.memory == api::Bytes::unlimited();
    if (isLifted && !model.nodes.find("n0")) model.registerNode(node, "a");
  };
  remove("p");
  EXPECT_EQ(node.kubelet.memory, std::nullopt);
}

TEST_F(Scenario, APodKeepsItsGpuWhenThereIsNoSizeToRollBackTo) {
  calls.afterWrite = [this] {
    if (shown(sim::kGpu)) throw sim::Crash();
  };
  store("gpus", kGpus);
  work(100, true);
  ASSERT_EQ(model.bindingOf(node)->status.applied, std::nullopt);
  calls.afterWrite = [this] {
    if (!shown(sim::kGpu)) node.pods = {gpuPod};  // It was scheduled just before.
  };
  remove("gpus");
  ASSERT_EQ(shown(sim::kGpu), quantity("2"));
  EXPECT_EQ(reason("gpus"), "ShrinkBlocked");
}

TEST_F(Scenario, ARollBackThatIsBlockedLeavesRoomForThePodThatBlockedIt) {
  apply("p", "limits: {memory: 1Gi}");
  calls.afterWrite = [this] {
    if (shown("memory") == quantity("4Gi")) throw sim::Crash();
  };
  store("p", "limits: {memory: 4Gi}");
  work(100, true);
  calls.afterWrite = [this] {
    if (shown("memory") == quantity("1Gi")) node.pods = {{.name = "late", .requests = {{"memory", quantity("2Gi")}}}};
  };
  apply("p", "limits: {cpu: 900}");
  EXPECT_THAT(condition("p").message, HasSubstr("(memory 1Gi) could not be put back"));
  EXPECT_EQ(shown("memory"), quantity("4Gi"));
}

TEST_F(Scenario, ANodeThatStartsDuringItsRestoreIsNotRestartedUnasked) {
  node.restart = api::Restart::WithNode;
  apply("p", "cpuPinning: {cpus: 0-2}");
  node.running = false;
  calls.afterWrite = [this] {
    const bool isUnpinned = node.limits.cpus == api::CpuSet::firstN(sim::kHostCpus);
    if (isUnpinned && !node.running) model.startContainer(node);
  };
  remove("p");
  EXPECT_EQ(std::tuple(node.running, node.restarts, node.files.empty()), std::tuple(true, 0, true));
}

TEST_F(Scenario, AKubeletThatStartsJustBeforeOurFilesGoIsRestarted) {
  apply("gpus", kGpus);
  node.running = false;
  calls.afterWrite = [this] {
    if (!shown(sim::kGpu) && !node.running) model.startContainer(node);
  };
  remove("gpus");
  EXPECT_EQ(std::tuple(node.running, node.kubelet.memory), std::tuple(true, std::nullopt));
}

TEST_F(Scenario, AnOutsideUpdateDoesNotHideARestoreByHand) {
  apply("p", "limits: {cpu: 200m}");
  process.reset();
  restoreByHand(model, node);
  node.limits.cpu = sim::kOutsideCpu;
  const std::size_t restored = model.story.size();
  apply("p", "limits: {cpu: 900}");
  EXPECT_EQ(when("resized to cpu 200m", restored), SIZE_MAX);
}

TEST_F(Scenario, AProfileIsNotReadyWhileANodeThatItWinsCannotBeRestored) {
  apply("old", "limits: {memory: 2Gi}");
  node.readOnly = true;
  remove("old");
  apply("next", "limits: {cpu: 1}");
  EXPECT_EQ(reason("next"), "KubeletSyncFailed");
  node.readOnly = false;
  pass(10min);
  EXPECT_EQ(reason("next"), "Sized");
}

TEST_F(Scenario, FakeGpusGoAfterARestoreByHandWhetherOrNotTheBindingIsLost) {
  for (const bool lost : {false, true}) {
    apply("gpus", kGpus);
    process.reset();
    restoreByHand(model, node);
    if (lost) model.bindings.erase(model.bindingOf(node)->meta.name);
    deleteEverything();
    checkNothingIsLeft(model);
  }
}

TEST_F(Scenario, ASizeThatWasRestoredByHandIsNotEnforcedOnTheWayToTheNext) {
  for (const char* next : {"limits: {cpu: 1}", "limits: {cpu: 900}"}) {
    apply("p", "limits: {cpu: 200m}");
    process.reset();
    restoreByHand(model, node);
    const std::size_t restored = model.story.size();
    apply("p", next);
    EXPECT_EQ(when("resized to cpu 200m", restored), SIZE_MAX);
  }
  EXPECT_EQ(node.limits.cpu, api::MilliCpu::unlimited());
}

TEST_F(Scenario, AKubeletThatCannotBeChangedLeavesThePreviousSizeWhole) {
  apply("p", "limits: {memory: 2Gi}");
  node.readOnly = true;
  apply("p", "limits: {memory: 512Mi}");
  EXPECT_EQ(reason("p"), "KubeletSyncFailed");
  EXPECT_THAT(condition("p").message, HasSubstr("read-only file system; its previous size (memory 2Gi) is back"));
  EXPECT_EQ(std::tuple(node.limits.memory, node.kubelet.memory, shown("memory")),
            std::tuple(api::mebibytes(2048), api::mebibytes(2048), quantity("2Gi")));
}

TEST_F(Scenario, ARollBackThatFailsSaysSo) {
  model.servesPolicy = false;
  apply("p", "limits: {memory: 1Gi}");
  node.kubeletBreaks = true;
  node.excuses.overcommitted = true;  // The pod is bound by hand, past the scheduler.
  calls.afterWrite = [this] {
    const bool hasGrown = node.limits.memory == api::mebibytes(4096);
    if (hasGrown) node.pods = {{.name = "bound", .requests = {{"memory", quantity("3Gi")}}}};
  };
  apply("p", "limits: {memory: 4Gi}");
  EXPECT_THAT(condition("p").message, HasSubstr("(memory 1Gi) could not be put back: the memory in use"));
}

TEST_F(Scenario, EachNodeIsLookedAtOnItsOwnPeriod) {
  apply("p", "limits: {cpu: 1}");
  node.limits.cpu = sim::kOutsideCpu;  // With no event.
  pass(6min);
  EXPECT_EQ(node.limits.cpu, api::wholeCpus(1));
}

TEST_F(Scenario, TheGraceForAClusterCountsFromTheStartOfItsOutage) {
  apply("gpus", kGpus);
  node.pods = {gpuPod};
  remove("gpus");
  setClusterOut(true);
  pass(25s);
  EXPECT_EQ(node.limits.memory, api::mebibytes(2048));
  ASSERT_TRUE(model.bindingOf(node));
  pass(25s);
  EXPECT_FALSE(model.bindingOf(node));
}

TEST_F(Scenario, AWorkerThatStopsAnsweringGetsItsSizeBackEvenUnderForce) {
  apply("p", "limits: {cpu: 1, pids: 4096}");
  for (const char* starving : {"limits: {cpu: 10m}", "limits: {pids: 20}, shrinkPolicy: Force"}) {
    node.excuses.overcommitted = true;
    apply("p", starving);
    EXPECT_EQ(reason("p"), "NodeStarved");
    EXPECT_EQ(node.limits.text(), "cpu 1, pinned to , memory unlimited, pids 4096");
  }
  process.reset();
  const int writes = model.writes;
  settle();
  EXPECT_EQ(model.writes, writes) << "a new process does not try that size again";
}

TEST_F(Scenario, AStarvedApiServerIsBroughtBackAfterTheLeaseHasLapsed) {
  sim::Machine& controlPlane = sim::addMachine(model, {.name = "a-control-plane", .controlPlane = true}, "b");
  apply("p", "limits: {cpu: 1}");
  const sim::OperatorProcess* const first = process.get();
  apply("p", "limits: {cpu: 300m}");
  EXPECT_THAT(condition("p").message, HasSubstr("the API server stopped answering at cpu 300m"));
  EXPECT_EQ(std::pair(controlPlane.limits.cpu, process.get() == first),
            std::pair(std::optional(api::wholeCpus(1)), true));
  EXPECT_EQ(when("nodefit restore"), SIZE_MAX);
  node.excuses.overcommitted = true;
  apply("p", "limits: {cpu: 200m}, shrinkPolicy: Force");
  EXPECT_EQ(reason("p"), "TooSmall");
}

TEST_F(Scenario, ANodeThatWasLeftStarvedCanGrowAndBeDeleted) {
  for (const bool grow : {true, false}) {
    apply("p", "limits: {cpu: 1, pids: 4096}");
    node.limits.pids = api::Processes{20};
    process.reset();
    grow ? apply("p", "limits: {cpu: 2, pids: 5000}") : remove("p");
    EXPECT_EQ(node.limits.pids, grow ? api::Processes{5000} : api::Processes::unlimited());
  }
  checkNothingIsLeft(model);
}

TEST_F(Scenario, WhatWasRaisedStaysRaisedWhileTheNodeDoesNotAnswer) {
  apply("p", "limits: {cpu: 10m, memory: 1Gi}, kubelet: {sync: Never}");
  const std::size_t start = model.story.size();
  apply("p", "limits: {cpu: 10m, memory: 4Gi}");
  EXPECT_THAT(condition("p").message, HasSubstr("the node does not answer"));
  EXPECT_EQ(node.limits.memory, api::mebibytes(4096));
  EXPECT_EQ(when("resized to memory 1Gi", start), SIZE_MAX);
}

TEST_F(Scenario, AKubeletThatIsAboutToRestartCannotLowerItsNode) {
  apply("p", "limits: {cpu: 1}");
  apply("p", "limits: {cpu: 4}");  // The running kubelet still believes in one CPU.
  node.pods = {{.name = "wide", .requests = {{"cpu", quantity("3")}}}};
  calls.afterWrite = [this] {
    model.reportStatus(node);
    EXPECT_EQ(shown("cpu"), quantity("4")) << model.story.back();
  };
  apply("p", "limits: {memory: 2Gi}");
  remove("p");
  checkNothingIsLeft(model);
}

TEST_F(Scenario, TheNodeRisesOnlyOnceTheContainerAndTheKubeletHave) {
  apply("p", "limits: {cpu: 500m}");
  const std::size_t start = model.story.size();
  apply("p", "limits: {cpu: 2}");
  EXPECT_LT(when("resized to cpu 2", start), when("has the kubelet settings", start));
  EXPECT_LT(when("has the kubelet settings", start), when("allocatable:cpu=2", start));
}

TEST_F(Scenario, NodesThatShareAProbedWorkloadTakeTurnsAndOthersDoNot) {
  sim::Machine& second = sim::addMachine(model, {.name = "n1"}, "a");
  sim::Machine& third = sim::addMachine(model, {.name = "n2"}, "a");
  node.pods = second.pods = third.pods = {{.uid = "web", .workload = "web", .probePeriod = 10s, .ready = true}};
  third.pods[0].workload = "db";
  store("p", "limits: {cpu: 1}");
  pass(12s);
  EXPECT_TRUE(third.kubelet.allocatableCpu);
  EXPECT_NE(node.kubelet.allocatableCpu, second.kubelet.allocatableCpu);
  EXPECT_EQ(model.profiles.find("p")->nodes.ready, 0);
  pass(20s);
  EXPECT_EQ(reason("p"), "Sized");
}

TEST_F(Scenario, ARestartWaitsBrieflyForAContainerThatIsStarting) {
  node.pods = {{.uid = "new", .starting = true}};
  store("p", "limits: {cpu: 1}");
  pass(15s);
  EXPECT_FALSE(node.kubelet.allocatableCpu);
  pass(10s);
  EXPECT_EQ(reason("p"), "Sized");
}

TEST_F(Scenario, AShareOfATotalGrowsOnlyAfterTheOthersHaveShrunk) {
  sim::Machine& second = sim::addMachine(model, {.name = "n1"}, "b");
  apply("big", "priority: 1, limits: {cpu: 3}, nodeSelector: {matchLabels: {tier: b}}");
  apply("total", "total: {cpu: 500m, memory: 50%}");
  EXPECT_EQ(node.limits.text(), "cpu 500m, pinned to , memory 8Gi, pids unlimited");
  second.pods = {{.name = "wide", .requests = {{"cpu", quantity("2500m")}}}};
  store("total", "total: {cpu: 2001m}");
  remove("big");
  EXPECT_EQ(std::pair(reason("total"), node.limits.cpu),
            std::pair(std::string("ShrinkBlocked"), std::optional(api::MilliCpu{500})));
  second.pods.clear();
  settle();
  EXPECT_EQ(std::pair(node.limits.cpu, second.limits.cpu),
            std::pair(std::optional(api::wholeCpus(1)), std::optional(api::wholeCpus(1))));
  apply("total", "total: {memory: 100Mi}");
  EXPECT_THAT(condition("total").message, HasSubstr("leaves each of 2 nodes less than 64Mi"));
}

TEST_F(Scenario, TwoNodesSwapSlicesWithoutEverSharingACpu) {
  sim::Machine& second = sim::addMachine(model, {.name = "n1"}, "b");
  for (const auto& [ofA, ofB] : {std::pair("0", "1"), std::pair("1", "0")}) {
    store("a",
          fmt::format("cpuPinning: {{cpus: '{}', cpusPerNode: 1}}, nodeSelector: {{matchLabels: {{tier: a}}}}", ofA));
    apply("b",
          fmt::format("cpuPinning: {{cpus: '{}', cpusPerNode: 1}}, nodeSelector: {{matchLabels: {{tier: b}}}}", ofB));
    EXPECT_EQ(std::pair(node.limits.cpus, second.limits.cpus),
              std::pair(std::optional(cpus(ofA)), std::optional(cpus(ofB))));
  }
}

TEST_F(Scenario, ASliceIsNotFreeWhileItsNodePassesToANewBindingForAPool) {
  apply("gpus", "cpuPinning: {cpus: '3', cpusPerNode: 1}, capacity: {example.com/gpu: 2}");
  node.pods = {gpuPod};
  remove("gpus");
  const sim::Machine& second = sim::addMachine(model, {.name = "n1"}, "b");
  store("slice", "nodeSelector: {matchLabels: {tier: b}}, cpuPinning: {cpus: '3', cpusPerNode: 1}");
  apply("pool", "nodeSelector: {matchLabels: {tier: a}}, cpuPinning: {cpus: 0-2}");
  EXPECT_EQ(when("pinned to 3", when("n1 joins")), SIZE_MAX);
  EXPECT_NE(second.limits.cpus, node.limits.cpus);
}

TEST_F(Scenario, AKubeletAtASizeThatWasCutShortIsNotPromisedMoreBeforeItRestarts) {
  model.servesPolicy = false;
  calls.afterWrite = [this] {
    if (node.kubelet.memory) throw sim::Crash();
  };
  store("p", "limits: {memory: 1Gi}");
  work(100, true);
  calls.afterWrite = [this] { EXPECT_LE(shown("memory"), node.kubelet.memory.value_or(api::Bytes{}).quantity()); };
  apply("p", "limits: {memory: 4Gi}");
  EXPECT_EQ(reason("p"), "Sized");
}

TEST_F(Scenario, ATieGoesToTheFirstNameAndTheLoserNamesIt) {
  apply("b", "limits: {pids: 200}");
  apply("a", "limits: {pids: 100}");
  EXPECT_EQ(condition("b"), (api::Condition{api::Reason::Superseded, "every node that it selects goes to profile a"}));
  EXPECT_EQ(node.limits.pids, api::Processes{100});
}

TEST_F(Scenario, ARelabelledNodeIsHandedOverAndThenRestored) {
  apply("a", "limits: {memory: 1Gi}, nodeSelector: {matchLabels: {tier: a}}");
  apply("b", "limits: {memory: 2Gi}, nodeSelector: {matchLabels: {tier: b}}");
  relabel("b");
  EXPECT_EQ(std::pair(node.limits.memory, when("memory unlimited", when("resized"))),
            std::pair(std::optional(api::mebibytes(2048)), SIZE_MAX));
  relabel("c");
  EXPECT_EQ(node.limits.memory, api::Bytes::unlimited());
  EXPECT_FALSE(model.bindingOf(node));
}

TEST_F(Scenario, AnOrphanStaysSizedAndIsAdoptedWithItsOriginals) {
  apply("first", "limits: {memory: 1Gi}, deletionPolicy: Orphan");
  remove("first");
  EXPECT_EQ(node.limits.memory, api::mebibytes(1024));
  apply("second", "limits: {memory: 2Gi}");
  remove("second");
  checkNothingIsLeft(model);
}

TEST_F(Scenario, ASuspendedProfileKeepsItsNodesChangesNothingAndStillRestores) {
  apply("p", "limits: {cpu: 1}");
  apply("p", "limits: {cpu: 2}, suspend: true");
  node.limits.cpu = sim::kOutsideCpu;
  apply("rival", "limits: {cpu: 500m}, priority: 1");
  EXPECT_EQ(std::pair(reason("p"), reason("rival")), std::pair(std::string("Suspended"), std::string("Superseded")));
  EXPECT_EQ(node.limits.cpu, sim::kOutsideCpu);
  remove("rival");
  remove("p");
  EXPECT_EQ(node.limits.cpu, api::MilliCpu::unlimited());
}

TEST_F(Scenario, ARefusedSizeStallsTheProfileAndLeavesThePreviousOne) {
  node.syncable = false;
  apply("p", "limits: {pids: 100}");
  for (const auto& [spec, words] :
       {std::pair("limits: {memory: 900Ti, cpu: 5}", "use capacity.cpu to advertise more; limits.memory is 900Ti"),
        std::pair("cpuPinning: {cpus: '0,4000'}", "CPUs 4000"),
        std::pair("kubelet: {swapBehavior: NoSwap}", "needs kubelet sync")}) {
    apply("p", spec);
    EXPECT_TRUE(api::isStalled(condition("p").reason));
    EXPECT_THAT(condition("p").message, HasSubstr(words));
    EXPECT_EQ(node.limits.pids, api::Processes{100});
  }
}

TEST_F(Scenario, AKubeletThatWasResizedLiveRestartsOnceThePolicyIsGone) {
  for (const char* size : {"limits: {memory: 1Gi}", "limits: {memory: 4Gi}", "limits: {memory: 2Gi}"}) apply("p", size);
  EXPECT_EQ(node.restarts, 1);
  model.servesPolicy = false;
  settle();
  EXPECT_EQ(std::tuple(reason("p"), node.restarts, shown("memory")), std::tuple("Sized", 2, quantity("2Gi")));
}

TEST_F(Scenario, OnCgroupV1TheLimitsThatPodsWereLentFallBeforeTheNodes) {
  model.cgroupVersion = 1;
  apply("p", "limits: {cpu: 2}, podView: Node");
  apply("p", "limits: {cpu: 1}, podView: Node");
  EXPECT_EQ(std::tuple(reason("p"), node.shown.podViewCpu), std::tuple("Sized", api::wholeCpus(1)));
}

TEST_F(Scenario, WithNoPolicyAK3dNodeIsHeldOnlyOnceItMayRestart) {
  model.servesPolicy = false;
  node.restart = api::Restart::WithNode;
  apply("p", "limits: {memory: 1Gi}");
  EXPECT_EQ(std::tuple(reason("p"), node.restarts), std::tuple("CapacityNotHeld", 0));
  EXPECT_THAT(condition("p").message, HasSubstr("set kubelet.sync: AllowNodeRestart"));
  apply("p", "limits: {memory: 1Gi}, kubelet: {sync: AllowNodeRestart}");
  EXPECT_EQ(std::tuple(reason("p"), node.restarts), std::tuple("Sized", 1));
  remove("p");
  EXPECT_EQ(shown("memory"), sim::kHostMemory.quantity());
}

}  // namespace nodefit::test
