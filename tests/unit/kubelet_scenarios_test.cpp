#include "scenario.h"

namespace nodefit::test {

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

TEST_F(Scenario, ARestartWaitsUntilANewPodWouldStayReadyButNotForOneAfterAnother) {
  model.kubeletMinor = 36;
  model.registerNode(node, "a");
  node.pods = {{.uid = "web", .workload = "web", .probePeriod = 10s, .ready = true}};
  node.pods[0].startedAt = model.wallTime();
  store("p", "limits: {cpu: 1}");
  pass(10s);
  EXPECT_EQ(node.restarts, 0);
  node.pods[0].startedAt = model.wallTime();
  pass(4s);
  EXPECT_EQ(node.restarts, 1);
}

TEST_F(Scenario, ARestartThatHasWaitedIsDroppedIfSomebodyElseHasSeenToIt) {
  model.kubeletMinor = 36;
  model.registerNode(node, "a");
  apply("p", "limits: {cpu: 1}");
  node.pods = {{.uid = "web", .workload = "web", .probePeriod = 10s, .ready = true}};
  node.pods[0].startedAt = model.wallTime();
  node.shown = node.kubelet = {};
  process.reset();
  pass(5s);
  node.startKubelet();
  settle();
  EXPECT_EQ(std::pair(reason("p"), node.restarts), std::pair(std::string("Sized"), 1));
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

TEST_F(Scenario, ANodeShowsRoomForItsPodsBeforeItsKubeletRestarts) {
  apply("p", "limits: {cpu: 500m}");
  node.pods = {{.name = "bound", .uid = "bound", .requests = {{"cpu", quantity("900m")}}}};
  const int restarts = node.restarts;
  calls.afterWrite = [&] { EXPECT_TRUE(node.restarts == restarts || model.podsFit(node)); };
  remove("p");
  EXPECT_EQ(node.restarts, restarts + 1);
}

TEST_F(Scenario, AKubeletThatWasResizedLiveRestartsOnceThePolicyIsGone) {
  for (const char* size : {"limits: {memory: 1Gi}", "limits: {memory: 4Gi}", "limits: {memory: 2Gi}"}) apply("p", size);
  EXPECT_EQ(node.restarts, 1);
  model.servesPolicy = false;
  settle();
  EXPECT_EQ(std::tuple(reason("p"), node.restarts, shown("memory")), std::tuple("Sized", 2, quantity("2Gi")));
}

TEST_F(Scenario, ALiveResizeRestartsAKubeletThatHasStartedWithoutUsSinceTheLastLook) {
  apply("p", "limits: {cpu: 1, pids: 4096}");
  node.shown = node.kubelet = {};
  store("p", "limits: {cpu: 2, pids: 4096}");
  pass(30s);
  EXPECT_EQ(std::pair(reason("p"), node.kubelet.pids.has_value()), std::pair(std::string("Sized"), true));
}

TEST_F(Scenario, OnCgroupV1TheLimitsThatPodsWereLentFallBeforeTheNodes) {
  model.cgroupVersion = 1;
  apply("p", "limits: {cpu: 2}, podView: Node");
  apply("p", "limits: {cpu: 1}, podView: Node");
  EXPECT_EQ(std::tuple(reason("p"), node.shown.podViewCpu), std::tuple("Sized", api::wholeCpus(1)));
}

TEST_F(Scenario, LoweringWhatPodsWereLentDoesNotHideAKubeletThatHasStartedWithoutUs) {
  model.cgroupVersion = 1;
  apply("p", "limits: {cpu: 2, pids: 4096}, podView: Node");
  node.shown = node.kubelet = {};
  store("p", "limits: {cpu: 1, pids: 4096}, podView: Node");
  pass(30s);
  EXPECT_EQ(std::pair(reason("p"), node.kubelet.pids.has_value()), std::pair(std::string("Sized"), true));
}

TEST_F(Scenario, TheSizeThatK3sStartedWithIsNotTakenForItsOriginal) {
  node.restart = api::Restart::WithNode;
  apply("p", "limits: {memory: 1Gi}");
  model.startContainer(node);
  remove("p");
  ASSERT_EQ(shown("memory"), quantity("1Gi"));
  apply("p", "limits: {memory: 4Gi}");
  model.startContainer(node);
  node.pods = {{.name = "large", .requests = {{"memory", quantity("2Gi")}}}};
  remove("p");
  EXPECT_FALSE(model.bindingOf(node));
}

TEST_F(Scenario, ANodeThatStillShowsAnEarlierSizeIsNotTakenToHoldIt) {
  model.servesPolicy = false;
  node.restart = api::Restart::WithNode;
  apply("p", "limits: {memory: 1Gi}");
  model.startContainer(node);
  remove("p");
  store("p", "limits: {memory: 1Gi}, kubelet: {sync: Never}");
  model.startContainer(node);
  pass(5s);
  EXPECT_EQ(reason("p"), "CapacityNotHeld");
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

TEST_F(Scenario, ANodeThatItsUserHasJustRestartedIsNotRestartedAgainToLoseItsDisk) {
  apply("p", "limits: {disk: 4Gi}, kubelet: {sync: AllowNodeRestart}");
  calls.afterWrite = [this] {
    if (node.files.empty() && node.disk) model.startContainer(node);
  };
  const int restarts = node.restarts;
  remove("p");
  EXPECT_EQ(node.restarts, restarts);
  checkNothingIsLeft(model);
}

TEST_F(Scenario, ARollBackDoesNotWaitForAKubeletThatWasDownBefore) {
  node.kubeletIsDead = true;
  store("p", "limits: {disk: 4Gi}, kubelet: {sync: AllowNodeRestart}");
  pass(150s);
  EXPECT_EQ(std::tuple(reason("p"), node.restarts), std::tuple("KubeletSyncFailed", 2));
}

}  // namespace nodefit::test
