#pragma once

#include "nodefit/plan/node/observation.h"

/// The refusals that follow from what a host, an engine or a node is, whatever runs on it.
namespace nodefit::plan {

inline constexpr std::string_view kNoBootHook = "only k3d's entrypoint lets nodefit act when k3s starts";

/// Refuses a Node that carries the mark of another management cluster.
api::Checked<> checkOwner(const api::Node& node, const std::string& owner);

/// Refuses a control-plane node that kubeadm has not labelled yet, since it would pass for a worker.
api::Checked<> checkJoined(const Observation& seen, WallTime now);

/// Refuses a size that this host, engine, kubelet or cluster cannot give.
api::Checked<> checkSupport(const api::Size& size, const Observation& seen);

/// Why the agent cannot stand in front of this node's runc. Empty if it can.
std::string runcObstacleOf(const Observation& seen);

/// Refuses limits whose cgroup controller the engine lacks.
api::Checked<> checkControllers(const api::Limits& limits, const api::Host& host);

/// Refuses CPUs that the machine lacks.
api::Checked<> checkCpusExist(const api::CpuSet& cpus, const api::Hardware& machine);

/// Whether the admission policy has anything to hold on a Node of this size.
bool usesPolicy(const api::Size& size);
/// The API to turn on beside the feature gate. Absent where the policy is on by default, or does not exist.
std::optional<std::string> gatedPolicyApi(int kubernetesMinor);
/// How to make a cluster of this minor version serve the admission policy, as one sentence without its full stop.
std::string policyAdvice(const api::Node& node);

/// Why nothing holds a node's size, and the fix.
api::Condition notHeld(const api::Size& size, const Observation& seen);

}  // namespace nodefit::plan
