#pragma once

#include "inspect/node_report.h"

namespace nodefit::commands {

/// The checks of `doctor`. Each prints its line as soon as it is known.
class Checkup {
 public:
  void checkEngines(const runtime::Inventory& inventory);
  Result<> checkCluster(controller::Manager& manager, const std::stop_token& stop);
  void fault(std::string_view text);
  [[nodiscard]] Result<> conclude() const;

 private:
  Result<> checkPermissions(kube::Client& client);
  /// Returns those that are served.
  Result<controller::Crds> checkCrds(kube::Client& client);
  void checkOperatorPods(kube::Client& client);
  void checkPools(controller::Manager& manager, const std::stop_token& stop);
  void checkProfile(controller::Manager& manager, const api::Profile& profile);

  std::size_t faults_ = 0;
};

}  // namespace nodefit::commands
