#include "scenario.h"

namespace nodefit::test {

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
  ASSERT_EQ(shown(sim::kGpu), quantity("1"));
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
  EXPECT_EQ(shown("memory"), quantity("2Gi"));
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
  calls.afterWrite = [this] {
    node.overcommitted = true;  // The pod is bound by hand, past the scheduler.
    const bool hasGrown = node.limits.memory == api::mebibytes(4096);
    if (hasGrown) node.pods = {{.name = "bound", .requests = {{"memory", quantity("3Gi")}}}};
  };
  apply("p", "limits: {memory: 4Gi}");
  EXPECT_THAT(condition("p").message, HasSubstr("(memory 1Gi) could not be put back: its pods request 3Gi"));
}

TEST_F(Scenario, AFullNodeGoesBackToTheMemoryThatItsContainerHadAllAlong) {
  node.restart = api::Restart::WithNode;
  apply("p", "limits: {memory: 4Gi}");
  node.pods = {{.name = "large", .requests = {{"memory", quantity("3700Mi")}}}};
  node.kubeletBreaks = true;
  apply("p", "limits: {memory: 4Gi}, cpuPinning: {cpus: 0-2}, kubelet: {sync: AllowNodeRestart}");
  EXPECT_EQ(std::tuple(reason("p"), node.files.memory), std::tuple("KubeletSyncFailed", api::mebibytes(4096)));
}

