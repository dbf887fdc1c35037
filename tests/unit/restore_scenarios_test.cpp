#include "scenario.h"

namespace nodefit::test {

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

TEST_F(Scenario, AContainerIsRestoredThoughItsNodeVanishesBeforeItsBindingListsIt) {
  apply("p", "limits: {memory: 2Gi}");
  process.reset();
  model.bindings.erase(model.bindingOf(node)->meta.name);
  calls.afterWrite = [this] { model.nodes.erase("n0"); };
  settle();
  EXPECT_EQ(std::tuple(node.limits.memory, node.files.empty(), node.record.empty()),
            std::tuple(api::Bytes::unlimited(), true, true));
}

TEST_F(Scenario, APodKeepsItsGpuThoughItsNodesContainerCannotBeFound) {
  apply("p", kGpus);
  node.pods = {gpuPod};
  node.isHidden = true;
  model.createContainer(node);
  remove("p");
  EXPECT_EQ(std::tuple(reason("p"), shown(sim::kGpu)), std::tuple("ShrinkBlocked", quantity("2")));
  node.running = false;
  settle();
  EXPECT_EQ(model.profiles.find("p"), nullptr);
}

TEST_F(Scenario, ARestoreThatFailsLeavesNoMoreOnTheNodeThanItsKubeletAdmits) {
  model.servesPolicy = false;
  apply("p", "limits: {memory: 1Gi}");
  api::Node reset = *model.nodes.find("n0");
  reset.state.resources[api::NodeResource::allocatable(api::kMemory)] = sim::kHostMemory.quantity();
  process.reset();
  model.writeStatus(reset);
  node.readOnly = true;
  markDeleted(model.profiles, *model.profiles.find("p"));
  work(100, true);
  EXPECT_EQ(reason("p"), "KubeletSyncFailed");
  EXPECT_LE(shown(api::kMemory), quantity("1Gi"));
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

TEST_F(Scenario, ARestoreByHandHoldsInAContainerThatWasMadeWhileADeletionWaited) {
  apply("p", "limits: {cpu: 1500m}, capacity: {example.com/gpu: 2}");
  node.pods = {gpuPod};
  markDeleted(model.bindings, *model.bindingOf(node));
  settle();
  model.createContainer(node);
  settle();
  ASSERT_EQ(node.limits.cpu, api::MilliCpu{1500});
  process.reset();
  restoreByHand(model, node);
  settle();
  EXPECT_EQ(node.limits.cpu, api::MilliCpu::unlimited());
}

TEST_F(Scenario, WhatANodeShowsWhileNoKubeletReportsIsNoOriginal) {
  apply("old", "capacity: {cpu: 64}");
  node.isHidden = true;
  node.kubeletIsDead = true;
  settle();
  api::Node unmarked = *model.nodes.find("n0");
  unmarked.state.mark.clear();
  model.writeStatus(unmarked);
  process.reset();
  model.bindings.erase(model.bindingOf(node)->meta.name);
  model.createContainer(node);
  node.isHidden = false;
  apply("old", "limits: {cpu: 1}, kubelet: {sync: Never}");
  remove("old");
  EXPECT_EQ(shown("cpu"), quantity("4"));
}

TEST_F(Scenario, ARestoreThatIsRepeatedWritesNoRecord) {
  apply("p", "limits: {cpu: 1}");
  calls.afterWrite = [this] {
    if (node.record.empty()) throw sim::Crash();
  };
  markDeleted(model.profiles, *model.profiles.find("p"));
  work(100, true);
  ASSERT_TRUE(node.record.empty() && model.bindingOf(node));
  calls.afterWrite = [this] { EXPECT_TRUE(node.record.empty()); };
  settle();
  checkNothingIsLeft(model);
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

TEST_F(Scenario, AnOutageEndsEvenWhileTheLeaseIsNotHeld) {
  sim::Machine& controlPlane = sim::addMachine(model, {.name = "a-control-plane", .controlPlane = true}, "b");
  apply("p", "limits: {memory: 2Gi}, nodeSelector: {matchLabels: {tier: a}}");
  setClusterOut(true);
  markDeleted(model.bindings, *model.bindingOf(node));
  pass(15s);
  controlPlane.limits.cpu = api::MilliCpu{100};
  model.now += 11s;
  setClusterOut(false);
  // Stepped by hand, as a process that stays for a node on trial would be.
  while (process->step(true)) ASSERT_FALSE(process->holdsLease());
  setClusterOut(true);
  controlPlane.limits.cpu = api::MilliCpu::unlimited();
  pass(20s);
  EXPECT_TRUE(model.bindingOf(node));
}

TEST_F(Scenario, AnOrphanStaysSizedAndIsAdoptedWithItsOriginals) {
  apply("first", "limits: {memory: 1Gi}, deletionPolicy: Orphan");
  remove("first");
  EXPECT_EQ(node.limits.memory, api::mebibytes(1024));
  apply("second", "limits: {memory: 2Gi}");
  remove("second");
  checkNothingIsLeft(model);
}

}  // namespace nodefit::test
