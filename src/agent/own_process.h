#pragma once

#include "launcher.h"

namespace nodefit::agent {

/// For the launchers whose kubelet is a process of its own. It starts through the agent, and can restart alone.
class OwnProcess : public Launcher {
 public:
  explicit OwnProcess(const System& node) : node_(node) {}

  [[nodiscard]] api::Restart howItRestarts() const override { return api::Restart::Alone; }
  bool kubeletRuns() override { return kubeletPid().has_value(); }
  Words ownCommand() override;
  api::KubeletSettings startedWith() override;
  bool showsMemory(api::Bytes memory) override;
  Result<> showSizeLive(const api::KubeletSettings& settings) override;
  RestartResult restartKubelet() override;
  Result<> leaveNothing() override;

  /// Makes this process ready to become a kubelet of the size in the settings. If that fails, it gives the kubelet as
  /// it was, and the restart that waits for it learns why.
  Program prepareKubelet(const Program& kubelet);

 protected:
  virtual std::optional<Pid> kubeletPid() = 0;
  /// Has a kubelet started in the place of one that has ended.
  virtual Result<> startKubelet() = 0;
  /// Whether the kubelet that has just ended was killed, as happens when the node is out of memory.
  virtual bool wasKilled() { return false; }
  /// Ends the kubelet at a moment when no container is being started.
  void endKubelet();

  System node_;

 private:
  Words runningCommand();
  Result<Words> showSize(const Words& ownCommand);
  Outcome awaitSteadyKubelet();

  std::optional<bool> hadHealthz_;
};

}  // namespace nodefit::agent
