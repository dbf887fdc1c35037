#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "commands/size_flags.h"
#include "operator/operator.h"

/// Each command prints its own report. An error is printed by the caller, and makes the exit status 1.
namespace nodefit::commands {

struct Options {
  controller::Target target;
  controller::OperatorOptions reconcile;
  std::vector<std::string> files;
  bool recursive = false;
  std::vector<std::string> names;
  bool all = false;
  bool force = false;
  bool prune = false;
  bool check = false;
  bool dryRun = false;
  int timeoutSeconds = 180;
  std::string output = "table";
  bool installCrds = false;
  std::string metricsAddress = ":8080";
  std::string probeAddress = ":8081";
  std::string role;
  std::string selector;
  std::string like;
  SizeEdits edits;
};

Result<> run(const Options& options, const std::stop_token& stop);
Result<> set(const Options& options, const std::stop_token& stop);
Result<> apply(const Options& options, const std::stop_token& stop);
Result<> undo(const Options& options, const std::stop_token& stop);
Result<> remove(const Options& options, const std::stop_token& stop);
Result<> uninstall(const Options& options, const std::stop_token& stop);
Result<> restore(const Options& options, const std::stop_token& stop);
Result<> preview(const Options& options, const std::stop_token& stop);
Result<> validate(const Options& options, const std::stop_token& stop);
Result<> status(const Options& options, const std::stop_token& stop);
Result<> doctor(const Options& options, const std::stop_token& stop);
/// For completion: prints the names of the "nodes" or "profiles" that `options.names` asks for.
Result<> names(const Options& options, const std::stop_token& stop);

}  // namespace nodefit::commands
