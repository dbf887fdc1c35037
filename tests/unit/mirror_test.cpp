#include "nodefit/plan/edit/mirror.h"

#include "edited_cluster.h"
#include "nodefit/plan/edit/undo.h"

namespace nodefit::test {

class Mirror : public EditedCluster {
 protected:
  [[nodiscard]] Result<plan::Edit> mirrorEdit(int cpus) const {
    api::ModelNode model =
        api::decodeModelNode(yaml(fmt::format("{{kind: Node, status: {{capacity: {{cpu: {0}, memory: 32Gi}}, "
                                              "allocatable: {{cpu: {0}, memory: 30Gi}}}}}}",
                                              cpus)))
            .value();
    model.taints = {{"dedicated", "web", "NoSchedule"}};
    return plan::mirror({.layout = {{{"web", "a", "", 3, 1, model}, {"web", "b", "", 3, 1, model}}}}, state_);
  }
  void mirror(int cpus) { commit(mirrorEdit(cpus)); }
  [[nodiscard]] std::pair<std::string, std::string> cpusAndMemoryOf(std::string_view node) const {
    const api::Size size = assignmentOf(node).size;
    return {size.capacity.at("cpu").text(), size.limits.memory.value_or(api::Bytes{}).text()};
  }
};

using Texts = std::pair<std::string, std::string>;

TEST_F(Mirror, TheClusterGetsHalfOfTheHostUnlessItHasATotal) {
  mirror(8);
  EXPECT_EQ(specText("set-all"), "total memory 50%");
  set("--total-memory=6g");
  mirror(8);
  EXPECT_EQ(specText("set-all"), "total memory 6Gi");
}

TEST_F(Mirror, TheWorkersFollowANewerFileAndKeepWhatWasSet) {
  mirror(8);
  set("--total-memory=6g");
  set("w1 --memory=3g");
  mirror(16);
  EXPECT_EQ(cpusAndMemoryOf("w1"), Texts("16", "3Gi"));
  EXPECT_EQ(cpusAndMemoryOf("w2"), Texts("16", "1536Mi"));
}

TEST_F(Mirror, LiftingALimitWarnsOfNothingElse) {
  mirror(8);
  set("w1 --cpus=1");
  const plan::Decision decision = plan::decide(state_.after(setEdit("w1 --cpus=none")->changes).fleet);
  for (const auto& [name, desired] : decision.bindings) EXPECT_EQ(plan::warningOnHandOver(desired), std::nullopt);
}

TEST_F(Mirror, AProfileThatWouldHideItIsNamed) {
  apply("whole", "priority: 600, limits: {cpu: 1}");
  EXPECT_THAT(mirrorEdit(8).error().message, HasSubstr("profile whole would hide node w1"));
}

TEST_F(Mirror, UndoTakesItsLabelsBackToo) {
  mirror(8);
  commit(plan::undo({}, state_));
  EXPECT_EQ(sizes(), "");
  for (const auto& node : state_.nodes()) EXPECT_FALSE(node->state.labels.contains(api::kPoolLabel));
}

}  // namespace nodefit::test
