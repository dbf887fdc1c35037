#include "nodefit/plan/edit/formats.h"

#include "edited_cluster.h"
#include "nodefit/plan/edit/undo.h"

namespace nodefit::test {

/// Profiles and journals as earlier releases stored them.
class Formats : public EditedCluster {
 protected:
  static Json ofAll(const std::string& spec) { return ofSet("set-all", "priority: 1000, " + spec); }
  static Json ofNode(const std::string& node, const std::string& spec, const std::string& cpuShare = "") {
    const std::string selector = "nodeSelector: {matchLabels: {kubernetes.io/hostname: " + node + "}}, ";
    Json object = ofSet("set-node-" + node, selector + "priority: 3000, " + spec);
    if (!cpuShare.empty()) object["metadata"]["labels"]["nodefit.dev/share-of-cpu"] = cpuShare;
    return object;
  }
  void store(const Json& object) { put(object, {"nodefit"}); }

  /// As the first command after an upgrade does.
  void convert() {
    const std::string before = sizes();
    const plan::History history = plan::convertHistory(state_);
    for (const plan::Change& change : plan::convertProfiles(state_)) {
      commit(plan::Edit{.changes = {change}, .history = history});
      EXPECT_EQ(sizes(), before) << "after " << change.name;
    }
    EXPECT_TRUE(plan::convertProfiles(state_).empty());
  }

 private:
  static Json ofSet(const std::string& name, const std::string& spec) {
    Json object = profile(name, spec).object.json();
    object["metadata"]["labels"][plan::kMadeBy] = "set";
    return object;
  }
};

TEST_F(Formats, CopiesGoAndWhatWasHiddenIsUnset) {
  store(ofAll("limits: {cpu: 2, memory: 2Gi, pids: 100}"));
  store(ofNode("w1", "limits: {cpu: 1, memory: 2Gi}"));
  convert();
  EXPECT_EQ(specText("set-node-w1"), "cpu 1, no limits.pids");
}

TEST_F(Formats, AFrozenShareBecomesAShareAgain) {
  store(ofAll("total: {cpu: 6, scope: Selected}"));
  store(ofNode("w1", "limits: {cpu: 2}, labels: {zone: b}", "2"));
  convert();
  EXPECT_EQ(state_.profile("set-node-w1")->object["metadata"]["labels"].textMap(), (StringMap{{plan::kMadeBy, "set"}}));
  addNode("w3");
  EXPECT_EQ(assignmentOf("w1").size.text(), "cpu 1500m, label zone=b");
}

TEST_F(Formats, TheSharesOfNamedNodesBecomeTheirTotal) {
  store(ofNode("w1", "limits: {cpu: 1}", "1"));
  store(ofNode("w2", "limits: {cpu: 1}", "1"));
  convert();
  set("w1 --cpus=1500m");
  EXPECT_EQ(sizes(), "w1: cpu 1500m; w2: cpu 500m");
}

TEST_F(Formats, ATotalOfTheSecondReleaseBecomesTheCeilingThatItStoodFor) {
  store(ofNode("w2", "limits: {memory: 2Gi}"));
  store(ofAll("total: {memory: 4Gi}"));
  convert();
  EXPECT_EQ(specText("set-all"), "total memory 6Gi");
}

TEST_F(Formats, AProfileThatNoCommandWroteIsLeftAlone) {
  put(ofAll("limits: {cpu: 2}"), {"kustomize-controller"});
  EXPECT_TRUE(plan::convertProfiles(state_).empty());
}

TEST_F(Formats, UndoTakesBackACommandOfTheThirdRelease) {
  store(ofAll("limits: {cpu: 2, pids: 100}"));
  const Json before = ofNode("w1", "limits: {cpu: 1, pids: 100}");
  const Json after = ofNode("w1", "limits: {cpu: 3, pids: 100}");
  store(after);
  const Json journal{{"profiles", {{"set-node-w1", {{"command", 2}, {"before", before}, {"after", after}}}}}};
  state_.journal = plan::decodeJournal(journal.dump());
  convert();
  commit(plan::undo({}, state_));
  EXPECT_EQ(assignmentOf("w1").size.text(), "cpu 1, pids 100");
  EXPECT_EQ(specText("set-node-w1"), "cpu 1");
}

TEST_F(Formats, UndoByNameTakesBackACommandOfTheSecondRelease) {
  Json object = ofAll("limits: {cpu: 3}");
  object["metadata"]["annotations"]["nodefit.dev/previous-spec"] = ofAll("limits: {cpu: 2}")["spec"].dump();
  store(object);
  state_.journal = {};
  convert();
  commit(plan::undo({"set-all"}, state_));
  EXPECT_EQ(specText("set-all"), "cpu 2");
}

}  // namespace nodefit::test
