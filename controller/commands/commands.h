#pragma once

#include <stop_token>

#include "session/options.h"

/// Each command prints its own report. An error is printed by the caller, and makes the exit status 1.
namespace nodefit::commands {

Result<> run(const Options& options, const std::stop_token& stop);
Result<> set(const Options& options, const std::stop_token& stop);
Result<> scale(const Options& options, const std::stop_token& stop);
Result<> stopNodes(const Options& options, const std::stop_token& stop);
Result<> startNodes(const Options& options, const std::stop_token& stop);
Result<> mirror(const Options& options, const std::stop_token& stop);
Result<> apply(const Options& options, const std::stop_token& stop);
Result<> preview(const Options& options, const std::stop_token& stop);
Result<> validate(const Options& options, const std::stop_token& stop);
Result<> exportProfiles(const Options& options, const std::stop_token& stop);
Result<> reconcile(const Options& options, const std::stop_token& stop);
Result<> undo(const Options& options, const std::stop_token& stop);
Result<> redo(const Options& options, const std::stop_token& stop);
Result<> remove(const Options& options, const std::stop_token& stop);
Result<> uninstall(const Options& options, const std::stop_token& stop);
Result<> restore(const Options& options, const std::stop_token& stop);
Result<> status(const Options& options, const std::stop_token& stop);
Result<> top(const Options& options, const std::stop_token& stop);
Result<> doctor(const Options& options, const std::stop_token& stop);
/// For completion: prints the names of the "nodes", "profiles" or "pools" that `options.names` asks for.
Result<> names(const Options& options, const std::stop_token& stop);

}  // namespace nodefit::commands
