#include "nodefit/plan/node/node_plan.h"

#include <nlohmann/json.hpp>

#include "nodefit/plan/fleet/decision.h"
#include "nodefit/plan/node/restart.h"
#include "nodefit/plan/node/trial.h"
#include "samples.h"

namespace nodefit::test {
namespace {

api::Node nodeNamed(const std::string& name) {
  return api::decodeNode(yaml("{metadata: {name: " + name + R"(}, status: {nodeInfo: {kubeletVersion: v1.34.3},
      capacity: {cpu: 8, memory: 32Gi, hugepages-2Mi: 64Mi}, allocatable: {cpu: 8, memory: 32Gi}}})"));
}

plan::Observation untouchedNode() {
  const api::Limits none{api::MilliCpu::unlimited(), api::Bytes::unlimited(), api::Bytes::unlimited(),
                         api::Processes::unlimited(), cpus("0-7")};
  return {.owner = "me",
          .node = nodeNamed("a"),
          .container = plan::ObservedContainer{.limits = none},
          .host = {.cpuCount = 8, .memory = api::mebibytes(32 << 10)},
          .policy = true,
          .machine = {.cpus = cpus("0-7")}};
}

/// Takes a plan's steps on an observation, and checks after each that the Node shows no more than the container has.
void carryOut(const plan::NodePlan& plan, plan::Observation& seen) {
  api::Node node = seen.node.value_or(api::Node{});
  plan::ObservedContainer container = seen.container.value_or(plan::ObservedContainer{});
  const auto write = [&](const plan::NodeUpdate& target) {
    node.state.mark = target.mark;
    for (const auto& [nodeResource, amount] : target.resources) node.state.resources[nodeResource] = amount;
    for (const auto& [resource, has] : api::Size{container.limits}.advertisedCapacity()) {
      RC_ASSERT(node.shown(api::NodeResource::capacity(resource)) <= has);
    }
  };
  if (plan.lowerNode) write(*plan.lowerNode);
  container.limits = plan.resize.orElse(container.limits);
  write({});
  if (plan.restartsKubelet()) write(plan.beforeKubelet);
  write(plan.finishNode);
  seen.node = node;
  seen.container = container;
  if (plan.kubelet) seen.kubelet.settings = plan.kubelet->settings;
  if (plan.restartsKubelet()) seen.kubelet.started = seen.kubelet.settings;
  seen.originals = plan.originalsAfter;
}

plan::Fleet fleetOf(const std::vector<api::Profile>& profiles) {
  plan::Fleet fleet;
  for (const api::Profile& one : profiles) {
    fleet.profiles.push_back(std::make_shared<api::Profile>(one));
    fleet.clusterOfProfile[one.meta.name] = one.meta.name;
    fleet.nodes[one.meta.name] = {std::make_shared<api::Node>(nodeNamed("a"))};
  }
  for (const auto& [name, wanted] : plan::nodesToPlace(fleet)) {
    fleet.placements[name] = plan::Placement{{"engine"}, "own", std::make_shared<api::Hardware>(cpus("0-3"))};
  }
  fleet.pinnedContainers["engine"] = {{"foreign", cpus("0-1")}, {"restored", cpus("0-3")}};
  return fleet;
}

}  // namespace

