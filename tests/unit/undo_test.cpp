#include "nodefit/plan/edit/undo.h"

#include "edited_cluster.h"

namespace nodefit::test {

class Undo : public EditedCluster {
 protected:
  void undo(const std::set<std::string>& names = {}) { commit(plan::undo(names, state_)); }
  void redo() { commit(plan::redo(state_)); }
  /// Journals a command, and writes none of it.
  void interrupt(const Result<plan::Edit>& edit) {
    commit(plan::Edit{.history = edit->history.value_or(state_.journal.history.after(edit->command, edit->changes))});
    state_.journal.unfinished = {edit->command, edit->changes, edit->subjects};
  }
};

using Apply = EditedCluster;

TEST_F(Undo, GoesBackOneCommandAtATimeAndRedoForward) {
  for (const char* cpus : {"1", "2", "3"}) set(fmt::format("w1 --cpus={}", cpus));
  undo();
  undo();
  EXPECT_EQ(sizes(), "w1: cpu 1");
  redo();
  EXPECT_EQ(sizes(), "w1: cpu 2");
  set("w1 --pids=100");
  EXPECT_FALSE(plan::redo(state_));
  for (int i = 0; i < 3; ++i) undo();
  EXPECT_TRUE(state_.fleet.profiles.empty());
  EXPECT_THAT(plan::undo({}, state_).error().message, HasSubstr("no command to take back"));
}

TEST_F(Undo, PassesOverACommandThatChangedNothing) {
  set("w1 --cpus=1");
  set("w1 --cpus=1");
  undo();
  EXPECT_EQ(sizes(), "");
}

TEST_F(Undo, GivesBackAProfileOfWhichOneNodeWasRefused) {
  set("--cpus=1");
  api::Binding refused = *state_.fleet.bindings.back();
  refused.conditions.set(0, {api::Reason::ShrinkBlocked});
  state_.fleet.bindings.back() = std::make_shared<const api::Binding>(refused);
  set("--cpus=2");
  undo();
  EXPECT_EQ(specText("set-all"), "cpu 1");
}

TEST_F(Undo, LeavesWhatSomebodyElseHasChangedSince) {
  set("w1 --cpus=1");
  patchSpec("set-node-w1", "limits: {pids: 100}");
  EXPECT_THAT(plan::undo({}, state_).error().message, HasSubstr("somebody else has changed profile set-node-w1"));
}

TEST_F(Undo, ByNameReachesPastLaterCommands) {
  set("w1 --cpus=1");
  set("w2 --cpus=2");
  undo({"set-node-w1"});
  EXPECT_EQ(sizes(), "w2: cpu 2");
}

TEST_F(Undo, ThatWasInterruptedIsFinishedAndGoesNoFurther) {
  set("w1 --cpus=1");
  set("w1 --cpus=2");
  interrupt(plan::undo({}, state_));
  state_ = state_.after(plan::unwrittenChanges(state_));
  undo();
  EXPECT_EQ(sizes(), "w1: cpu 1");
}

TEST_F(Undo, ADeletionThatWasInterruptedCanBeTypedAgain) {
  set("w1 --cpus=1");
  interrupt(plan::remove({"set-node-w1"}, state_));
  state_.fleet.profiles.clear();
  state_.fleet.clusterOfProfile.clear();
  EXPECT_TRUE(plan::remove({"set-node-w1"}, state_));
  EXPECT_FALSE(plan::remove({"another"}, state_));
}

TEST_F(Undo, OfOnePoolLeavesTheLabelsThatAnotherSelectsBy) {
  plan::Edit mirrored =
      plan::apply({.profiles = {profile("a", "limits: {pids: 100}"), profile("b", "priority: -1")}}, false, state_)
          .value();
  mirrored.changes.push_back({plan::Change::Kind::NodeLabels, "w1", yaml("{pool: null}"), yaml("{pool: a}")});
  commit(mirrored);
  EXPECT_EQ(plan::undo({"a", "b"}, state_)->changes.size(), 3);
  EXPECT_EQ(plan::undo({"b"}, state_)->changes.size(), 1);
  apply("a", "limits: {pids: 200}");
  EXPECT_EQ(plan::undo({"a", "b"}, state_)->changes.size(), 2);
}

TEST_F(Undo, TheJournalKeepsFiftyCommands) {
  for (int pids = 100; pids < 160; ++pids) set(fmt::format("w1 --pids={}", pids));
  EXPECT_EQ(state_.journal.history.done.size(), 50);
}

TEST_F(Apply, PruneDeletesOnlyWhatApplyAloneHasWritten) {
  put(profile("ours", "priority: 1").object.json(), {"nodefit"});
  put(profile("taken-over", "priority: 2").object.json(), {"nodefit", "argocd-controller"});
  put(profile("theirs", "priority: 3").object.json(), {"kubectl"});
  put(profile("untracked", "priority: 4").object.json(), {});
  set("w1 --cpus=1");
  std::vector<std::string> deleted;
  for (const plan::Change& change :
       plan::apply({.profiles = {profile("new", "priority: 5")}}, true, state_).value().changes) {
    if (change.deletesProfile()) deleted.push_back(change.name);
  }
  EXPECT_THAT(deleted, testing::ElementsAre("ours"));
}

TEST_F(Apply, RemovesTheLabelsThatItsFileHasLostAndNoOthers) {
  Json file = profile("p", "limits: {cpu: 1}").object.json();
  file["metadata"]["labels"] = {{"kept", "1"}, {"dropped", "1"}};
  commit(plan::apply({.profiles = {api::decodeProfile(Value(file))}}, false, state_).value());
  Json labelled = state_.profile("p")->object.json();
  labelled["metadata"]["labels"]["theirs"] = "1";
  put(labelled);
  file["metadata"]["labels"].erase("dropped");
  commit(plan::apply({.profiles = {api::decodeProfile(Value(file))}}, false, state_).value());
  EXPECT_EQ(state_.profile("p")->object["metadata"]["labels"].textMap(), (StringMap{{"kept", "1"}, {"theirs", "1"}}));
}

TEST_F(Apply, WhatIsExportedGivesANewClusterTheSameSizes) {
  apply("gone", "nodeSelector: {matchLabels: {role: w}}, limits: {pids: 100}, deletionPolicy: Orphan");
  remove("gone");
  set("--total-memory=6g");
  set("-l=role=w --cpus=1");
  const std::string before = sizes();
  const plan::Export exported = plan::exportOf(state_);
  state_.fleet.profiles.clear();
  state_.fleet.bindings.clear();
  for (const Value& object : exported.profiles) put(object.json());
  EXPECT_EQ(sizes(), before);
  EXPECT_EQ(exported.nodeLabels.at("w1"), (StringMap{{"role", "w"}}));
}

}  // namespace nodefit::test
