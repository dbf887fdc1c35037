#include "nodefit/plan/edit/node_groups.h"

#include "samples.h"

namespace nodefit::test {

class NodeGrouping : public testing::Test {
 protected:
  void add(int count, const std::string& labels, const std::string& capacity = "cpu: 4, memory: 16Gi",
           const std::string& taints = "") {
    const std::string node =
        fmt::format("{{metadata: {{labels: {{{}}}}}, spec: {{taints: [{}]}}, status: {{capacity: {{{}}}}}}}", labels,
                    taints, capacity);
    nodes_.insert(nodes_.end(), count, api::decodeModelNode(yaml(node)).value());
  }

  [[nodiscard]] Result<plan::NodeGroups> layout(std::size_t mostWorkers,
                                                std::optional<std::size_t> perZone = {}) const {
    return plan::countWorkers(TRY(plan::groupNodes(nodes_, choice_)), mostWorkers, perZone);
  }

  /// Such as "web 2/14", for 2 workers that stand for 14 Nodes.
  [[nodiscard]] std::string summary(std::size_t mostWorkers = 100, std::optional<std::size_t> perZone = {}) const {
    const Result<plan::NodeGroups> found = layout(mostWorkers, perZone);
    if (!found) return found.error().message;
    std::vector<std::string> texts;
    for (const plan::NodeGroup& group : found->groups) {
      texts.push_back(fmt::format("{}{}{} {}/{}", group.pool, group.shape.empty() ? "" : ".", group.shape,
                                  group.workers, group.nodes));
    }
    return join(texts, ", ");
  }

  std::vector<api::ModelNode> nodes_;
  plan::GroupChoice choice_;
};

TEST_F(NodeGrouping, CountsShrinkInProportionAndEachPoolKeepsAWorker) {
  add(14, "nodepool: web");
  add(28, "nodepool: batch");
  add(1, "nodepool: db");
  EXPECT_EQ(summary(), "batch 28/28, db 1/1, web 14/14");
  EXPECT_EQ(summary(7), "batch 4/28, db 1/1, web 2/14");
  EXPECT_EQ(summary(100, 2), "batch 2/28, db 2/1, web 2/14");
  EXPECT_THAT(summary(2), AllOf(HasSubstr("--pool NAME"), HasSubstr("--zones 1"), HasSubstr("batch (28 Nodes)")));
}

TEST_F(NodeGrouping, PoolsAreChosenByName) {
  add(1, "nodepool: Web");
  add(1, "nodepool: db");
  choice_.pools = {"Web"};
  EXPECT_EQ(summary(), "web 1/1");
  choice_.pools = {"wbe"};
  EXPECT_THAT(summary(), HasSubstr("no pool \"wbe\", but db, web"));
}

TEST_F(NodeGrouping, APoolKeepsItsShapesAndAMergedOneRunsEveryPod) {
  add(2, "karpenter.sh/nodepool: any", "cpu: 2, memory: 8Gi");
  add(1, "karpenter.sh/nodepool: any", "cpu: 16, memory: 64Gi");
  add(1, "karpenter.sh/nodepool: any", "cpu: 8, memory: 32Gi, nvidia.com/gpu: 8",
      "{key: nvidia.com/gpu, effect: NoSchedule}");
  EXPECT_EQ(summary(), "any.16cpu-64gi 1/1, any.8cpu-32gi-8gpu 1/1, any.2cpu-8gi 2/2");
  EXPECT_EQ(summary(2), "any.16cpu-64gi 1/3, any.8cpu-32gi-8gpu 1/1");
  const plan::NodeGroups one = layout(1).value();
  const api::ModelNode& model = one.groups.at(0).model;
  EXPECT_EQ(
      model.capacity,
      (api::ResourceList{{"cpu", quantity("16")}, {"memory", quantity("64Gi")}, {"nvidia.com/gpu", quantity("8")}}));
  EXPECT_TRUE(model.taints.empty());
  EXPECT_EQ(one.merged, std::vector<std::string>{"Merged into a larger shape of any: 2cpu-8gi, 8cpu-32gi-8gpu."});
}

TEST_F(NodeGrouping, PoolsOfOneNameStayApart) {
  add(1, "karpenter.sh/nodepool: default");
  add(1, "eks.amazonaws.com/nodegroup: default");
  add(1, "nodepool: Web");
  add(1, "nodepool: web");
  EXPECT_THAT(summary(), testing::MatchesRegex("eks-default 1/1, karpenter-default 1/1, web 1/1, web-.... 1/1"));
}

TEST_F(NodeGrouping, OraclesPoolsOfOneFlexibleTypeAreTwo) {
  add(1, "oke.oraclecloud.com/pool.name: a, node.kubernetes.io/instance-type: VM.Flex", "cpu: 16, memory: 64Gi");
  add(1, "oke.oraclecloud.com/pool.name: b, node.kubernetes.io/instance-type: VM.Flex", "cpu: 64, memory: 64Gi");
  EXPECT_EQ(summary(), "a 1/1, b 1/1");
}

TEST_F(NodeGrouping, RanchersEtcdAndControlPlaneNodesAreLeftOut) {
  const std::string capacity = "cpu: 4, memory: 16Gi";
  add(1, "node-role.kubernetes.io/etcd: 'true'", capacity, "{key: node-role.kubernetes.io/etcd, effect: NoExecute}");
  add(1, "node-role.kubernetes.io/controlplane: 'true'", capacity, "{key: CriticalAddonsOnly, effect: NoExecute}");
  add(1, "node-role.kubernetes.io/etcd: 'true', nodepool: open");
  EXPECT_EQ(summary(), "open 1/1");
}

TEST_F(NodeGrouping, OnlyAnAddressIsDroppedAsOneAndTheAutoscalersTaintsAreNotCopied) {
  add(2,
      "example.com/vcn-native-ip-cni: 'true', example.com/kernel: 5.15.0-105-generic, a: 10.0.1.7, b: ip-10-0-1-7.ec2",
      "cpu: 4, memory: 16Gi", "{key: startup-taint.cluster-autoscaler.kubernetes.io/x, effect: NoSchedule}");
  const api::ModelNode model = layout(2).value().groups.at(0).model;
  EXPECT_EQ(model.labels,
            (StringMap{{"example.com/vcn-native-ip-cni", "true"}, {"example.com/kernel", "5.15.0-105-generic"}}));
  EXPECT_TRUE(model.taints.empty());
}

TEST_F(NodeGrouping, ManyShapesWithNoPoolGetNamesThatCanBeReadAndARefusal) {
  for (int cpus = 1; cpus <= 15; ++cpus) {
    add(80, "", fmt::format("cpu: {}, memory: 63Gi, devices.kubevirt.io/kvm: 1k, devices.kubevirt.io/tun: 1k", cpus));
  }
  EXPECT_THAT(summary(10),
              AllOf(HasSubstr("need 15 workers, and there is room for 10"), HasSubstr("\n  15cpu-63gi (80 Nodes)")));
}

TEST_F(NodeGrouping, AGpuThatNoNodeListsIsNamed) {
  add(1, "nodepool: dra, nvidia.com/gpu.present: 'true'");
  EXPECT_THAT(layout(1).value().leftOut, Contains(testing::Pair(HasSubstr("DRA"), Contains("dra"))));
}

}  // namespace nodefit::test
