#include "fake_node.h"
#include "nodefit/plan/node/disk.h"
#include "nodefit/plan/node/health.h"
#include "nodefit/plan/node/incidents.h"
#include "nodefit/plan/node/kubelet_start.h"
#include "scenario.h"

namespace nodefit::test {
namespace {

using api::mebibytes;
using testing::ElementsAre;

constexpr const char* kWithDisk = "limits: {disk: 2Gi}, kubelet: {sync: AllowNodeRestart}";

TEST_F(Scenario, ADiskIsRefusedWithTheFlagToAddAndNothingIsTouched) {
  apply("p", "limits: {disk: 2Gi, cpu: 1}");
  EXPECT_THAT(condition("p").message, HasSubstr("--allow-restart"));
  EXPECT_EQ(std::tuple(node.restarts, node.limits.cpu), std::tuple(0, node.created.cpu));
}

TEST_F(Scenario, ADiskComesWithOneRestartAndGoesWithAnother) {
  apply("p", kWithDisk);
  EXPECT_EQ(std::tuple(reason("p"), node.disk, node.restarts), std::tuple("Sized", mebibytes(2048), 1));
  EXPECT_EQ(shown("ephemeral-storage"), quantity("1844Mi"));
  apply("p", "limits: {disk: 2Gi, bandwidth: 50M}");
  EXPECT_EQ(std::tuple(reason("p"), node.restarts), std::tuple("Sized", 1));
  remove("p");
  EXPECT_EQ(std::tuple(node.disk, node.shown.limits.bandwidth, node.restarts),
            std::tuple(std::nullopt, std::nullopt, 2));
}

TEST_F(Scenario, ADiskBelowWhatIsInUseIsBlockedEvenUnderForce) {
  apply("p", kWithDisk);
  apply("p", "limits: {disk: 512Mi}, kubelet: {sync: AllowNodeRestart}, shrinkPolicy: Force");
  EXPECT_EQ(std::tuple(reason("p"), node.disk, node.restarts), std::tuple("ShrinkBlocked", mebibytes(2048), 1));
}

TEST_F(Scenario, ANodeThatDoesNotComeUpWithItsDiskIsStartedAsItWasAndNoReconcileWaitsForThat) {
  node.kubeletBreaks = true;
  store("p", kWithDisk);
  const Time before = model.now;
  work(100, true);
  EXPECT_EQ(std::tuple(node.restarts, model.now), std::tuple(1, before));
  pass(119s);
  EXPECT_EQ(node.restarts, 1);
  pass(30s);
  EXPECT_EQ(std::tuple(reason("p"), node.disk, node.restarts), std::tuple("KubeletSyncFailed", std::nullopt, 2));
}

TEST_F(Scenario, ANodeThatDoesNotComeUpIsStartedAsItWasByTheNextProcessToo) {
  node.kubeletBreaks = true;
  store("p", kWithDisk);
  work(100, true);
  process.reset();
  pass(150s);
  EXPECT_EQ(std::tuple(reason("p"), node.disk, node.restarts), std::tuple("KubeletSyncFailed", std::nullopt, 2));
}

TEST_F(Scenario, ABlockedRestoreDoesNotKeepRestartingANodeThatDoesNotComeUp) {
  apply("p", "limits: {disk: 2Gi}, capacity: {example.com/gpu: 2}, kubelet: {sync: AllowNodeRestart}");
  node.pods = {gpuPod};
  markDeleted(model.bindings, *model.bindingOf(node));
  settle();
  ASSERT_EQ(model.bindingOf(node)->currentCondition().reason, api::Reason::ShrinkBlocked);

  // The new container lacks the disk of the previous size, and does not come up with it.
  node.kubeletBreaks = true;
  model.createContainer(node);
  const int before = node.restarts;
  pass(9min);
  EXPECT_EQ(node.restarts - before, 2);
  EXPECT_THAT(model.bindingOf(node)->currentCondition().message,
              HasSubstr("could not be put back: the node did not come up"));
}

TEST_F(Scenario, ANodeIsNotReadyUntilItHasReportedAfterItsRestart) {
  const auto report = [this] {
    api::Node reported = *model.nodes.find("n0");
    reported.reportedAt = std::chrono::ceil<std::chrono::seconds>(model.wallTime());
    model.writeStatus(reported);
  };
  report();
  pass(5s);
  store("p", kWithDisk);
  pass(30s);
  EXPECT_EQ(model.bindingOf(node)->currentCondition().message, "waiting for its Node to report again");
  pass(60s);
  EXPECT_THAT(condition("p").message, HasSubstr("has not reported since the container started"));
  report();
  pass(40s);
  EXPECT_EQ(reason("p"), "Sized");
}

TEST_F(Scenario, ANodeThatWasNotReadyBeforeIsSizedWithANoteAndOneThatFallsLaterIsNot) {
  const auto sayNotReady = [this] {
    api::Node unready = *model.nodes.find("n0");
    unready.state.notReadySince = model.wallTime();
    unready.state.saysItIsNotReady = true;
    model.writeStatus(unready);
    pass(2min);
  };
  sayNotReady();
  store("p", "limits: {cpu: 1}");
  pass(10s);
  EXPECT_EQ(reason("p"), "Sized");
  EXPECT_THAT(model.bindingOf(node)->currentCondition().message, HasSubstr("was not Ready before"));
  sayNotReady();
  EXPECT_EQ(reason("p"), "NodeNotReady");
}

TEST(Disk, MinikubeGetsNoneAndKeepsOneUntilItsOwnToolStartsIt) {
  plan::Observation seen{.container = plan::ObservedContainer{.startedAt = WallTime() + 1s, .isOfMinikube = true}};
  EXPECT_THAT(plan::planNode({.size = sizeOf(kWithDisk)}, seen).error().message, HasSubstr("only `minikube start`"));
  const api::KubeletSettings withDisk{.limits = {.disk = mebibytes(2048)}};
  seen.kubelet = {.settings = withDisk, .started = withDisk, .healthy = true, .enforced = withDisk.limits};
  EXPECT_FALSE(plan::planNode({.purpose = plan::Purpose::Restore}, seen)->restartsNode);
  EXPECT_THAT(plan::faultAfterRestore(seen).message, HasSubstr("`minikube start`"));
  EXPECT_FALSE(plan::faultAfterRestore(seen).mayPass);
}

TEST(Restore, AKubeletThatIsDownOrHasNotReportedMayHaveJustBeenStarted) {
  plan::Observation seen{.container = plan::ObservedContainer{.startedAt = WallTime() + 60s}};
  EXPECT_THAT(plan::faultAfterRestore(seen), testing::FieldsAre(HasSubstr("does not run"), true));
  seen.kubelet.healthy = true;
  seen.node = api::Node{};
  seen.node->reportedAt = WallTime() + 59s;
  EXPECT_THAT(plan::faultAfterRestore(seen), testing::FieldsAre(HasSubstr("has not reported"), true));
  seen.node->reportedAt = WallTime() + 61s;
  EXPECT_EQ(plan::faultAfterRestore(seen).message, "");
}

TEST(Top, APodThatARestartedKubeletRefusedWasEvictedThen) {
  const api::Pod pod = api::decodePod(yaml(R"(
metadata:
  creationTimestamp: "2027-01-01T00:00:00Z"
  managedFields: [{manager: kubelet, subresource: status, time: "2027-01-01T05:00:00Z"}]
status: {phase: Failed, reason: Evicted, message: "Pod was rejected: The node had condition: [DiskPressure]. "})"));
  EXPECT_EQ(pod.evictedAt, parseTime("2027-01-01T05:00:00Z"));
}

TEST(Disk, TheHostNeedsRoomForTheDiskAndForTheCopy) {
  const auto exceeds = [](std::optional<api::Bytes> to, std::int64_t freeMebibytes) {
    const api::Preflight preflight{.diskInUse = mebibytes(1000), .freeOnHost = mebibytes(freeMebibytes)};
    return api::refusedAs(plan::checkRoomToMove({to}, preflight), api::Reason::ExceedsHost);
  };
  EXPECT_FALSE(exceeds(mebibytes(2048), 1100));
  EXPECT_TRUE(exceeds(mebibytes(4096), 1100));
  EXPECT_TRUE(exceeds(mebibytes(2048), 1099));
  EXPECT_TRUE(exceeds(std::nullopt, 1099));
}

TEST(Disk, MoreFilesThanItCanHaveInodesForAreRefused) {
  const auto check = [](std::int64_t fileCount) {
    return plan::checkRoomToMove({mebibytes(1024)}, {.freeOnHost = mebibytes(9000), .fileCount = fileCount});
  };
  EXPECT_TRUE(check(200'000));
  EXPECT_THAT(check(250'000).error().message, HasSubstr("262144 inodes"));
}

TEST(Disk, AFileSystemIsNeverSmallerThanWhatTheNodeShows) {
  EXPECT_EQ(plan::fileSystemFor(mebibytes(2048)), mebibytes(2048));
  EXPECT_EQ(plan::fileSystemFor(mebibytes(2049)), mebibytes(2064));
  EXPECT_EQ(plan::fileSystemFor({2'000'000'000}).value, 2'000'003'072);
}

TEST(Pids, PodsLeaveATenthBesideTheDaemons) {
  EXPECT_EQ(plan::pidsForPods({1000}, {120}).value, 780);
  EXPECT_EQ(plan::pidsForPods({100}, {120}).value, 1);
}

TEST(Top, TheKernelsLogTellsWhoseLimitKilled) {
  using enum api::OomKill::Cause;
  const std::string pod = "/docker/abc/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod1_2.slice";
  const auto record = [](const std::string& full, const std::string& victim) {
    return fmt::format("6,9,70000000,-;oom-kill:constraint=C,{},task_memcg={}/c.scope,task=hog,pid=7,uid=0\n", full,
                       victim);
  };
  const std::string ofK3d = "/system.slice/docker-abc.scope/kubepods/burstable/pod5-6";
  FakeNode fake;
  fake.put("/proc/uptime", "9999.5 7.0\n");  // The host has slept.
  fake.kernelRecords = {record("oom_memcg=/docker/abc", pod),
                        record("oom_memcg=" + pod + "/c.scope", pod),
                        record("oom_memcg=/docker/abc/kubepods", "/docker/abc/kubepods/burstable/pod3-4"),
                        record("oom_memcg=" + ofK3d, ofK3d),
                        record("global_oom", "/docker/abc/system.slice"),
                        record("oom_memcg=/docker/other", "/docker/other")};
  const auto reply = api::decodeReply(api::encodeReply(agent::answer(fake.system(), "/agent", api::TakeSample{"abc"})));
  EXPECT_THAT(std::get<api::Sample>(reply.value()).kills,
              ElementsAre(api::OomKill{30s, "hog", "1-2", NodeSize}, api::OomKill{30s, "hog", "1-2", PodLimit},
                          api::OomKill{30s, "hog", "3-4", NodeSize}, api::OomKill{30s, "hog", "5-6", PodLimit},
                          api::OomKill{30s, "hog", "", HostMemory}));
}

TEST(Top, OnlyAnIncidentOfTheNodesSizeNamesASet) {
  using enum api::OomKill::Cause;
  const WallTime now = WallTime() + 10h;
  const api::Pods pods{{.name = "a/hog", .uid = "1"},
                       {.name = "a/full",
                        .evictedAt = now - 5s,
                        .evictionMessage = "The node was low on resource: ephemeral-storage. Threshold 1"},
                       {.name = "a/own",
                        .evictedAt = now - 4s,
                        .evictionMessage = R"(Usage of EmptyDir volume "v" exceeds the limit "1Mi". )"},
                       {.name = "a/unlogged", .uid = "2", .oomKilledAt = now - 3s}};
  std::vector<std::string> lines;
  for (const plan::Incident& incident :
       plan::incidentsOn("n", {.memory = mebibytes(1024), .disk = mebibytes(2048)},
                         {{2h, "old", "1", NodeSize}, {9s, "x", "1", NodeSize}, {8s, "x", "1", PodLimit}}, pods, now)) {
    lines.push_back(fmt::format("{} {} {}", incident.pod, incident.cause, cut(incident.message, '`').second));
  }
  EXPECT_THAT(lines,
              ElementsAre("a/hog NodeSize nodefit set n --memory 2Gi`", "a/hog PodLimit ",
                          "a/full NodeSize nodefit set n --disk 4Gi`", "a/own PodLimit ", "a/unlogged Unknown "));
}

}  // namespace
}  // namespace nodefit::test
