#pragma once

#include "nodefit/plan/node/observation.h"

/// What a probe of a node says against a tick, even though every step has been taken.
namespace nodefit::plan {

/// How long a Node that has just started may take to be Ready.
inline constexpr std::chrono::minutes kGraceOfANewNode{1};

/// The condition of a node whose container does not run. `node` is null when it is out of sight.
api::Condition notRunning(const api::Node* node, const std::string& containerName);

inline constexpr const char* kKeepsDiskOnMinikube =
    "its files stay on its own disk until it next starts; run `minikube stop`, and then `minikube start`";

/// Whether the Node has been unready since before our first change, as while it has no network plugin.
bool wasNotReadyBefore(const Observation& seen);
/// Until it has, a Ready on the Node is from before the container's start.
bool hasReportedSinceStart(const Observation& seen);

/// That the Node has not reported or been Ready for a minute, or that its synced kubelet is down.
std::optional<api::Condition> troubleWithHealth(const Observation& seen, WallTime now);

/// Whether a running kubelet no longer has the size that it was given.
bool kubeletHasDrifted(const api::Size& applied, const Observation& seen);

struct RestoreFault {
  std::string message;   ///< Empty if nothing is wrong.
  bool mayPass = false;  ///< A kubelet that somebody has just started looks the same.
};

/// How long a fault that may pass must last before it is reported. A kubelet reports every ten seconds.
inline constexpr std::chrono::seconds kGraceOfANewKubelet{15};

/// What is wrong with a node after its restore. Nothing is if its kubelet runs and reports, at the host's size.
RestoreFault faultAfterRestore(const Observation& seen);

}  // namespace nodefit::plan