RC_GTEST_PROP(NodePlan, AnySizesInTurnNeverOverAdvertiseSettleAtOnceAndAreUndone,
              (const std::vector<std::uint8_t>& picks)) {
  plan::Observation seen = untouchedNode();
  for (const int pick : picks) {
    api::Size size{.kubelet = {.sync = pick % 2 == 0}};
    if (pick % 3 > 0) size.limits.cpu = api::MilliCpu{pick % 3 * 1500L};
    if (pick % 5 > 0) {
      size.limits = size.limits.orElse({.memory = api::mebibytes(pick % 5 * 512L), .swap = api::Bytes{}});
    }
    if (pick % 7 > 4) size.limits.cpus = api::CpuSet::firstN((pick % 7) - 4);
    carryOut(plan::planNode({.size = size}, seen).value(), seen);
    const plan::NodePlan again = plan::planNode({.size = size}, seen).value();
    RC_ASSERT(again.resize.empty() && !again.kubelet && !again.lowerNode && again.originalsAfter == seen.originals);
  }
  carryOut(plan::planNode({}, seen).value(), seen);
  RC_ASSERT(seen.originals.empty() && seen.kubelet.settings.empty());
  RC_ASSERT(seen.container.value_or(plan::ObservedContainer{}).limits.text() ==
            "cpu unlimited, pinned to 0-7, memory unlimited, pids unlimited");
  RC_ASSERT((plan::NodeUpdate{"", nodeNamed("a").state.resources}.isShownBy(seen.node.value_or(api::Node{}))));
}

TEST(NodePlan, AllocatableLosesReservationsEvictionAndHugePages) {
  const api::Size size = sizeOf(
      "limits: {cpu: 1500m, memory: 1Gi}, reserved: {cpu: 100m, memory: 200Mi}, kubelet: {evictionMemory: 100Mi}");
  EXPECT_EQ(plan::planNode({.size = size}, untouchedNode())->finishNode.mark,
            "v1 owner=me capacity:cpu=1500m capacity:memory=1Gi allocatable:cpu=1400m allocatable:memory=660Mi swap=");
}

TEST(NodePlan, WithoutThePolicyItWritesOnlyWhatTheKubeletWillAgreeWith) {
  plan::Observation seen = untouchedNode();
  seen.policy = false;
  EXPECT_EQ(plan::planNode({.size = sizeOf("limits: {cpu: 1500m, memory: 1G}")}, seen)->finishNode.mark,
            "v1 owner=me capacity:memory=976562Ki allocatable:cpu=1500m allocatable:memory=911026Ki swap=");
}

TEST(NodePlan, TheGuardStillAppliesAfterACrashThatLeftTheNodeLowered) {
  plan::Observation seen = untouchedNode();
  const api::Size size = sizeOf("limits: {memory: 1Gi}");
  seen.originals = plan::planNode({.size = size}, seen)->originalsBefore;
  api::Node node = nodeNamed("a");
  node.state.resources[api::NodeResource::allocatable("memory")] = quantity("960Mi");
  seen.node = node;
  EXPECT_TRUE(plan::planNode({.size = size}, seen)->guard.allocatable.contains("memory"));
  EXPECT_FALSE(plan::planNode({.size = size, .shrinkPolicy = api::ShrinkPolicy::Force}, seen)->guard.needsUsage());
}

TEST(NodePlan, AResourceThatOnlyALeftoverMarkExplainsStillNeedsHolding) {
  for (const char* spec : {"capacity: {pods: 2}", "capacity: {ephemeral-storage: 2Gi}"}) {
    plan::Observation seen = untouchedNode();
    seen.kubelet.disk = api::mebibytes(100 << 10);
    const plan::NodeUpdate left = plan::planNode({.size = sizeOf(spec)}, seen)->finishNode;
    api::Node node = nodeNamed("a");
    node.state.mark = left.mark;
    node.state.resources = left.resources;
    seen.node = node;
    EXPECT_TRUE(plan::planNode({.size = sizeOf(spec)}, seen)->hold.needed) << spec;
  }
}

TEST(NodePlan, AContainerThatWasNotPinnedIsRestoredToTheCpusThatItsHostHasByThen) {
  plan::Observation seen = untouchedNode();
  carryOut(plan::planNode({.size = {.limits = {.cpus = cpus("1")}}}, seen).value(), seen);
  seen.machine.cpus = cpus("0-15");
  EXPECT_EQ(plan::planNode({}, seen)->resize.cpus, cpus("0-15"));
}

