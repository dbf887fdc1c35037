#pragma once

#include "own_process.h"

namespace nodefit::agent {

/// k0s supervises its kubelet, and starts it again 5 s after it ends. The agent wraps the kubelet's program. k0s
/// unpacks that at each start and would trip over our mount, so a hook that is ahead of k0s on the path waits until it
/// has.
class K0s final : public OwnProcess {
 public:
  static constexpr const char* kHook = "/usr/local/sbin/k0s";
  static constexpr const char* kProgram = "/usr/local/bin/k0s";

  using OwnProcess::OwnProcess;

  [[nodiscard]] api::Launcher kind() const override { return api::Launcher::K0s; }
  [[nodiscard]] RuntimePaths runtime() const override;
  Result<std::string> obstacle() override;
  std::vector<OwnFile> hooksFor(const api::KubeletSettings& settings) override;
  Result<> prepareNextStart(const api::KubeletSettings& settings) override;
  Result<> startDaemon(const Words& command) override { return node_.kernel.detach(command); }

  /// Runs before k0s, with its arguments.
  Result<> boot(const Words& arguments);
  /// Runs beside k0s while that starts.
  Result<> wrapOnceUnpacked();

 private:
  std::optional<Pid> kubeletPid() override;
  Result<> startKubelet() override { return {}; }
};

}  // namespace nodefit::agent
