#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <set>

#include "nodefit/agent/agent.h"

namespace nodefit::test {

/// Thrown in the place of a step, as if the agent were killed before it.
struct AgentKilled : std::exception {};

/// A folder that stands for a node's root, and a kernel in which a hard link stands for a mount. Its systemd starts the
/// kubelet from the unit that it last loaded.
class FakeNode final : public agent::Root, public agent::Kernel {
 public:
  static constexpr const char* kRunc = "/usr/local/sbin/runc";
  static constexpr const char* kAgentBytes = "the nodefit agent";
  static constexpr const char* kHostMeminfo = "MemTotal: 16777216 kB\nMemFree: 1024 kB\nSwapTotal: 0 kB\n";

  FakeNode();
  ~FakeNode() override;

  /// Puts a file in place without counting as a step.
  void put(std::string_view path, std::string_view text) { Root::replace(path, text, kExecutable).value(); }
  void putCommand(agent::Pid process, const api::Words& words);
  /// The paths of all files and folders with "nodefit" in their name.
  [[nodiscard]] api::Words filesOfNodefit() const;
  [[nodiscard]] agent::System system() { return {*this, *this}; }
  /// Does what `systemctl restart` does. False if the unit names a program that is not there.
  bool startKubelet();

  std::optional<int> stepsLeft;  ///< Until the agent is killed.
  std::function<bool()> kubeletDies = [] { return false; };
  bool refusesMounts = false;
  api::Words kubeletCommand;
  api::Words kernelRecords;
  std::string kubeletMeminfo;
  int kubeletStarts = 0;
  std::vector<std::pair<agent::Signal, WallTime>> signalsToKubelet;
  std::function<void()> whileSleeping = [] {};

  Result<> replace(std::string_view path, std::string_view text, unsigned mode) override;
  Result<> overwrite(std::string_view path, std::string_view text) override;
  Result<> remove(std::string_view path) override;

  Result<> bind(const std::string& source, const std::string& target) override;
  Result<> bindFolder(const std::string& source, const std::string& target) override;
  Result<> mountFresh(const std::string& type, const std::string& target) override;
  Result<> mountImage(const std::string& /*image*/, const std::string& /*target*/) override {
    return fail(ErrorKind::Failed, "no loop device");
  }
  Result<> flush(const std::string& /*path*/) override { return {}; }
  api::Words kernelLog(std::string_view /*words*/) override { return kernelRecords; }
  Result<> unmount(const std::string& target) override;
  Result<> keepMountsToSelf() override { return {}; }
  Result<std::string> run(const api::Words& command) override;
  Result<> tryFork() override { return {}; }
  Result<> detach(const api::Words& command) override;
  void fallBackTo(const agent::Program& /*program*/) override {}
  bool signal(agent::Pid process, agent::Signal signal) override;
  [[nodiscard]] agent::Pid ownPid() const override { return 2; }
  bool answersHealthz() override { return alive_.contains(kubelet_); }
  Result<std::shared_ptr<void>> takeTurn(Duration /*patience*/) override { return nullptr; }
  [[nodiscard]] WallTime now() const override { return std::chrono::system_clock::now() + slept_; }
  void sleep(Duration duration) override;

 private:
  void step();
  void loadUnit();

  std::set<std::string> mounts_;
  std::set<agent::Pid> alive_;
  agent::Pid kubelet_ = 100;
  std::string loadedCommand_;
  Duration slept_{};
};

}  // namespace nodefit::test