TEST(NodePlan, ANodeStaysSmallUntilItsKubeletRestartsThoughItsSettingsAreGone) {
  plan::Observation seen = untouchedNode();
  carryOut(plan::planNode({.size = sizeOf("limits: {memory: 1Gi}")}, seen).value(), seen);
  const api::NodeResource memory = api::NodeResource::allocatable("memory");
  const std::optional<api::Quantity> sized = seen.node.value_or(api::Node{}).shown(memory);
  seen.kubelet.settings = {};
  const plan::NodePlan restore = plan::planNode({}, seen).value();
  EXPECT_EQ(restore.beforeKubelet.resources.at(memory), sized);
  EXPECT_EQ(restore.finishNode.resources.at(memory), quantity("32Gi"));
}

TEST(NodePlan, ANodeIsLoweredNoFurtherAfterItsPodsAreCheckedAgain) {
  plan::Observation seen = untouchedNode();
  const api::Size previous = sizeOf("limits: {cpu: 500m}");
  carryOut(plan::planNode({.size = previous}, seen).value(), seen);
  seen.policy = false;
  api::Node reset = nodeNamed("a");
  reset.state.mark = seen.node.value_or(api::Node{}).state.mark;
  seen.node = reset;
  const plan::NodePlan plan = plan::planNode({.size = sizeOf("limits: {cpu: 1}"), .previous = previous}, seen).value();
  const api::NodeResource cpu = api::NodeResource::allocatable("cpu");
  EXPECT_EQ(plan.beforeKubelet.resources.at(cpu), quantity("500m"));
  EXPECT_EQ(plan.lowerNode.value_or(plan::NodeUpdate{}).resources.at(cpu), quantity("500m"));
}

TEST(NodePlan, AResourceThatStaysTheSameIsNotCheckedWhileATrialRuns) {
  plan::Observation seen = untouchedNode();
  const plan::Target target{.size = sizeOf("limits: {memory: 400Mi}, capacity: {pods: 2}"),
                            .previous = sizeOf("limits: {memory: 1Gi}, capacity: {pods: 2}")};
  carryOut(plan::planNode(target, seen).value(), seen);
  EXPECT_TRUE(plan::planNode(target, seen)->guard.allocatable.contains("pods"));
  seen.record.trial = api::Trial{target.goal(), {.memory = api::Bytes::unlimited()}};
  EXPECT_FALSE(plan::planNode(target, seen)->guard.allocatable.contains("pods"));
}

TEST(NodePlan, TheCpusOfAKubeletThatStartedPinnedAreNoOriginal) {
  plan::Observation seen = untouchedNode();
  api::Node node = nodeNamed("a");
  const api::NodeResource cpu = api::NodeResource::capacity("cpu");
  node.state.resources[cpu] = quantity("1");
  seen.node = node;
  const api::Size size = sizeOf("limits: {cpu: 500m}, kubelet: {sync: Never}");
  EXPECT_EQ(plan::planNode({.size = size}, seen)->originalsBefore.resources.at(cpu), quantity("8"));
}

TEST(Record, OneOfTheFirstTwoReleasesOpensAndANewOneComesBackWhole) {
  const api::Record old = api::decodeRecord(yaml(R"({format: 1, containerID: abc, engineID: e, kubeletSynced: true,
      limits: {cpu: unlimited, cpus: 0-3}, node: {"capacity:cpu": "4", "capacity:a.io/gpu": ""}})"))
                              .value();
  EXPECT_EQ(std::tuple(old.originals.limits.text(), old.originals.resources.size(), old.originals.kubeletSynced),
            std::tuple("cpu unlimited, pinned to 0-3", 2, true));
  const api::Goal goal{sizeOf("limits: {pids: 40}"), api::ShrinkPolicy::Force};
  const api::Record whole{old.originals, "a.b", "its-uid",
                          api::Trial{goal, {.pids = api::Processes::unlimited()}, true},
                          api::Failure{goal, {api::Reason::NodeStarved, "why"}}};
  EXPECT_EQ(api::decodeRecord(Value(api::encodeRecord(whole))), whole);
  EXPECT_FALSE(api::decodeRecord(yaml("{format: 3}")));
}

