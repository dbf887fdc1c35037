#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "nodefit/api/host.h"
#include "nodefit/api/kubelet.h"
#include "nodefit/api/sample.h"

/// What nodefit asks of its agent in a node, and what the agent replies. Both ends are always of one build.
namespace nodefit::api {

/// The container's record, with its original limits. A node that has it is sized, and keeps the agent.
inline constexpr const char* kRecordPath = "/var/lib/nodefit-originals.json";
/// The agent that answers requests is at this path, followed by a digest of the program.
inline constexpr std::string_view kAgentPathPrefix = "/var/lib/nodefit-agent-";
/// Stands between that path and a random word, in the name under which an agent is sent into a node.
inline constexpr std::string_view kTemporaryInfix = ".visit-";
/// The copy that the node itself starts, in front of its kubelet and its runc.
inline constexpr const char* kInstalledAgentPath = "/etc/nodefit/agent";
inline constexpr const char* kSettingsPath = "/etc/nodefit/kubelet-settings";
inline constexpr const char* kDropInPath = "/etc/systemd/system/kubelet.service.d/zz-nodefit.conf";
inline constexpr const char* kTaskLimitPath = "/etc/systemd/system.conf.d/00-nodefit.conf";

/// What starts a node's kubelet.
enum class Launcher : std::uint8_t { Unknown, Systemd, K3s, K0s };

std::string_view nameOf(Launcher launcher);
Launcher launcherNamed(std::string_view name);

struct Done {};

/// What the agent found. It carries no YAML parser, so the user's configuration comes back as text.
struct KubeletReport {
  KubeletState state;  ///< Without its `config`.
  std::vector<std::string> commandLine;
  std::vector<std::string> configFiles;  ///< The kubelet's configuration, and then its drop-ins.
  std::vector<std::string> k3sFiles;     ///< k3s's own configuration, and then its drop-ins.
  std::string record;
};

struct ChangeReport {
  enum class Outcome : std::uint8_t { Changed, CannotWrite, KubeletBroke, KubeletStarved };

  Outcome outcome = Outcome::Changed;
  std::string cause;      ///< Of a failure, after which the previous settings are back.
  KubeletReport kubelet;  ///< After a change that was made.
};

struct DescribeMachine {
  using Reply = Hardware;
};

/// Reads files below /sys/fs/cgroup. Those that are absent are left out of the reply.
struct ReadCgroup {
  using Reply = StringMap;
  std::vector<std::string> names;
};

/// On cgroup v1, moves every cgroup below the node's own to these CPUs.
struct MoveCpusets {
  using Reply = Done;
  CpuSet cpus;
};

/// Removes the record, and the agent with it.
struct Leave {
  using Reply = Done;
};

struct PingKubelet {
  using Reply = KubeletHealth;
  Launcher launcher = Launcher::Unknown;
};

/// Changes nothing.
struct ProbeKubelet {
  using Reply = KubeletReport;
  Launcher launcher = Launcher::Unknown;
};

struct ChangeKubelet {
  using Reply = ChangeReport;
  Launcher launcher = Launcher::Unknown;
  KubeletSettings settings;  ///< Empty ones take our files away.
  bool restart = false;
};

/// Changes nothing.
struct RunPreflight {
  using Reply = Preflight;
  Launcher launcher = Launcher::Unknown;
  Limits changes;  ///< An unlimited disk is the host's.
};

struct TakeSample {
  using Reply = Sample;
  std::string containerId;  ///< The kernel's log tells of every container.
};

using AgentRequest = std::variant<DescribeMachine, ReadCgroup, MoveCpusets, Leave, PingKubelet, ProbeKubelet,
                                  ChangeKubelet, RunPreflight, TakeSample>;
using AgentReply =
    std::variant<Done, Hardware, StringMap, KubeletHealth, KubeletReport, ChangeReport, Preflight, Sample>;

std::string encodeRequest(const AgentRequest& request);
Result<AgentRequest> decodeRequest(std::string_view text);
/// An error of the agent's travels as a reply, and keeps its kind.
std::string encodeReply(const Result<AgentReply>& reply);
Result<AgentReply> decodeReply(std::string_view text);

}  // namespace nodefit::api
