#pragma once

#include <functional>
#include <map>
#include <string>

#include "commands/commands.h"
#include "commands/terminal.h"

namespace nodefit::commands {

/// Connects, and reads whatever the cluster has now. Every wait ends on a stop.
Result<std::unique_ptr<controller::Manager>> connectToRead(const Options& options, const std::stop_token& stop);

/// Names the context and the cluster that a command is about to change.
Result<> sayCluster(const controller::Target& target);

/// Connects for a change, and fills nothing yet. Fails if no engine answers and no operator holds the Lease either.
Result<std::unique_ptr<controller::Manager>> connectToWrite(const Options& options, const std::stop_token& stop);

/// "" if there is no Lease yet. Absent if it is held, or cannot be read.
std::optional<std::string> versionOfFreeLease(kube::Client& client);

/// Fails unless at least one engine answers.
Result<> requireAnEngine(const runtime::Inventory& inventory);

/// A command as it must be typed to reach the same cluster and engines.
std::string commandFor(const std::string& words, const controller::Target& target);

/// Prints a line for a subject only when it has something new to say.
class Progress {
 public:
  void update(const std::string& key, Tone tone, const std::string& line);
  /// "NODE: REASON: MESSAGE". Silent on a node that is ready, merely progressing, or waits only briefly.
  void update(const api::Binding& binding);

 private:
  std::map<std::string, std::string> said_;
  std::map<std::string, std::pair<std::string, Time>> waits_;
};

/// What a command waits for.
struct Goal {
  /// Prints what is new, and says whether the work is finished.
  std::function<bool()> poll;
  /// The bindings that must have been looked at anew, since a status may be from before a drift.
  std::function<std::vector<std::string>()> bindings;
  /// Called when the waiting is over, while the clusters can still be asked.
  std::function<void()> finish;
  std::optional<controller::EarlierLook> earlierLook;
};

/// Runs the operator until the goal is reached. While another process holds the Lease, the work is left to it; if that
/// process has died, this one takes over. Returns false if the time ran out first.
Result<bool> reconcileUntil(controller::Manager& manager, const Options& options, const std::stop_token& stop,
                            const Goal& goal);

}  // namespace nodefit::commands
