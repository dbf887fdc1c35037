#include "scenario.h"

namespace nodefit::test {

TEST_F(Scenario, EachNodeIsLookedAtOnItsOwnPeriod) {
  apply("p", "limits: {cpu: 1}");
  node.limits.cpu = sim::kOutsideCpu;  // With no event.
  pass(6min);
  EXPECT_EQ(node.limits.cpu, api::wholeCpus(1));
}

TEST_F(Scenario, AShareOfATotalGrowsOnlyAfterTheOthersHaveShrunk) {
  sim::Machine& second = sim::addMachine(model, {.name = "n1"}, "b");
  apply("big", "priority: 1, limits: {cpu: 3}, nodeSelector: {matchLabels: {tier: b}}");
  apply("total", "total: {cpu: 500m, memory: 50%}");
  EXPECT_EQ(node.limits.text(), "cpu 500m, memory 8Gi, pids unlimited");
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

TEST_F(Scenario, ANodeGetsItsSliceOnceItIsFoundThoughAnotherHasAWorseFault) {
  sim::addMachine(model, {.name = "n1", .syncable = false}, "a");
  node.isHidden = true;
  apply("p", "cpuPinning: {cpusPerNode: 1}, podView: Node");
  node.isHidden = false;
  settle();
  EXPECT_EQ(std::tuple(reason("p"), shown("cpu")), std::tuple("Unsupported", quantity("1")));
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

}  // namespace nodefit::test
