#pragma once

#include <optional>
#include <string>

#include "nodefit/api/host.h"
#include "nodefit/api/kubelet.h"
#include "nodefit/api/pod.h"
#include "nodefit/api/record.h"

namespace nodefit::plan {

struct ObservedContainer {
  std::string name;
  bool running = true;  ///< And not paused.
  bool paused = false;
  bool restarting = false;  ///< The engine is about to start it again.
  WallTime startedAt;
  bool isOfMinikube = false;  ///< Only `minikube start` brings it up again after a restart.
  bool labeledControlPlane = false;
  api::Limits limits;       ///< All present.
  bool limitsKnown = true;  ///< False where only a command in the node can tell them, and none would run.
  api::Bytes memoryReservation;
  api::MilliCpu cpuCeiling = api::MilliCpu::unlimited();  ///< The nearest to unlimited that the engine can set.
  bool announcesUpdates = true;                           ///< Whether a change by somebody else comes as an event.
};

/// All that is known about one node when its plan is made.
struct Observation {
  std::string owner;              ///< The identity of this management cluster.
  std::string clusterId;          ///< Of the Node's cluster.
  std::optional<api::Node> node;  ///< Absent when it, or its cluster, is gone.
  bool nodeIsDeleted = false;
  std::optional<ObservedContainer> container;  ///< Absent when it is gone.
  api::Host host;
  api::Record record;        ///< The container's.
  api::Originals originals;  ///< The record's and the binding's together.
  bool policy = false;       ///< Whether the admission policy is at work in the Node's cluster.
  // These two take a command in the node, and are filled only for a size that needs them.
  api::Hardware machine;
  api::KubeletState kubelet;

  /// When the container started, or zero if it does not run.
  [[nodiscard]] WallTime run() const { return container && container->running ? container->startedAt : WallTime(); }
  /// The container, with the limits that the agent enforces among its own.
  [[nodiscard]] std::optional<ObservedContainer> wholeContainer() const {
    std::optional<ObservedContainer> whole = container;
    api::forEachLimitOfAgent([&](const auto& limit) {
      if (whole) limit.in(whole->limits) = limit.in(kubelet.enforced).value_or(decltype(limit.least)::unlimited());
    });
    return whole;
  }
  [[nodiscard]] bool isControlPlane() const { return node && node->isControlPlane(); }
  /// Whether the binding lists originals that the container has no record of, as after `nodefit restore`.
  [[nodiscard]] bool recordIsMissing() const { return record.originals.empty() && !originals.empty(); }
};

/// What runs on a node right now. Each part is read only if a guard needs it.
struct Load {
  api::Pods pods;
  api::Usage usage;
  api::Preflight preflight;
};

}  // namespace nodefit::plan
