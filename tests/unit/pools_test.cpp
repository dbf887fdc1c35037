#include "edited_cluster.h"
#include "nodefit/plan/edit/outage.h"
#include "nodefit/plan/edit/scale.h"
#include "nodefit/plan/edit/undo.h"
#include "nodefit/plan/fleet/pool_plan.h"
#include "nodefit/plan/node/machine_step.h"

namespace nodefit::test {

class Pools : public EditedCluster {
 protected:
  static plan::FieldEdits memory(const char* amount) { return commands::readSizeFlag("--memory", amount).value(); }
  void scale(const plan::ScaleRequest& request) { commit(plan::scale(request, state_)); }
  [[nodiscard]] plan::PoolPlan planOf(const std::map<std::string, plan::Occupancy>& occupancies = {}) const {
    return plan::planPool(*state_.fleet.pool("p"), state_.fleet, plan::decide(state_.fleet), occupancies);
  }
  /// Makes the Machines that the pool lacks, and has them join.
  void grow() {
    for (api::Machine machine : planOf().toCreate) {
      machine.status.hasNode = true;
      state_.fleet.machines.push_back(std::make_shared<const api::Machine>(machine));
    }
  }
  static std::string namesOf(const plan::Snapshot<api::Machine>& machines) {
    std::vector<std::string> names;
    for (const auto& machine : machines) names.push_back(machine->nodeName());
    return join(names, " ");
  }
};

TEST_F(Pools, AnAutoscaledPoolCountsAtItsMaximumUnderATotal) {
  set("--total-memory=10g");
  scale({.pool = "p", .max = 2});
  EXPECT_EQ(assignmentOf("w1").size.limits.memory, api::mebibytes(2048));
  EXPECT_TRUE(planOf().toCreate.empty());
  EXPECT_EQ(conditionOf("set-all").reason, api::Reason::Sized);
}

TEST_F(Pools, APoolThatDoesNotFitGetsWhatDoesAndTheAutoscalerThatBound) {
  set("--total-memory=8g");
  scale({.pool = "p", .max = 9, .edits = memory("2g")});
  EXPECT_THAT(planOf().refusal.value_or(api::Condition{}).message, HasSubstr("room for 3 workers, and not for 9"));
  EXPECT_EQ(assignmentOf("w1").refusal, std::nullopt);
  const api::Pool pool = plan::forAutoscaler(*state_.pool("p"), state_.fleet, plan::decide(state_.fleet));
  EXPECT_EQ(pool.autoscalerAnnotations.at("nodefit.dev/cluster-api-autoscaler-node-group-max-size"), "3");
}

TEST_F(Pools, ANewWorkerWaitsForANodeWhoseLimitsCouldNotBeRead) {
  set("--total-memory=10g");
  scale({.pool = "p", .replicas = 1});
  const auto awaitedNode = [this] { return plan::decide(state_.fleet).expected.at("kind-p-1").awaitedNode; };
  EXPECT_EQ(awaitedNode(), "");
  for (const api::Reason reason : {api::Reason::RuntimeUnavailable, api::Reason::ClusterUnreachable}) {
    api::Binding unread = *state_.fleet.bindings.back();
    unread.conditions.set(0, {reason});
    state_.fleet.bindings.back() = std::make_shared<const api::Binding>(unread);
    EXPECT_EQ(awaitedNode(), unread.assignment.nodeName);
  }
}

TEST_F(Pools, TheProfileOfAnEmptyPoolIsReady) {
  scale({.pool = "p", .replicas = 0, .edits = memory("1g")});
  EXPECT_EQ(conditionOf("set-pool-p").reason, api::Reason::Sized);
}

TEST_F(Pools, TheEmptiestGoesFirstAndOneWithAVolumeNever) {
  scale({.pool = "p", .replicas = 4});
  grow();
  const api::Volume volume{.name = "pv", .claim = "default/data"};
  const std::map<std::string, plan::Occupancy> occupancies{{"kind-p-4", {.pods = {{}}}},
                                                           {"kind-p-3", {.volumes = {volume}}}};
  scale({.pool = "p", .replicas = 3});
  EXPECT_EQ(namesOf(planOf(occupancies).toRemove), "kind-p-2");
  scale({.pool = "p", .replicas = 0});
  EXPECT_EQ(namesOf(planOf(occupancies).toRemove), "kind-p-2 kind-p-1 kind-p-4");
  EXPECT_THAT(planOf(occupancies).refusal.value_or(api::Condition{}).message, HasSubstr("claim default/data"));
}

TEST_F(Pools, TheVolumeOfAnEarlierWorkerDoesNotKeepAMachineThatHasNoContainer) {
  scale({.pool = "p", .replicas = 1});
  state_.fleet.machines.push_back(std::make_shared<const api::Machine>(planOf().toCreate.at(0)));
  scale({.pool = "p", .replicas = 0});
  const api::Volume volume{.name = "pv", .claim = "default/data"};
  const plan::PoolPlan removal = planOf({{"kind-p-1", {.volumes = {volume}}}});
  EXPECT_EQ(namesOf(removal.toRemove), "kind-p-1");
  EXPECT_EQ(removal.refusal, std::nullopt);
}

TEST_F(Pools, ADeletedWorkerThatHasNotJoinedKeepsItsShareWhileItStaysForItsData) {
  set("--total-memory=12g");
  scale({.pool = "p", .replicas = 1});
  const auto shareOfW1 = [this] {
    return plan::decide(state_.fleet)
        .bindings.at(api::bindingName(state_.fleet.ownClusterId, "w1"))
        .goal()
        .limits.memory;
  };
  const std::optional<api::Bytes> besideTheWorker = shareOfW1();
  api::Machine worker = planOf().toCreate.at(0);
  scale({.pool = "p", .replicas = 0});
  ASSERT_GT(shareOfW1(), besideTheWorker);

  worker.meta.deletedAt = WallTime();
  worker.status.containerId = "container";
  worker.conditions.set(worker.meta.generation, {api::Reason::VolumeInUse});
  state_.fleet.machines.push_back(std::make_shared<const api::Machine>(worker));
  EXPECT_EQ(shareOfW1(), besideTheWorker);
}

TEST_F(Pools, UndoPassesOverTheAutoscalersReplicas) {
  scale({.pool = "p", .max = 3});
  scale({.pool = "p", .max = 5});
  api::Pool grown = *state_.pool("p");
  grown.spec.replicas = 2;
  state_.fleet.pools = {std::make_shared<const api::Pool>(grown)};
  commit(plan::undo({"pool/p"}, state_));
  EXPECT_EQ(state_.pool("p")->spec.text(), "0 to 3 workers");
  EXPECT_EQ(state_.pool("p")->spec.replicas, 2);
  EXPECT_THAT(plan::scale({.pool = "p", .replicas = 1}, state_).error().message, HasSubstr("--max none"));
}

TEST(KindCluster, AnotherToolsClusterIsUnsupportedAndItsOwnCommandIsNamed) {
  const auto refusalFor = [](const api::Node& node) {
    return plan::kindClusterOf({std::make_shared<const api::Node>(node)}, {}).error();
  };
  EXPECT_THAT(refusalFor({.state = {.providerId = "k3s://a"}}).message, HasSubstr("k3d node create"));
  EXPECT_THAT(refusalFor({.state = {.labels = {{"minikube.k8s.io/name", "a"}}}}).message,
              HasSubstr("minikube node add"));
  EXPECT_EQ(refusalFor({.state = {.providerId = "docker:////a"}}).reason, api::Reason::Unsupported);
}

TEST(KindCluster, AHostWithTooFewInotifyInstancesOrTooLittleDiskIsRefusedWithTheFix) {
  const api::Bytes plenty = api::mebibytes(50 << 10);
  EXPECT_TRUE(plan::checkHostRoom({128, 3, plenty}, 5));
  EXPECT_THAT(plan::checkHostRoom({128, 3, plenty}, 6).error().message, HasSubstr("fs.inotify.max_user_instances=512"));
  EXPECT_THAT(plan::checkHostRoom({512, 3, api::mebibytes(1500)}, 2).error().message, HasSubstr("docker system prune"));
}

TEST(Removal, AWorkerOnItsWayOutIsNotRestoredUnlessSomethingHoldsItUp) {
  api::Machine machine{.status = {.containerId = "id"}};
  api::Pool pool;
  EXPECT_FALSE(plan::isOnItsWayOut(machine, &pool));
  pool.meta.deletedAt = WallTime();
  EXPECT_TRUE(plan::isOnItsWayOut(machine, &pool));
  pool.conditions.set(pool.meta.generation, {api::Reason::VolumeInUse});
  EXPECT_FALSE(plan::isOnItsWayOut(machine, &pool));
  machine.meta.deletedAt = WallTime();
  EXPECT_TRUE(plan::isOnItsWayOut(machine, &pool));
  machine.conditions.set(machine.meta.generation, {api::Reason::DrainBlocked});
  EXPECT_FALSE(plan::isOnItsWayOut(machine, &pool));
}

TEST(Occupancy, AVolumeIsOnTheNodeThatItsAffinityNamesOrWhereItsHostPathIsUsed) {
  const auto volumesOn = [](const std::string& spec, const api::Pods& pods) {
    return plan::occupancyOf("a", pods, {api::decodeVolume(yaml("{spec: {" + spec + "}}"))}).volumes.size();
  };
  const std::string claim = "claimRef: {namespace: d, name: c}";
  const std::string onA =
      "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: k, operator: In, values: [a]}]}]}}";
  EXPECT_EQ(volumesOn(claim + ", " + onA, {}), 1);
  EXPECT_EQ(volumesOn(onA, {}), 0);
  EXPECT_EQ(volumesOn(claim + ", hostPath: {path: /x}", {{.claims = {"d/c"}}}), 1);
  EXPECT_EQ(volumesOn(claim + ", hostPath: {path: /x}", {}), 0);
  EXPECT_EQ(volumesOn(claim + ", nfs: {path: /x}", {{.claims = {"d/c"}}}), 0);
}

TEST(Evacuation, APodIsHomelessOnlyOnceItsOldSelfHasGoneAndTheSchedulerHasSpoken) {
  const api::Pod old{.name = "d/old", .uid = "1", .nodeName = "down", .owner = "web"};
  api::Pod going = old;
  going.isTerminating = true;
  const api::Pod turnedDown{.name = "d/new", .uid = "2", .owner = "web", .whyUnschedulable = "no room"};
  const api::Pod placed{.name = "d/new", .uid = "2", .nodeName = "up", .owner = "web"};
  EXPECT_EQ(plan::judgeEvacuation({"down"}, {old}, {going, turnedDown}).pending.size(), 1);
  EXPECT_EQ(plan::judgeEvacuation({"down"}, {old}, {turnedDown}).homeless, (StringMap{{"d/new", "no room"}}));
  EXPECT_EQ(plan::judgeEvacuation({"down"}, {old}, {going, placed}).moved, 1);
  EXPECT_EQ(plan::judgeEvacuation({"down"}, {{.name = "d/bare", .nodeName = "down"}}, {}).homeless.size(), 1);
}

}  // namespace nodefit::test
