#pragma once

#include <functional>

#include "nodefit/capacity/kubelet_sync.h"
#include "operator/observer.h"

namespace nodefit::controller {

/// Brings one node to a size: observes, plans, and takes the plan's steps in order. Each step can be repeated, so
/// after a failure or a crash the next attempt simply plans again.
class NodeSizer {
 public:
  struct Hooks {
    /// Stores originals outside the container. Called after the copy in the container has been written.
    std::function<api::Judged<>(const api::Originals&)> record;
    /// Asked before each write.
    std::function<bool()> mayWrite;
    std::function<capacity::RestartSlots::Slot()> takeRestartSlot;
  };
  struct Outcome {
    plan::Observation seen;
    plan::NodePlan plan;
  };

  NodeSizer(Subject subject, KubeletMemo& kubelet, Hooks hooks)
      : subject_(std::move(subject)), kubelet_(kubelet), hooks_(std::move(hooks)) {}

  api::Judged<Outcome> converge(const plan::Goal& goal);
  api::Judged<> removeStartupTaint();
  [[nodiscard]] const Subject& subject() const { return subject_; }
  /// The container's limits as last read back.
  [[nodiscard]] const api::Limits& enforced() const { return enforced_; }

 private:
  api::Judged<> carryOut(const plan::NodePlan& plan);
  [[nodiscard]] api::Judged<> requireLease() const;
  api::Judged<> storeOriginals(const api::Originals& originals);
  api::Judged<> writeNode(const plan::NodeTarget& target);
  api::Judged<> resizeContainer(const runtime::NodeContainer& container, const api::Limits& changes);
  api::Judged<> restartKubelet(const runtime::NodeContainer& container, const std::string& settings);

  Subject subject_;
  KubeletMemo& kubelet_;
  Hooks hooks_;
  api::Limits enforced_;
};

}  // namespace nodefit::controller