TEST_F(Scenario, AWorkerThatStopsAnsweringGetsItsSizeBackEvenUnderForce) {
  apply("p", "limits: {cpu: 1, pids: 4096}");
  for (const char* starving : {"limits: {cpu: 10m}", "limits: {pids: 20}, shrinkPolicy: Force"}) {
    node.overcommitted = true;
    apply("p", starving);
    EXPECT_EQ(reason("p"), "NodeStarved");
    EXPECT_EQ(node.limits.text(), "cpu 1, memory unlimited, pids 4096");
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
  node.overcommitted = true;
  apply("p", "limits: {cpu: 200m}, shrinkPolicy: Force");
  EXPECT_EQ(reason("p"), "TooSmall");
}

TEST_F(Scenario, ANodeIsNotGivenLessOnceTheLeaseHasLapsedHalfway) {
  sim::Machine& controlPlane = sim::addMachine(model, {.name = "a-control-plane", .controlPlane = true}, "b");
  calls.afterWrite = [&] {
    if (shown("memory") != quantity("1Gi")) return;
    controlPlane.limits.cpu = api::MilliCpu{100};
    model.now += 11s;
  };
  store("p", "limits: {memory: 1Gi}, shrinkPolicy: Force, nodeSelector: {matchLabels: {tier: a}}");
  work(100, true);
  ASSERT_EQ(shown("memory"), quantity("1Gi"));
  EXPECT_EQ(node.limits.memory, api::Bytes::unlimited());
}

TEST_F(Scenario, ANodeLosesItsStartupTaintOnlyOnceItIsSized) {
  api::Node tainted = *model.nodes.find("n0");
  tainted.state.unsizedTaint = true;
  model.writeStatus(tainted);
  apply("p", "limits: {cpu: 900}");
  EXPECT_TRUE(model.nodes.find("n0")->state.unsizedTaint);
  apply("p", "limits: {cpu: 1}");
  EXPECT_FALSE(model.nodes.find("n0")->state.unsizedTaint);
}

TEST_F(Scenario, ASizeIsNotProvenByANodeThatStopsDuringItsTrial) {
  node.syncable = false;
  calls.afterWrite = [this] { node.running &= !node.record.trial; };
  apply("p", "limits: {cpu: 10m}");
  calls.afterWrite = [] {};
  model.startContainer(node);
  settle();
  EXPECT_EQ(std::tuple(reason("p"), node.limits.cpu), std::tuple("NodeStarved", node.created.cpu));
}

TEST_F(Scenario, SomebodyElsesLimitIsNotTakenForAnEarlierSize) {
  calls.afterWrite = [this] {
    if (!node.record.empty()) throw sim::Crash();
  };
  store("p", "limits: {cpu: 1}");
  work(100, true);
  calls.afterWrite = [] {};
  node.limits.cpu = sim::kOutsideCpu;
  node.pods = {{.name = "wide", .uid = "wide", .requests = {{"cpu", quantity("1500m")}}}};
  settle();
  EXPECT_EQ(std::tuple(reason("p"), shown("cpu")), std::tuple("ShrinkBlocked", quantity("4")));
}

TEST_F(Scenario, ANodeThatIsNeverSyncedIsWatchedToo) {
  apply("p", "limits: {cpu: 10m}, kubelet: {sync: Never}");
  EXPECT_EQ(std::pair(reason("p"), node.isStarved()), std::pair(std::string("NodeStarved"), false));
}

TEST_F(Scenario, AControlPlaneThatWasLeftOnTrialIsTakenBackByTheNextProcess) {
  sim::Machine& controlPlane = sim::addMachine(model, {.name = "a-control-plane", .controlPlane = true}, "b");
  apply("p", "limits: {cpu: 1}");
  calls.afterWrite = [this] {
    if (model.apiServerAnswers()) return;
    calls.afterWrite = [] {};
    throw sim::Crash();
  };
  apply("p", "limits: {cpu: 300m}");
  EXPECT_NE(when("has taken back the trial"), SIZE_MAX);
  EXPECT_EQ(std::pair(reason("p"), controlPlane.limits.cpu),
            std::pair(std::string("NodeStarved"), std::optional(api::wholeCpus(1))));
}

TEST_F(Scenario, ANodeThatIsSilentWellWithinItsSizeIsSizedOnceItAnswers) {
  calls.afterWrite = [this] {
    if (node.limits.memory == api::mebibytes(4096)) node.hangsUntil = model.now + 1min;
  };
  store("p", "limits: {memory: 4Gi}, shrinkPolicy: Force");
  pass(3min);
  EXPECT_NE(when("the host may be overloaded"), SIZE_MAX);
  calls.afterWrite = [] {};
  settle();
  EXPECT_EQ(reason("p"), "Sized");
}

TEST_F(Scenario, AKubeletThatDiesWellWithinItsSizeOnTrialIsReportedAsDead) {
  calls.afterWrite = [this] { node.kubeletIsDead |= node.limits.memory == api::mebibytes(4096); };
  apply("p", "limits: {memory: 4Gi}, shrinkPolicy: Force");
  EXPECT_EQ(std::pair(reason("p"), when("overloaded")), std::pair(std::string("KubeletSyncFailed"), SIZE_MAX));
}

TEST_F(Scenario, AnAdvertisedCpuDoesNotHideThatAControlPlaneIsTooSmall) {
  sim::addMachine(model, {.name = "a-control-plane", .controlPlane = true}, "b");
  apply("p", "limits: {cpu: 200m}, capacity: {cpu: 2}");
  EXPECT_EQ(std::pair(reason("p"), when("a-control-plane is resized")), std::pair(std::string("TooSmall"), SIZE_MAX));
}

TEST_F(Scenario, PagesInSwapCountAsMemoryWhenTheSwapGoes) {
  apply("p", "limits: {memory: 2Gi, swap: 1Gi}, kubelet: {sync: Never}");
  node.pods = {{.name = "cold", .requests = {{"memory", quantity("1900Mi")}}}};
  apply("p", "limits: {memory: 2Gi}, kubelet: {sync: Never}");
  EXPECT_EQ(std::pair(reason("p"), node.limits.swap),
            std::pair(std::string("ShrinkBlocked"), std::optional(api::mebibytes(1024))));
}

TEST_F(Scenario, ASizedNodeThatGoesNotReadySaysSo) {
  apply("p", "limits: {cpu: 1}, kubelet: {sync: Never}");
  node.kubeletIsDead = true;
  settle();
  EXPECT_EQ(reason("p"), "NodeNotReady");
  node.kubeletIsDead = false;
  settle();
  EXPECT_EQ(reason("p"), "Sized");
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
  apply("p", "limits: {memory: 1Gi}, kubelet: {sync: Never}");
  node.limits.cpu = api::MilliCpu{10};
  const std::size_t start = model.story.size();
  apply("p", "limits: {memory: 4Gi}");
  EXPECT_THAT(condition("p").message, HasSubstr("the node does not answer"));
  EXPECT_EQ(node.limits.memory, api::mebibytes(4096));
  EXPECT_EQ(when("resized to memory 1Gi", start), SIZE_MAX);
}

TEST_F(Scenario, ARefusedSizeStallsTheProfileAndLeavesThePreviousOne) {
  node.syncable = false;
  apply("p", "limits: {pids: 100}");
  for (const auto& [spec, words] :
       {std::pair("limits: {memory: 900Ti, cpu: 5}", "capacity.cpu=5 to only advertise that; limits.memory is 900Ti"),
        std::pair("cpuPinning: {cpus: '0,4000'}", "CPUs 4000"),
        std::pair("kubelet: {swapBehavior: NoSwap}", "needs kubelet sync")}) {
    apply("p", spec);
    EXPECT_TRUE(api::isStalled(condition("p").reason));
    EXPECT_THAT(condition("p").message, HasSubstr(words));
    EXPECT_EQ(node.limits.pids, api::Processes{100});
  }
}

}  // namespace nodefit::test
