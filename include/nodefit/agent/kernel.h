#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "nodefit/agent/root.h"
#include "nodefit/api/command_line.h"
#include "nodefit/time/backoff.h"

namespace nodefit::agent {

using api::Words;
using Pid = std::int64_t;

/// A program to become. The first of its paths that works is taken, unless that is the agent itself.
struct Program {
  Words paths;
  Words arguments;
};

enum class Signal : std::uint8_t { None, Stop, Terminate, Kill };

/// All that the agent does to a node other than through its files.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// Shows one file in the place of another.
  virtual Result<> bind(const std::string& source, const std::string& target) = 0;
  /// Shows a directory as it is now, read-only. Later mounts in the source do not show there.
  virtual Result<> bindDirectory(const std::string& source, const std::string& target) = 0;
  /// Mounts a new "proc" or "sysfs".
  virtual Result<> mountFresh(const std::string& type, const std::string& target) = 0;
  /// Mounts the ext4 file system in a file, on a loop device that goes when the mount does. It waits until an earlier
  /// device has let go of that file.
  virtual Result<> mountImage(const std::string& image, const std::string& target) = 0;
  /// Returns when all that was written to this file's file system is safe.
  virtual Result<> flush(const std::string& path) = 0;
  /// Programs that have it open keep it.
  virtual Result<> unmount(const std::string& target) = 0;
  /// From here on, mounts in /proc and /sys are this process's alone. All others still reach the node.
  virtual Result<> keepMountsToSelf() = 0;

  /// While the result lives, this process and the programs that it runs have a network of their own, with no device.
  virtual Result<std::shared_ptr<void>> enterEmptyNetwork() = 0;

  /// Gives what a program printed. It fails unless the program exits 0.
  virtual Result<std::string> run(const Words& command) = 0;
  /// Fails with Stuck in a node that has no process to spare. The engine puts the agent in even so.
  virtual Result<> tryFork() = 0;
  /// Starts a program that outlives this one.
  virtual Result<> detach(const Words& command) = 0;
  /// If this process crashes or hangs from here on, it becomes that program. With no paths it exits 0.
  virtual void fallBackTo(const Program& program) = 0;
  /// Whether the process exists.
  virtual bool signal(Pid process, Signal signal) = 0;
  [[nodiscard]] virtual Pid ownPid() const = 0;

  /// The records of the kernel's log that hold these words, as /dev/kmsg gives them. Empty where it cannot be read.
  virtual Words kernelLog(std::string_view words) = 0;
  /// By the clock of that log, which stops while the host sleeps.
  [[nodiscard]] virtual std::chrono::seconds sinceBoot() const = 0;

  /// Whether the kubelet's health port answers 200.
  virtual bool answersHealthz() = 0;
  /// Waits until no other agent holds the lock. Ours lasts while the result lives.
  virtual Result<std::shared_ptr<void>> lockNode(Duration patience) = 0;
  [[nodiscard]] virtual WallTime now() const = 0;
  virtual void sleep(Duration duration) = 0;
  /// Ends early when a file in this directory has been written.
  virtual void sleepUntilWritten(const std::string& directory, Duration longest) = 0;
};

/// The node that the agent runs in.
struct System {
  Root& files;
  Kernel& kernel;
};

}  // namespace nodefit::agent
