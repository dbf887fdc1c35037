#pragma once

#include "own_process.h"

namespace nodefit::agent {

/// kind, Cluster API's Docker provider and minikube. A drop-in of kubelet.service puts the agent before the kubelet.
class Systemd final : public OwnProcess {
 public:
  using OwnProcess::OwnProcess;

  [[nodiscard]] api::Launcher kind() const override { return api::Launcher::Systemd; }
  [[nodiscard]] RuntimePaths runtime() const override;
  Result<std::string> obstacle() override;
  std::string lastError(WallTime since) override;
  std::vector<OwnFile> hooksFor(const api::KubeletSettings& settings) override;
  Result<> hooksChanged() override;
  Result<> prepareNextStart(const api::KubeletSettings& settings) override;
  Result<> startDaemon(const Words& command) override;
  Result<> leaveNothing() override;

  /// minikube rewrites the unit's command line when it starts, and our drop-in has a copy of the old one. True if the
  /// drop-in has been fixed, and systemd must start the kubelet anew.
  bool followUnit();

 private:
  std::optional<Pid> kubeletPid() override;
  Result<> startKubelet() override;
  bool wasKilled() override;

  /// Asks systemd for the unit's properties.
  Result<> readUnit();
  /// The last ExecStart outside our drop-in, with its variables unexpanded. Empty unless it is a plain one.
  std::string unitCommand();

  StringMap unit_;
};

}  // namespace nodefit::agent
