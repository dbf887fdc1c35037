#include "edited_cluster.h"
#include "nodefit/plan/edit/like.h"

namespace nodefit::test {

using Set = EditedCluster;

TEST_F(Set, WritesOnlyTheFieldsThatItWasGiven) {
  set("-l=role=w --pids=512 --taint=dedicated=db:NoSchedule");
  set("--cpus=2");
  set("w1 --label=zone=b");
  EXPECT_EQ(specText("set-all"), "cpu 2");
  EXPECT_EQ(specText("set-node-w1"), "label zone=b");
  EXPECT_EQ(state_.fleet.profiles.size(), 3);
}

TEST_F(Set, LabelsAndTaintsAreAddedAndRemovedOneByOne) {
  set("w1 --label=a=1,b=2 --taint=x=y:NoSchedule --taint=x:no-execute");
  set("w1 --label=a- --taint=x:NoSchedule-");
  EXPECT_EQ(sizes(), "w1: label b=2, taint x:NoExecute");
}

TEST_F(Set, AGroupOfNodesWithDifferentSlicesDoesNotGetTheirPool) {
  set("w1 --cpuset-cpus=2-7 --cpus-per-node=1");
  set("w2 --cpuset-cpus=2-7 --cpus-per-node=2");
  set("--pids=100");
  EXPECT_EQ(specText("set-all"), "pids 100");
}

TEST_F(Set, WhatSomebodyGaveAProfileBesideItsSizeStays) {
  set("--cpus=2");
  patchSpec("set-all", "deletionPolicy: Orphan, priority: 7");
  set("--pids=100");
  EXPECT_EQ(assignmentOf("c").deletionPolicy, api::DeletionPolicy::Orphan);
  EXPECT_EQ(state_.profile("set-all")->spec.priority, 7);
}

TEST_F(Set, MemoryBringsAThresholdThatGivesWayToAnyOther) {
  apply("file", "nodeSelector: {matchLabels: {role: w}}, limits: {memory: 1Gi}, kubelet: {evictionMemory: 300Mi}");
  set("--memory=2g");
  EXPECT_TRUE(assignmentOf("c").size.kubelet.autoEviction);
  EXPECT_EQ(assignmentOf("w1").size.kubelet.evictionMemory, api::mebibytes(300));
}

TEST_F(Set, AFieldThatIsNotGivenKeepsItsValue) {
  set("--cpus=2 --memory=4g --reserved-memory=1g");
  set("w2 --capacity=a.io/gpu=2");
  set("-l=role=w --memory=none");
  EXPECT_EQ(sizes(), "c: cpu 2, memory 4Gi; w1: cpu 2; w2: cpu 2, a.io/gpu 2");
}

TEST_F(Set, WhatWasSetLastIsWhatTheNodesGet) {
  set("w1 --cpus=1 --pids=100");
  set("-l=role=w --cpus=2");
  set("-l=kubernetes.io/hostname!=w1 --cpus=3");
  EXPECT_EQ(sizes(), "c: cpu 3; w1: cpu 2, pids 100; w2: cpu 3");
  set("--cpus=4");
  EXPECT_EQ(sizes(), "c: cpu 4; w1: cpu 4, pids 100; w2: cpu 4");
}

TEST_F(Set, ANodeFollowsItsFileInEveryFieldThatWasNotSet) {
  apply("file", "limits: {cpu: 1, pids: 100}");
  set("w1 --cpus=3");
  apply("file", "limits: {cpu: 2, pids: 200}");
  EXPECT_EQ(sizes(), "c: cpu 2, pids 200; w1: cpu 3, pids 200; w2: cpu 2, pids 200");
  set("w1 --cpus=none");
  EXPECT_EQ(assignmentOf("w1").size.text(), "pids 200");
  set("w1 --cpus=inherit");
  EXPECT_EQ(assignmentOf("w1").size.text(), "cpu 2, pids 200");
}

TEST_F(Set, AProfileThatOutranksItIsNamed) {
  apply("boss", "priority: 9000");
  EXPECT_THAT(setEdit("--cpus=1").error().message, HasSubstr("from profile boss"));
}

TEST_F(Set, ASuspendedNodeIsRefusedByNameAndWarnedOfInAGroup) {
  set("w1 --cpus=1");
  patchSpec("set-node-w1", "suspend: true");
  EXPECT_THAT(setEdit("w1 --pids=100").error().message, HasSubstr("profile set-node-w1 is suspended"));
  EXPECT_THAT(setEdit("--pids=100")->warnings, testing::ElementsAre(HasSubstr("node w1 is left as it is")));
}

TEST_F(Set, RemovingATotalLeavesTheLimitsThatWereNoShareOfIt) {
  set("-l=role=w --total-cpus=2");
  set("w1 --cpus=1");
  set("-l=role=w --pids=4000");
  set("-l=role=w --total-cpus=none");
  EXPECT_EQ(sizes(), "w1: cpu 1, pids 4000; w2: pids 4000");
}

TEST_F(Set, NamedNodesShareATotalOfTheirOwn) {
  set("w1 --cpus=3");
  set("w1 w2 --total-cpus=2");
  set("w1 --pids=100");
  EXPECT_EQ(sizes(), "w1: cpu 1, pids 100; w2: cpu 1");
  set("w1 w2 --total-cpus=none");
  EXPECT_EQ(sizes(), "w1: pids 100");
}

TEST_F(Set, ANodeWithAProfileOfItsOwnStillMakesRoom) {
  set("-l=role=w --total-cpus=75%");
  set("w2 --label=zone=b");
  addNode("w3");
  EXPECT_EQ(sizes(), "w1: cpu 2; w2: cpu 2, label zone=b; w3: cpu 2");
}

TEST_F(Set, LikeLimitsWhatTheHostHasAndAdvertisesTheRest) {
  set("w1 --cpus=1 --pids=900 --capacity=old.io/x=1");
  const api::ModelNode model = api::decodeModelNode(yaml(R"({kind: Node, status: {
      capacity: {cpu: 64, memory: 8388608Ki, pods: 58, nvidia.com/gpu: 4, hugepages-2Mi: 2Mi, attachable-volumes-x: 3},
      allocatable: {cpu: 63500m, memory: 7Gi, pods: 58, nvidia.com/gpu: 3}}})"))
                                   .value();
  const api::Limits limits = plan::limitsLike(model, {.cpuCount = 8, .memory = api::mebibytes(16 << 10)});
  const api::Size size = plan::sizeLike(model, limits, plan::evictionMemoryOf(model));
  commit(plan::set({.nodeNames = {"w1"}, .edits = plan::editsToMatch(size)}, state_));
  EXPECT_EQ(assignmentOf("w1").size,
            sizeOf("limits: {cpu: 1, memory: 8Gi, pids: 900}, capacity: {cpu: 64, pods: 58, nvidia.com/gpu: 3}, "
                   "allocatable: {cpu: 63500m}, reserved: {memory: 924Mi}, kubelet: {evictionMemory: 100Mi}"));
  EXPECT_THAT(plan::notesOnCopy(model, size),
              testing::ElementsAre(HasSubstr("cannot give cpu 64"), HasSubstr("huge pages (2Mi) are not")));
}

}  // namespace nodefit::test