TEST(NodePlan, AKubeletRestartsToBeShownItsPids) {
  const plan::NodePlan plan = plan::planNode({.size = sizeOf("limits: {pids: 4096}")}, untouchedNode()).value();
  EXPECT_TRUE(plan.kubelet.value_or(api::KubeletChange{}).settings.liftsTaskLimit);
  EXPECT_EQ(plan.restartFor, std::vector<std::string>{"limits.pids"});
}

TEST(ShrinkGuard, UseMustLeaveATenthFree) {
  const plan::ShrinkGuard guard{.node = {.memory = api::Bytes{1000}}};
  EXPECT_TRUE(guard.check({.usage = {.node = {.memory = api::Bytes{900}}}}));
  EXPECT_TRUE(
      api::refusedAs(guard.check({.usage = {.node = {.memory = api::Bytes{901}}}}), api::Reason::ShrinkBlocked));
}

TEST(ShrinkGuard, PodsThatBelongToTheNodeAreNeverPodsToMove) {
  const plan::ShrinkGuard guard{.allocatable = {{"cpu", quantity("1")}}};
  const auto adviceFor = [&guard](const char* ofDaemon) {
    const api::Pod daemon{.kind = api::Pod::Kind::Daemon, .requests = {{"cpu", quantity(ofDaemon)}}};
    return guard.check({.pods = {daemon, {.requests = {{"cpu", quantity("1")}}}}}).error().message;
  };
  EXPECT_THAT(adviceFor("1"), HasSubstr("move some pods"));
  EXPECT_THAT(adviceFor("2"), testing::Not(HasSubstr("move")));
}

TEST(ShrinkGuard, AControlPlaneMustFitWhatItUsesWithoutItsOtherPodsEvenUnderForce) {
  const plan::ShrinkGuard guard{.node = {.memory = api::Bytes{1000}}, .forced = true, .controlPlane = true};
  const auto fits = [&guard](std::int64_t ofStaticPods) {
    return guard.check(
        {.usage = {{.memory = api::Bytes{5200}}, {.memory = api::Bytes{5000}}, {.memory = api::Bytes{ofStaticPods}}}});
  };
  EXPECT_TRUE(fits(700));
  EXPECT_TRUE(api::refusedAs(fits(701), api::Reason::TooSmall));
}

TEST(ShrinkGuard, ForceNamesTheYoungestPodsThatNoLongerFit) {
  const plan::ShrinkGuard guard{.allocatable = {{"cpu", quantity("1")}}, .forced = true};
  const auto pod = [](const char* name, int second) {
    return api::Pod{
        .name = name, .createdAt = WallTime(std::chrono::seconds(second)), .requests = {{"cpu", quantity("1")}}};
  };
  EXPECT_THAT(guard.casualties({.pods = {pod("a", 2), pod("b", 1)}}),
              testing::ElementsAre(HasSubstr("no room for a,")));
}

TEST(RestartLocks, AreBoundedAndKeepWhatARestartDisturbedUntilItIsBack) {
  plan::RestartLocks locks(2);
  EXPECT_TRUE(locks.take("a", {"web"}));
  EXPECT_TRUE(locks.take("b", {}));
  EXPECT_FALSE(locks.take("c", {}));
  locks.restarted("a");
  EXPECT_FALSE(locks.take("c", {"web"}));
  locks.release("a");
  EXPECT_TRUE(locks.take("c", {"web"}));
}

