#pragma once

#include <functional>

#include "session/connection.h"

namespace nodefit::commands {

/// The part of a changing command that is its own.
struct ChangeCommand {
  /// Called again if another command gets in between the plan and the writes.
  std::function<Result<plan::Edit>(controller::Manager&, const plan::ClusterState&)> edit;
  /// Prints what the command has understood, once, and before any refusal. May be empty.
  std::function<void(const controller::Preview&)> describe;
  bool speaksInFlags = true;  ///< Refusals name flags, and not the fields of a file.
  bool needsJournal = false;
  bool isQuiet = false;  ///< It is the last part of another command, and prints only what is wrong.
};

/// Previews the edit. A dry run prints that. Otherwise the edit is stored, all of it or none as far as the API server
/// can tell beforehand, and followed to its end.
Result<> runChange(const ChangeCommand& command, const Options& options, const std::stop_token& stop);

controller::Preview previewOf(const plan::Edit& edit, const plan::ClusterState& state, controller::Manager& manager,
                              const Options& options, const std::stop_token& stop);

/// Every command that changes something says this first.
Result<> sayContext(const Options& options);

}  // namespace nodefit::commands
