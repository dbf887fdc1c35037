#pragma once

#include <functional>

#include "session/options.h"

namespace nodefit::commands {

/// Whether this process has written the status that a binding now has.
using HasReported = std::function<bool(const std::string& binding)>;

/// What a command waits for.
struct Goal {
  /// Prints what is new, and says whether the work is finished.
  std::function<bool(const HasReported&)> poll;
  /// The bindings that must have been looked at anew, since a status may be from before a drift.
  std::function<std::vector<std::string>()> bindings;
  /// Called when the waiting is over, while the clusters can still be asked.
  std::function<void(bool isReached)> finish;
  std::optional<controller::EarlierProbe> earlierProbe;
};

/// Runs the operator until the goal is reached. While another process holds the Lease, the work is left to it; if that
/// process has died, this one takes over. Returns false if the time ran out first.
Result<bool> reconcileUntil(controller::Manager& manager, const Options& options, const std::stop_token& stop,
                            const Goal& goal);

}  // namespace nodefit::commands
