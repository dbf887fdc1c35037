#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <set>

#include "fake_programs.h"
#include "nodefit/agent/agent.h"

namespace nodefit::test {

/// Thrown in the place of a step, as if the agent were killed before it.
struct AgentKilled : std::exception {};

/// A directory that stands for a node's root, and a kernel in which a mount leads a path to another place in that
/// directory. Its systemd starts the kubelet from the unit that it last loaded.
class FakeNode final : public agent::Root, public agent::Kernel {
 public:
  static constexpr const char* kRunc = "/usr/local/sbin/runc";
  static constexpr const char* kAgentBytes = "the nodefit agent";
  static constexpr const char* kHostMeminfo = "MemTotal: 16777216 kB\nMemFree: 1024 kB\nSwapTotal: 0 kB\n";

  FakeNode();
  ~FakeNode() override;

  /// Puts a file in place without counting as a step.
  void put(std::string_view path, std::string_view text);
  /// As `docker cp` does, which sees none of the node's mounts.
  void putFromOutside(std::string_view path, std::string_view text);
  void putCommand(agent::Pid process, const api::Words& words);
  /// The paths of all files and directories with "nodefit" in their name.
  [[nodiscard]] api::Words filesOfNodefit() const;
  [[nodiscard]] agent::System system() { return {*this, *this}; }
  /// Does what `systemctl restart` does. False if the unit names a program that is not there.
  bool startKubelet();
  /// Ends every process, mount and queue, and starts the node as systemd would. Only the move of its files has steps.
  void restart();
  void stopContainerd();

  enum class Fault : std::uint8_t { Kill, Fail };
  std::optional<int> stepsLeft;  ///< Until the fault, which strikes once.
  Fault fault = Fault::Kill;
  std::function<bool()> kubeletDies = [] { return false; };
  bool refusesMounts = false;
  bool containerdIsBroken = false;
  bool diskIsFull = false;
  FakeNetwork network;
  FakeImages images;
  api::Words kubeletCommand;
  api::Words kernelRecords;
  api::Words lastMkfs;
  std::string kubeletMeminfo;
  int kubeletStarts = 0;
  std::vector<std::pair<agent::Signal, WallTime>> signalsToKubelet;
  std::function<void()> whileSleeping = [] {};

  [[nodiscard]] std::string pathOf(std::string_view path) const override;
  [[nodiscard]] std::optional<api::Bytes> diskSize(std::string_view path) const override;
  Result<> replace(std::string_view path, std::string_view text, unsigned mode) override;
  Result<> overwrite(std::string_view path, std::string_view text) override;
  Result<> rename(std::string_view from, std::string_view to) override;
  Result<> remove(std::string_view path) override;
  Result<> removeAll(std::string_view path) override;
  Result<> copyTree(std::string_view from, std::string_view to, WallTime since) override;

  Result<> bind(const std::string& source, const std::string& target) override;
  Result<> bindDirectory(const std::string& source, const std::string& target) override { return bind(source, target); }
  Result<> mountFresh(const std::string& type, const std::string& target) override;
  Result<> mountImage(const std::string& image, const std::string& target) override;
  Result<> flush(const std::string& /*path*/) override { return step(); }
  api::Words kernelLog(std::string_view /*words*/) override { return kernelRecords; }
  [[nodiscard]] std::chrono::seconds sinceBoot() const override { return std::chrono::seconds(100); }
  Result<> unmount(const std::string& target) override;
  Result<> keepMountsToSelf() override { return {}; }
  Result<std::shared_ptr<void>> enterEmptyNetwork() override;
  Result<std::string> run(const api::Words& command) override;
  Result<> tryFork() override { return {}; }
  Result<> detach(const api::Words& command) override;
  void fallBackTo(const agent::Program& /*program*/) override {}
  bool signal(agent::Pid process, agent::Signal signal) override;
  [[nodiscard]] agent::Pid ownPid() const override { return 2; }
  bool answersHealthz() override { return alive_.contains(kubelet_); }
  Result<std::shared_ptr<void>> lockNode(Duration /*patience*/) override { return nullptr; }
  [[nodiscard]] WallTime now() const override { return std::chrono::system_clock::now() + slept_; }
  void sleep(Duration duration) override;
  void sleepUntilWritten(const std::string& /*directory*/, Duration longest) override { sleep(longest); }

 private:
  Result<> step();
  [[nodiscard]] bool isAboutToStrike() const { return stepsLeft == 0; }
  [[nodiscard]] Result<> checkNotMounted(std::string_view path) const;
  /// A place in the directory that no path of the node's leads to.
  std::string hiddenPlace();
  void loadUnit();
  void startContainerd();
  Result<std::string> runSystemctl(const api::Words& command);
  Result<std::string> runNetworkTool(const api::Words& command);
  Result<std::string> makeFileSystem(const api::Words& command);

  std::map<std::string, std::string, std::greater<>> mounts_;  ///< Where each mount point leads. The deepest first.
  std::map<std::string, api::Bytes> imageSizes_;               ///< By where an image's files are.
  std::set<agent::Pid> alive_;
  agent::Pid kubelet_ = 100;
  int hiddenPlaces_ = 0;
  bool isInEmptyNetwork_ = false;
  std::string loadedCommand_;
  Duration slept_{};
};

}  // namespace nodefit::test
