#pragma once

#include <nlohmann/json.hpp>

#include "input/selector_flags.h"
#include "input/size_flags.h"
#include "nodefit/plan/edit/apply.h"
#include "samples.h"

namespace nodefit::test {

/// A control plane `c` and the workers `w1` and `w2`, on a host of 8 CPUs and 16Gi. Each change takes effect at once.
class EditedCluster : public testing::Test {
 protected:
  EditedCluster() {
    state_.journal.earlierFormat.reset();
    for (const char* name : {"c", "w1", "w2"}) addNode(name);
  }

  void addNode(const std::string& name) {
    api::Node node{.name = name, .state = {.labels = {{"kubernetes.io/hostname", name}, {"role", name.substr(0, 1)}}}};
    node.state.providerId = "kind://docker/kind/" + name;
    if (name == "c") {
      node.state.labels.emplace(api::kControlPlaneLabel, "");
      node.state.labelling.taints = {{std::string(api::kControlPlaneLabel), "", "NoSchedule"}};
    }
    state_.fleet.nodes["here"].push_back(std::make_shared<const api::Node>(node));
    settle();
  }

  /// `words` are node names, `-l=SELECTOR` and `--flag=value`.
  [[nodiscard]] Result<plan::Edit> setEdit(std::string_view words) const {
    plan::SetRequest request;
    for (const std::string_view word : split(words, ' ')) {
      const auto [name, value] = cut(word, '=');
      if (name == "-l") {
        TRY(commands::selectByLabels(request, value));
      } else if (name.starts_with("--")) {
        std::ranges::copy(TRY(commands::readSizeFlag(name, value)), std::back_inserter(request.edits));
      } else {
        request.nodeNames.emplace(word);
      }
    }
    return plan::set(request, state_);
  }

  void set(std::string_view words) { commit(setEdit(words)); }
  void apply(const std::string& name, const std::string& spec) {
    commit(plan::apply({.profiles = {profile(name, spec)}}, false, state_).value());
  }
  void remove(const std::string& name) { commit(plan::remove({name}, state_)); }

  void commit(const Result<plan::Edit>& edit) {
    ASSERT_TRUE(edit) << edit.error().message;
    plan::Journal& journal = state_.journal;
    journal.history = edit->history.value_or(journal.history.after(edit->command, edit->changes));
    journal = plan::decodeJournal(plan::encodeJournal(journal));
    state_ = state_.after(edit->changes);
    settle();
  }

  /// Stores an object as kubectl would, with no entry in the journal. `writers` are its field managers.
  void put(Json object, const std::vector<std::string>& writers = {"kubectl"}) {
    object["metadata"]["managedFields"] = Json::array();
    for (const std::string& writer : writers) {
      object["metadata"]["managedFields"].push_back({{"manager", writer}, {"fieldsV1", {{"f:spec", Json::object()}}}});
    }
    const auto stored = std::make_shared<const api::Profile>(api::decodeProfile(Value(std::move(object))));
    std::erase_if(state_.fleet.profiles, [&stored](const auto& one) { return one->meta.name == stored->meta.name; });
    state_.fleet.profiles.push_back(stored);
    state_.fleet.clusterOfProfile[stored->meta.name] = "here";
    settle();
  }
  void patchSpec(const std::string& name, const std::string& patch) {
    Json object = state_.profile(name)->object.json();
    object["spec"].merge_patch(yaml("{" + patch + "}").json());
    put(object, {"nodefit", "kubectl"});
  }

  /// Of the nodes that have a binding. One that is refused shows why.
  [[nodiscard]] std::string sizes() const {
    std::vector<std::string> texts;
    for (const auto& binding : state_.fleet.bindings) {
      const api::Assignment& assignment = binding->assignment;
      texts.push_back(assignment.nodeName + ": " +
                      (assignment.refusal ? assignment.refusal->message : assignment.size.text()));
    }
    return join(texts, "; ");
  }
  [[nodiscard]] std::string specText(const std::string& name) const { return state_.profile(name)->spec.text(); }
  [[nodiscard]] api::Assignment assignmentOf(std::string_view name) const {
    return state_.assignmentOf({.name = std::string(name)});
  }
  [[nodiscard]] api::Condition conditionOf(const std::string& name) const {
    return plan::summarize(*state_.profile(name), state_.fleet, plan::decide(state_.fleet)).condition;
  }

  plan::ClusterState state_{.clusterId = "here", .fleet = {.ownClusterId = "here"}};

 private:
  void settle() {
    plan::Fleet& fleet = state_.fleet;
    for (const auto& [name, wanted] : plan::nodesToPlace(fleet)) {
      fleet.placements[name] =
          plan::Placement{.host = {.engineId = "engine", .cpuCount = 8, .memory = api::mebibytes(16 << 10)},
                          .machine = std::make_shared<const api::Hardware>(api::CpuSet::firstN(8))};
    }
    const plan::Decision decision = plan::decide(fleet);
    fleet.bindings.clear();
    for (const auto& [name, desired] : decision.bindings) {
      if (desired.restores()) continue;
      api::Binding binding{.meta = {name}, .assignment = desired.assignment};
      binding.status.applied = binding.assignment.size = desired.goal();
      binding.conditions.set(0, {desired.assignment.suspend ? api::Reason::Suspended : api::Reason::Sized});
      fleet.bindings.push_back(std::make_shared<const api::Binding>(std::move(binding)));
    }
    std::erase_if(fleet.profiles, [](const auto& one) { return one->meta.deletedAt.has_value(); });
  }
};

}  // namespace nodefit::test
