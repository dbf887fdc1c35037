#pragma once

#include "launcher.h"

namespace nodefit::agent {

/// The kubelet is part of k3s, whose end is the container's end. It shares the node's mounts, so it can be shown a size
/// at once. Its own resources and thresholds change at the next start, for which k3d's entrypoint runs our hook.
class K3s final : public Launcher {
 public:
  /// k3d runs each program with such a name. Ours is a copy of the agent.
  static constexpr const char* kHook = "/bin/k3d-entrypoint-nodefit.sh";
  static constexpr const char* kProgram = "/bin/k3s";

  explicit K3s(const System& node) : node_(node) {}

  [[nodiscard]] api::Launcher kind() const override { return api::Launcher::K3s; }
  [[nodiscard]] RuntimePaths runtime() const override;
  [[nodiscard]] api::Restart howItRestarts() const override;
  Result<std::string> obstacle() override;
  bool kubeletRuns() override;
  Words ownCommand() override;
  void addConfiguration(api::KubeletReport& report) override;
  api::KubeletSettings startedWith() override;
  bool showsMemory(api::Bytes memory) override;
  std::vector<OwnFile> hooksFor(const api::KubeletSettings& settings) override;
  Result<> prepareNextStart(const api::KubeletSettings& settings) override;
  Result<> showSizeLive(const api::KubeletSettings& settings) override;
  [[nodiscard]] bool needsDaemon(const api::KubeletSettings& settings) const override;
  Result<> startDaemon(const Words& command) override { return node_.kernel.detach(command); }
  RestartResult restartKubelet() override;
  Result<> leaveNothing() override;

  /// Runs as the hook, before k3s.
  Result<> boot();
  /// Runs in the place of k3s's program, which is also the node's kubectl, crictl and ctr.
  Program prepareK3s(const Words& arguments);

 private:
  [[nodiscard]] bool hasDropIns() const;
  Result<> followCpus();
  Result<> configureKubelet(const api::KubeletSettings& settings);

  System node_;
};

}  // namespace nodefit::agent
