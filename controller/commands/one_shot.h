#pragma once

#include <functional>
#include <map>
#include <string>

#include "commands/commands.h"
#include "commands/terminal.h"

namespace nodefit::commands {

/// Prints a line for a subject only when it has something new to say.
class Progress {
 public:
  void update(const std::string& key, Tone tone, const std::string& line);
  /// "NODE: SIZE", or "NODE: REASON: MESSAGE". Silent while the node is merely progressing.
  void update(const api::Binding& binding);

 private:
  std::map<std::string, std::string> said_;
};

/// Runs the operator until `poll` says that the work is finished, and the operator has caught up. While another
/// process holds the Lease, the work is left to it; if that process has died, this one takes over.
/// Returns false if the time ran out first.
Result<bool> reconcileUntil(controller::World& world, const Options& options, const std::stop_token& stop,
                            const std::function<bool()>& poll);

/// Fails, before anything is changed, if no engine answers and no operator holds the Lease either.
Result<> requireWorker(controller::World& world, const std::stop_token& stop);

/// Fails unless at least one engine answers.
Result<> requireAnEngine(const runtime::Inventory& inventory);

}  // namespace nodefit::commands
