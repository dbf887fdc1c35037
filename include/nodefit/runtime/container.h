#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "nodefit/api/agent.h"
#include "nodefit/api/host.h"
#include "nodefit/api/node.h"

namespace nodefit::runtime {

/// What made a container, as its labels tell. Cluster API's Docker provider labels its nodes as kind does.
enum class NodeTool : std::uint8_t { Unlabeled, Kind, K3d, Minikube, Talos, NotANode };

NodeTool toolOf(const Value& labels);
std::string_view nameOf(NodeTool tool);

/// What one command or reconcile has learnt of a node's agent. It saves running an agent that is not there.
struct AgentPresence {
  bool isAbsent = false;
  bool wouldStay = true;  ///< An agent stays only in a node that has a record.
};

/// The part of an engine's inspect reply that we keep. Labels and the environment hold secrets, and stop here.
struct Container {
  std::string id;
  std::string name;
  std::string hostname;
  NodeTool tool = NodeTool::Unlabeled;
  api::Launcher launcher = api::Launcher::Unknown;
  std::string kindCluster;
  std::string k3dCluster;
  std::vector<std::string> addresses;
  std::vector<std::string> publishedPorts;  ///< On the host.
  bool running = false;                     ///< And not paused.
  bool paused = false;
  bool restarting = false;
  bool privileged = false;
  bool labeledControlPlane = false;
  std::string startedAt;
  std::int64_t pid = 0;
  std::shared_ptr<AgentPresence> agent;  ///< Null in a Container that several threads share.

  api::Limits limits;  ///< As the engine has them stored. All present; `cpus` is empty when unpinned.
  api::Bytes memoryReservation;
  std::int64_t nanoCpus = 0;
  std::int64_t cpuQuota = 0;
  std::int64_t cpuPeriod = 0;
  std::int64_t cpuShares = 0;
  std::int64_t blockIoWeight = 0;
  bool hasBlockIoPerDevice = false;  ///< A weight or a throttle.

  /// Whether its name, hostname or ID is the Node's, or the Node's provider ID names it, and no address disagrees.
  [[nodiscard]] bool couldBe(const api::Node& node) const;
  [[nodiscard]] bool isNamedLike(const api::Node& node) const;
};

Result<Container> decodeContainer(const Value& inspected);
/// Gives the HostConfig of a container that is yet to be made these limits, and no other.
void replaceLimits(Json& hostConfig, const api::Limits& limits, const api::Host& host);

/// Docker's body for creating a node's container, as libpod takes it. Podman's Docker-compatible call refuses values
/// that its own inspect shows, and on cgroup v1 cannot give a container a cgroup namespace. The entrypoint is the
/// image's.
Json libpodSpecOf(const std::string& name, const Value& body);

inline constexpr std::int64_t kDefaultCpuPeriod = 100'000;
/// A quota that no host can use up, and that systemd can still store. It reads back as unlimited.
inline constexpr api::MilliCpu kAsGoodAsUnlimited = api::wholeCpus(100'000);
api::MilliCpu cpuOfQuota(std::int64_t quota, std::int64_t period);
/// Swap, given the limit on memory and the limit on memory and swap together.
api::Bytes swapOf(api::Bytes memory, api::Bytes total);

}  // namespace nodefit::runtime
