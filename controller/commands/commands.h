#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "commands/set_request.h"
#include "operator/operator.h"

/// Each command prints its own report. An error is printed by the caller, and makes the exit status 1.
namespace nodefit::commands {

/// What `nodefit mirror` was asked.
struct MirrorRequest {
  std::string file;
  api::Total total;
  std::size_t perZone = 1;
  std::size_t mostZones = SIZE_MAX;
  bool kindConfig = false;
  int kubernetesMinor = 34;  ///< Of the cluster that kind is to make. The gate for 1.34 does no harm up to 1.36.
};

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
  bool watch = false;
  int timeoutSeconds = 180;
  std::string output = "table";
  bool installCrds = false;
  std::string metricsAddress = ":8080";
  std::string probeAddress = ":8081";
  SetRequest set;
  MirrorRequest mirror;
};

Result<> run(const Options& options, const std::stop_token& stop);
Result<> set(const Options& options, const std::stop_token& stop);
Result<> mirror(const Options& options, const std::stop_token& stop);
Result<> apply(const Options& options, const std::stop_token& stop);
Result<> undo(const Options& options, const std::stop_token& stop);
Result<> remove(const Options& options, const std::stop_token& stop);
Result<> uninstall(const Options& options, const std::stop_token& stop);
Result<> restore(const Options& options, const std::stop_token& stop);
Result<> preview(const Options& options, const std::stop_token& stop);
Result<> validate(const Options& options, const std::stop_token& stop);
Result<> status(const Options& options, const std::stop_token& stop);
Result<> top(const Options& options, const std::stop_token& stop);
Result<> doctor(const Options& options, const std::stop_token& stop);
/// For completion: prints the names of the "nodes" or "profiles" that `options.names` asks for.
Result<> names(const Options& options, const std::stop_token& stop);

}  // namespace nodefit::commands
