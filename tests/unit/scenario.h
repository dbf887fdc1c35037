#pragma once

#include "samples.h"
#include "sim/happenings.h"
#include "sim/invariants.h"
#include "sim/simulation.h"

namespace nodefit::test {

using namespace std::chrono_literals;

/// The real reconcilers on the simulator's model, with no faults but those that a test stages.
class Scenario : public testing::Test, protected sim::Simulation {
 protected:
  Scenario() : Simulation(1) {}

  void store(const std::string& name, const std::string& spec) {
    const api::Profile read = profile(name, spec);
    ASSERT_TRUE(read.problems.empty());
    model.storeProfile(name, read.spec);
  }
  void apply(const std::string& name, const std::string& spec) {
    store(name, spec);
    settle();
  }
  void remove(const std::string& name) {
    markDeleted(model.profiles, *model.profiles.find(name));
    settle();
  }
  void pass(Duration duration) {
    for (const Time until = model.now + duration; model.now < until; model.now += 1s) work(100, true);
  }
  void relabel(const std::string& tier) {
    api::Node relabelled = *model.nodes.find("n0");
    relabelled.state.labelling.labels["tier"] = tier;
    model.writeStatus(relabelled);
    settle();
  }

  [[nodiscard]] api::Condition condition(const std::string& name) const {
    return model.profiles.find(name)->conditions.ready;
  }
  [[nodiscard]] std::string reason(const std::string& name) const {
    return std::string(api::nameOf(condition(name).reason));
  }
  [[nodiscard]] std::optional<api::Quantity> shown(std::string_view resource) const {
    return model.nodes.find("n0")->shown(api::NodeResource::allocatable(resource));
  }
  /// The position of the first line of the story, from `start` on, that holds these words.
  [[nodiscard]] std::size_t when(std::string_view words, std::size_t start = 0) const {
    while (start < model.story.size() && !model.story[start].contains(words)) ++start;
    return start < model.story.size() ? start : SIZE_MAX;
  }

  static constexpr const char* kGpus = "limits: {memory: 2Gi}, capacity: {example.com/gpu: 2}";
  const api::Pod gpuPod{.name = "holder", .uid = "holder", .requests = {{sim::kGpu, quantity("1")}}};
  sim::Machine& node = sim::addMachine(model, {.name = "n0"}, "a");
};

}  // namespace nodefit::test
