#pragma once

#include <CLI/CLI.hpp>

#include "cli/command_line.h"

namespace nodefit {

/// Every command with its flags. flags.cpp has the flags that several commands share.
class CommandLine {
 public:
  CommandLine();

  std::expected<Invocation, int> parse(int argc, char** argv);

 private:
  CLI::App* add(const std::string& name, decltype(Invocation::command) function, const std::string& summary,
                const std::string& example);
  static CLI::Option* addChoice(CLI::App* command, const std::string& name, std::string& value,
                                const std::vector<std::string>& choices, const std::string& help);
  static CLI::Option* addSizeFlag(CLI::App* command, const std::string& name, const std::string& help,
                                  plan::FieldEdits& edits);
  static void addSizeFlags(CLI::App* command, plan::FieldEdits& edits);
  static void checkSizeFlags(const CLI::App& command);
  static void require(const std::string& flag, const Result<>& read);
  CLI::Option* addFiles(CLI::App* command);
  void addReconcileFlags(CLI::App* command);
  void addTimeout(CLI::App* command);
  void addForce(CLI::App* command);
  void addDeleteVolumes(CLI::App* command);
  void addPrune(CLI::App* command);
  void addChangeFlags(CLI::App* command);
  CLI::Option* addDryRun(CLI::App* command);
  void addDryRunWithOutput(CLI::App* command);

  void addSet();
  void addScale();
  void addMirror();
  void addKindConfigFlags(CLI::App* mirror);
  void addOutageCommands();
  void addProfileCommands();
  void addRemovingCommands();
  void addNodeCommands();
  void addRun();

  CLI::App app_{"Gives kind, k3d and minikube nodes a size, and makes Kubernetes believe it.", "nodefit"};
  Invocation invocation_;
  commands::Options& options_ = invocation_.options;
  std::string logLevel_;
  std::string logFormat_;
  std::string shell_;
  std::string role_;
};

}  // namespace nodefit
