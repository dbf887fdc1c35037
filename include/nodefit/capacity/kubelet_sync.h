#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "nodefit/api/machine.h"
#include "nodefit/runtime/inventory.h"

namespace nodefit::capacity {

/// Looks at a node's kubelet, and changes nothing. `kubeletMinor` is 0 when the Node is out of sight.
Result<api::KubeletState> probeKubelet(const runtime::NodeContainer& node, int kubeletMinor);

/// Restarts the kubelet with these settings, or with "" as it was found, and waits until it is healthy. One that does
/// not recover is given its previous settings, and the result is KubeletSyncFailed. All that happens inside the node,
/// so it completes even if we are killed meanwhile.
/// Where the Node has been deleted, our files are only removed: a restart would register it again.
api::Judged<> syncKubelet(const runtime::NodeContainer& node, const std::string& settings, bool nodeIsDeleted);

/// Bounds how many kubelets restart at once, and lets each cluster restart one control-plane node at a time.
class RestartSlots {
 public:
  /// Gives its slot back when the last copy goes.
  using Slot = std::shared_ptr<void>;

  explicit RestartSlots(int count) : free_(count) {}
  /// Null when the restart must wait. `controlPlaneOf` is the cluster's identity for such a node, and otherwise "".
  Slot tryTake(const std::string& controlPlaneOf);

 private:
  std::mutex mutex_;
  int free_;
  std::set<std::string> busyControlPlanes_;
};

}  // namespace nodefit::capacity