TEST(RestartLocks, FromKubernetes135ARestartDisturbsNoWorkload) {
  const api::Pods pods{{.workload = "web", .probePeriod = std::chrono::seconds(10)}};
  const WallTime now = WallTime() + std::chrono::hours(1);
  api::Pods young = pods;
  young.front().startedAt = now - std::chrono::seconds(5);
  EXPECT_THAT(plan::disturbedByRestart("c", {.state = {.kubeletMinor = 35}}, young, false, now), testing::SizeIs(1));
  EXPECT_THAT(plan::disturbedByRestart("c", {.state = {.kubeletMinor = 34}}, pods, false, now), testing::SizeIs(1));
  EXPECT_THAT(plan::disturbedByRestart("c", {.state = {.kubeletMinor = 35}}, pods, false, now), testing::IsEmpty());
  EXPECT_THAT(plan::disturbedByRestart("c", {.state = {.kubeletMinor = 35}}, pods, true, now),
              testing::ElementsAre("c"));
}

TEST(Decision, ANodeThatSharesAWholePoolClaimsNoCpu) {
  plan::Fleet fleet = fleetOf({profile("c1", "cpuPinning: {}"), profile("c2", "cpuPinning: {cpusPerNode: 1}")});
  fleet.bindings = {
      std::make_shared<api::Binding>(api::Meta{"a.c1"}, plan::decide(fleet).bindings.at("a.c1").assignment)};
  EXPECT_EQ(plan::decide(fleet).bindings.at("a.c2").assignment.size.limits.cpus, cpus("2"));
}

TEST(Retry, HoldsOffOnlyTheGoalThatFailedFromWhenThatWasReported) {
  const Time start;
  const api::Goal failed{sizeOf("limits: {cpu: 1}")};
  plan::Retry retry;
  retry.noteFailure({failed, {api::Reason::KubeletSyncFailed, ""}});
  EXPECT_TRUE(retry.standingFailure(failed, start + std::chrono::minutes(11)));
  retry.noteReported(start);
  EXPECT_TRUE(retry.standingFailure(failed, start + std::chrono::minutes(9)));
  EXPECT_FALSE(retry.standingFailure(failed, start + std::chrono::minutes(11)));
  EXPECT_FALSE(retry.standingFailure({sizeOf("limits: {cpu: 2}")}, start));
}

TEST(ResetStreak, NeedsThreeResetsInARowAndThenFades) {
  const auto at = [](int second) { return Clock::time_point(std::chrono::seconds(1000 + second)); };
  plan::ResetStreak streak;
  for (const int second : {0, 10, 20}) streak.note("one version", at(second));
  EXPECT_FALSE(streak.persists(at(20)));
  for (const int second : {21, 31}) streak.note(std::to_string(second), at(second));
  EXPECT_TRUE(streak.persists(at(31)));
  EXPECT_FALSE(streak.persists(at(60)));
}

TEST(Decision, SlicesAreDisjointAcrossClustersAndAvoidCpusThatOthersHavePinned) {
  const std::string spec = "cpuPinning: {cpusPerNode: 1}";
  const plan::Fleet fleet = fleetOf({profile("c1", spec), profile("c2", spec), profile("c3", spec)});
  const plan::Decision decision = plan::decide(fleet);
  EXPECT_EQ(decision.bindings.at("a.c1").assignment.size.limits.cpus, cpus("2"));
  EXPECT_EQ(decision.bindings.at("a.c2").assignment.size.limits.cpus, cpus("3"));
  EXPECT_EQ(decision.bindings.at("a.c3").assignment.refusal.value_or(api::Condition{}).reason,
            api::Reason::CPUPoolExhausted);
}

TEST(Trial, ALimitThatARestoreHasPutBackIsNotRaisedAgain) {
  plan::Observation seen = untouchedNode();
  seen.record.originals.limits.cpu = api::MilliCpu{1200};
  seen.record.trial = {.goal = {{.limits = {.cpu = api::MilliCpu{10}}}}, .before = {.cpu = api::MilliCpu{1500}}};
  const auto takenBackFrom = [&seen](api::MilliCpu present) {
    seen.container->limits.cpu = present;
    return plan::limitsToTakeBack(seen).cpu;
  };
  EXPECT_EQ(takenBackFrom({10}), api::MilliCpu{1500});
  EXPECT_EQ(takenBackFrom({1200}), std::nullopt);
}

}  // namespace nodefit::test
