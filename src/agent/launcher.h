#pragma once

#include <memory>

#include "nodefit/agent/kernel.h"
#include "nodefit/api/agent.h"

namespace nodefit::agent {

using Outcome = api::ChangeReport::Outcome;

/// Where a node has its container runtime.
struct RuntimePaths {
  std::string runc;
  std::string containerdConfig;
  std::string bundles;  ///< Has a directory for each container that runs.
};

/// A file of ours in the node.
struct OwnFile {
  std::string path;
  std::string text;  ///< Empty for a file that must not be there.
  unsigned mode = Root::kPlain;
};

struct RestartResult {
  Outcome outcome = Outcome::Changed;
  std::string lastError;  ///< Of a kubelet that broke.
};

/// How one kind of node starts its kubelet. It lives for one request, and may remember what it has read.
class Launcher {
 public:
  virtual ~Launcher() = default;

  [[nodiscard]] virtual api::Launcher kind() const = 0;
  [[nodiscard]] virtual RuntimePaths runtime() const = 0;
  [[nodiscard]] virtual api::Restart howItRestarts() const = 0;
  /// Why this node cannot be synced. Empty if it can.
  virtual Result<std::string> obstacle() = 0;

  virtual bool kubeletRuns() = 0;
  /// The kubelet's flags, without ours.
  virtual Words ownCommand() = 0;
  /// Adds the launcher's own part of the kubelet's configuration.
  virtual void addConfiguration(api::KubeletReport& /*report*/) {}
  /// The settings that the running kubelet started with.
  virtual api::KubeletSettings startedWith() = 0;
  /// The last error that the kubelet has logged.
  virtual std::string lastError(WallTime /*since*/) { return "nothing; see the container's log"; }
  /// Whether the running kubelet reads this much memory.
  virtual bool showsMemory(api::Bytes memory) = 0;

  /// The files that make the node run the agent when its kubelet starts.
  virtual std::vector<OwnFile> hooksFor(const api::KubeletSettings& settings) = 0;
  virtual Result<> hooksChanged() { return {}; }
  virtual Result<> prepareNextStart(const api::KubeletSettings& settings) = 0;
  /// Changes the machine that the running kubelet is shown.
  virtual Result<> showSizeLive(const api::KubeletSettings& settings) = 0;
  /// Whether that must be done again and again, because the whole node reads it.
  [[nodiscard]] virtual bool needsDaemon(const api::KubeletSettings& /*settings*/) const { return false; }
  virtual Result<> startDaemon(const Words& command) = 0;
  /// For a kubelet that restarts with its node, this only prepares what the engine does next.
  virtual RestartResult restartKubelet() = 0;
  /// Removes what a restored node still has of the launcher's.
  virtual Result<> leaveNothing() = 0;
};

/// Null for Launcher::Unknown.
std::unique_ptr<Launcher> makeLauncher(const System& node, api::Launcher kind);

api::KubeletSettings settingsIn(const Root& files, std::string_view file);

}  // namespace nodefit::agent
