#pragma once

#include "nodefit/agent/kernel.h"

namespace nodefit::agent {

/// There is one in a process, and it is not safe from several threads.
class LinuxKernel final : public Kernel {
 public:
  Result<> bind(const std::string& source, const std::string& target) override;
  Result<> bindDirectory(const std::string& source, const std::string& target) override;
  Result<> mountFresh(const std::string& type, const std::string& target) override;
  Result<> mountImage(const std::string& image, const std::string& target) override;
  Result<> flush(const std::string& path) override;
  Result<> unmount(const std::string& target) override;
  Result<> keepMountsToSelf() override;

  Result<std::shared_ptr<void>> enterEmptyNetwork() override;

  Result<std::string> run(const Words& command) override;
  Result<> tryFork() override;
  Result<> detach(const Words& command) override;
  void fallBackTo(const Program& program) override;
  bool signal(Pid process, Signal signal) override;
  [[nodiscard]] Pid ownPid() const override;

  Words kernelLog(std::string_view words) override;
  [[nodiscard]] std::chrono::seconds sinceBoot() const override;
  bool answersHealthz() override;
  Result<std::shared_ptr<void>> lockNode(Duration patience) override;
  [[nodiscard]] WallTime now() const override { return std::chrono::system_clock::now(); }
  void sleep(Duration duration) override;
  void sleepUntilWritten(const std::string& directory, Duration longest) override;

  /// Exits 0 if the program has no paths, and 127 if none of them works.
  [[noreturn]] static void become(const Program& program);
};

}  // namespace nodefit::agent
