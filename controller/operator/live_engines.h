#pragma once

#include "nodefit/runtime/inventory.h"
#include "reconcile/environment.h"

namespace nodefit::controller {

std::shared_ptr<NodeContainer> asNodeContainer(runtime::Located located);

/// The containers of real engines.
class LiveEngines final : public Engines {
 public:
  explicit LiveEngines(runtime::Inventory& inventory) : inventory_(inventory) {}

  api::Checked<std::shared_ptr<NodeContainer>> locate(const api::Node& node) override;
  std::vector<std::shared_ptr<NodeContainer>> namedLike(const api::Node& node) override;
  api::Checked<std::shared_ptr<NodeContainer>> find(const api::Originals& originals) override;
  [[nodiscard]] bool hasEngine(const std::string& engineId) const override { return inventory_.hasEngine(engineId); }
  [[nodiscard]] std::map<std::string, api::CpuSet> pinnedContainers(const std::string& engineId) const override {
    return inventory_.pinnedContainers(engineId);
  }

 private:
  runtime::Inventory& inventory_;
};

}  // namespace nodefit::controller
