#include "edited_cluster.h"

namespace nodefit::test {

using Layers = EditedCluster;
using Totals = EditedCluster;

constexpr const char* kOnlyW1 = "nodeSelector: {matchLabels: {kubernetes.io/hostname: w1}}, priority: 5, ";

TEST_F(Layers, AProfileThatDoesNotMergeHidesThoseBeneath) {
  apply("base", "limits: {cpu: 1, pids: 100}");
  apply("top", kOnlyW1 + std::string("limits: {cpu: 2}"));
  EXPECT_EQ(assignmentOf("w1").size.text(), "cpu 2");
}

TEST_F(Layers, EachFieldComesFromTheHighestProfileThatNamesIt) {
  apply("base", "limits: {cpu: 1, pids: 100}, labels: {a: '1', b: '1'}");
  apply("top", kOnlyW1 + std::string("mergePolicy: Merge, limits: {cpu: 2}, labels: {b: '2'}, unset: [limits.pids]"));
  EXPECT_EQ(assignmentOf("w1").size.text(), "cpu 2, label a=1, label b=2");
  EXPECT_EQ(assignmentOf("w1").sourceOfEachField(),
            (StringMap{{"labels.a", "base"}, {"labels.b", "top"}, {"limits.cpu", "top"}, {"limits.pids", "top"}}));
  remove("top");
  EXPECT_EQ(assignmentOf("w1").size.text(), "cpu 1, pids 100, label a=1, label b=1");
}

TEST_F(Layers, ARuleThatTwoProfilesBreakBetweenThemNamesBoth) {
  apply("base", "limits: {memory: 2Gi, swap: 1Gi}");
  apply("top", kOnlyW1 + std::string("mergePolicy: Merge, unset: [limits.memory]"));
  EXPECT_THAT(sizes(), HasSubstr("w1: limits.swap of profile base needs limits.memory, which profile top unsets"));
}

TEST_F(Layers, ASuspendedLayerKeepsItsNodeAndTheOthersSaySo) {
  apply("base", "limits: {pids: 100}");
  apply("top", kOnlyW1 + std::string("mergePolicy: Merge, limits: {cpu: 2}"));
  patchSpec("top", "suspend: true");
  apply("base", "limits: {pids: 200}");
  EXPECT_EQ(sizes(), "c: pids 200; w1: cpu 2, pids 100; w2: pids 200");
  EXPECT_EQ(conditionOf("base"),
            (api::Condition{api::Reason::Suspended, "node w1 is left as it is while profile top is suspended"}));
}

TEST_F(Layers, WhatAnOrphanedNodeHasLiesBeneathEveryProfile) {
  apply("gone", kOnlyW1 + std::string("limits: {cpu: 1, pids: 100}, deletionPolicy: Orphan"));
  remove("gone");
  set("w1 --cpus=2");
  EXPECT_EQ(sizes(), "w1: cpu 2, pids 100");
  remove("set-node-w1");
  EXPECT_EQ(sizes(), "w1: cpu 1, pids 100");
}

TEST_F(Layers, ANodeThatIsOrphanedAndSetAtOnceKeepsAllThatItHad) {
  apply("base", kOnlyW1 + std::string("limits: {pids: 100}, deletionPolicy: Orphan"));
  set("w1 --memory=1g");
  patchSpec("base", "suspend: true");
  remove("set-node-w1");
  state_ = state_.after(plan::remove({"base"}, state_)->changes);
  set("w1 --cpus=2");
  EXPECT_EQ(sizes(), "w1: cpu 2, memory 1Gi, pids 100");
}

TEST_F(Totals, ACeilingHoldsBeforeDuringAndAfterAnOverride) {
  set("--total-memory=6g");
  set("w1 --memory=4g");
  EXPECT_EQ(sizes(), "c: memory 1536Mi; w1: memory 4Gi; w2: memory 512Mi");
  remove("set-node-w1");
  EXPECT_EQ(sizes(), "c: memory 2Gi; w1: memory 2Gi; w2: memory 2Gi");
  set("--total-memory=none --memory=3g");
  EXPECT_EQ(sizes(), "c: memory 3Gi; w1: memory 3Gi; w2: memory 3Gi");
}

TEST_F(Totals, ASuspendedNodesLimitStillComesOffIt) {
  set("--total-memory=6g");
  set("w1 --memory=4g");
  patchSpec("set-node-w1", "suspend: true");
  set("--pids=4000");
  EXPECT_EQ(sizes(), "c: memory 1536Mi, pids 4000; w1: memory 4Gi; w2: memory 512Mi, pids 4000");
}

TEST_F(Totals, TheControlPlaneGetsWhatItNeedsAndTheWorkersTheRest) {
  addNode("w3");
  set("--total-cpus=2");
  EXPECT_EQ(sizes(), "c: cpu 950m; w1: cpu 350m; w2: cpu 350m; w3: cpu 350m");
}

TEST_F(Totals, NodesThatAdvertiseShareInProportion) {
  apply("small", "mergePolicy: Merge, nodeSelector: {matchLabels: {role: w}}, capacity: {memory: 16Gi}");
  apply("large", kOnlyW1 + std::string("mergePolicy: Merge, capacity: {memory: 48Gi}"));
  set("--total-memory=6g");
  EXPECT_EQ(assignmentOf("c").size.limits.memory, api::mebibytes(2048));
  EXPECT_EQ(assignmentOf("w1").size.limits.memory, api::mebibytes(3072));
  EXPECT_EQ(assignmentOf("w2").size.limits.memory, api::mebibytes(1024));
}

TEST_F(Totals, OwnLimitsThatLeaveTooLittleAreRefused) {
  set("--total-memory=4g");
  set("w1 --memory=4g");
  EXPECT_THAT(conditionOf("set-all").message, HasSubstr("would take 4Gi, which leaves too little"));
}

TEST_F(Totals, TheSharesNeverComeToMoreThanTheTotal) {
  addNode("w3");
  apply("large", kOnlyW1 + std::string("mergePolicy: Merge, capacity: {cpu: 3}"));
  for (std::int64_t millis = 1500; millis <= 8000; millis += 137) {
    set(fmt::format("--total-cpus={}m", millis));
    std::int64_t sum = 0;
    for (const auto& binding : state_.fleet.bindings) {
      sum += binding->assignment.size.limits.cpu.value_or(api::MilliCpu{}).value;
    }
    EXPECT_THAT(millis - sum, testing::AllOf(testing::Ge(0), testing::Lt(40))) << sizes();
  }
}

}  // namespace nodefit::test
