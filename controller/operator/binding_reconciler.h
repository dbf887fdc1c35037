#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "nodefit/capacity/kubelet_sync.h"
#include "nodefit/kube/controller.h"
#include "nodefit/kube/events.h"
#include "operator/world.h"

namespace nodefit::controller {

struct NodeMemory;

/// Makes one node what its binding says, or restores it when the binding is deleted, and reports how it stands.
/// Safe from many threads, each with another name.
class BindingReconciler {
 public:
  BindingReconciler(World& world, kube::EventRecorder& events, int kubeletRestarts, std::function<bool()> mayWrite)
      : world_(world), events_(events), restartSlots_(kubeletRestarts), mayWrite_(std::move(mayWrite)) {}

  Result<kube::Requeue> reconcile(const std::string& name);

 private:
  class Pass;
  std::shared_ptr<NodeMemory> memoryOf(const std::string& name, const api::Binding* binding);

  World& world_;
  kube::EventRecorder& events_;
  capacity::RestartSlots restartSlots_;
  const std::function<bool()> mayWrite_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<NodeMemory>> memories_;
};

}  // namespace nodefit::controller
