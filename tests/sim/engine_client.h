#pragma once

#include "calls.h"

namespace nodefit::sim {

/// One process's view of the model's engine.
class EngineClient final : public controller::Engines {
 public:
  /// `process` is null for `nodefit restore`, which knows nothing of pods or Leases.
  EngineClient(Model& model, Calls& calls, const controller::Process* process)
      : model_(model), calls_(calls), process_(process) {}

  std::shared_ptr<controller::NodeContainer> containerOf(const std::string& name);
  api::Checked<std::shared_ptr<controller::NodeContainer>> locate(const api::Node& node) override;
  std::vector<std::shared_ptr<controller::NodeContainer>> namedLike(const api::Node& node) override {
    if (model_.machines.at(node.name).containerId.empty()) return {};
    return {containerOf(node.name)};
  }
  api::Checked<std::shared_ptr<controller::NodeContainer>> find(const api::Originals& originals) override;
  [[nodiscard]] bool hasEngine(const std::string& engineId) const override { return engineId == kEngineId; }
  [[nodiscard]] std::map<std::string, api::CpuSet> pinnedContainers(const std::string& engineId) const override;

 private:
  Model& model_;
  Calls& calls_;
  const controller::Process* process_;
};

}  // namespace nodefit::sim
