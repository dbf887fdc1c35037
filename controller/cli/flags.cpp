#include "cli/parser.h"
#include "input/size_flags.h"

namespace nodefit {

CLI::App* CommandLine::add(const std::string& name, decltype(Invocation::command) function, const std::string& summary,
                           const std::string& example) {
  CLI::App* command = app_.add_subcommand(name, summary);
  command->footer("Example:\n  " + example)->parse_complete_callback([this, function] {
    invocation_.command = function;
  });
  const std::string group = "Connection and logs";
  controller::Target& target = options_.target;
  command->add_option("--kubeconfig", target.kubeconfig, "Default: $KUBECONFIG, ~/.kube/config, or the pod's account")
      ->type_name("FILE")
      ->group(group);
  command->add_option("--context", target.context, "The kubeconfig's context")->type_name("NAME")->group(group);
  command
      ->add_option("--runtime-endpoint", target.runtimeEndpoints,
                   "unix://PATH, tcp://HOST:PORT[?certs=DIR] or context://NAME; may repeat")
      ->type_name("URL")
      ->allow_extra_args(false)
      ->group(group);
  command
      ->add_flag("--match-unlabeled-containers", target.matchUnlabeled,
                 "Also size containers that no node tool has labelled")
      ->group(group);
  addChoice(command, "--log-level", logLevel_, {"debug", "info", "warn", "error"},
            "Default: info for run, and no log otherwise")
      ->group(group);
  addChoice(command, "--log-format", logFormat_, {"text", "json"}, "Default: text")->group(group);
  return command;
}

CLI::Option* CommandLine::addChoice(CLI::App* command, const std::string& name, std::string& value,
                                    const std::vector<std::string>& choices, const std::string& help) {
  return command->add_option(name, value, help)
      ->check(CLI::IsMember(choices).description(""))
      ->type_name(join(choices, "|"));
}

CLI::Option* CommandLine::addFiles(CLI::App* command) {
  command->add_flag("-R,--recursive", options_.recursive, "Read directories within directories too");
  return command
      ->add_option("-f,--filename", options_.files, "A file, a directory, or - for standard input; may repeat")
      ->type_name("PATH");
}

void CommandLine::addReconcileFlags(CLI::App* command) {
  command->add_flag("--leader-elect", options_.reconcile.leaderElect,
                    "Wait until no other nodefit is at work; default true");
  command->add_option("--workers", options_.reconcile.workers, "How many nodes to change in parallel; default 8")
      ->check(CLI::Range(1, 256).description(""))
      ->type_name("N");
}

void CommandLine::addTimeout(CLI::App* command) {
  const std::map<std::string, int> units{{"s", 1}, {"m", 60}, {"h", 3600}};
  command->add_option("--timeout", options_.timeoutSeconds, "Such as 30s or 5m; default 3m")
      ->transform(CLI::AsNumberWithUnit(units).description(""))
      ->check(CLI::Range(1, 86'400).description(""))
      ->type_name("TIME");
}

CLI::Option* CommandLine::addSizeFlag(CLI::App* command, const std::string& name, const std::string& help,
                                      plan::FieldEdits& edits) {
  const auto read = [name, &edits](const std::vector<std::string>& values) {
    for (const std::string& typed : values) {
      const Result<plan::FieldEdits> more = commands::readSizeFlag(name, typed);
      if (!more) throw CLI::ValidationError(name, more.error().message);
      edits.insert(edits.end(), more->begin(), more->end());
    }
    return true;
  };
  return command->add_option(name, CLI::callback_t(read), help)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->type_name(commands::placeholderOf(name));
}

void CommandLine::require(const std::string& flag, const Result<>& read) {
  if (!read) throw CLI::ValidationError(flag, read.error().message);
}

void CommandLine::addForce(CLI::App* command) {
  command->add_flag("--force", options_.force, "Shrink even if pods do not fit, and drain past a disruption budget");
}

void CommandLine::addChangeFlags(CLI::App* command) {
  addForce(command);
  addDeleteVolumes(command);
  addTimeout(command);
  addReconcileFlags(command);
}

CLI::Option* CommandLine::addDryRun(CLI::App* command) {
  return command->add_flag("--dry-run", options_.dryRun, "Show what would happen, and change nothing");
}

void CommandLine::addDryRunWithOutput(CLI::App* command) {
  CLI::Option* dryRun = addDryRun(command);
  addChoice(command, "-o,--output", options_.output, {"table", "yaml", "json"}, "With --dry-run, print the objects")
      ->needs(dryRun);
}

void CommandLine::addPrune(CLI::App* command) {
  command->add_flag("--prune", options_.prune, "Delete what apply stored earlier and the files no longer hold");
}

void CommandLine::addSizeFlags(CLI::App* command, plan::FieldEdits& edits) {
  for (const commands::SizeFlag& flag : commands::sizeFlags()) {
    addSizeFlag(command, flag.name, flag.help, edits)
        ->group("Size (pass none to remove a value, or inherit to use another profile's)");
  }
  const auto allowRestart = [&edits] { edits.push_back(plan::FieldEdit::give(api::path::kSync, "AllowNodeRestart")); };
  command->add_flag_callback("--allow-restart", allowRestart, "Short for --kubelet-sync allow-node-restart")
      ->excludes("--kubelet-sync");
}

void CommandLine::checkSizeFlags(const CLI::App& command) {
  for (const std::string resource : {"cpus", "memory"}) {
    if (command.count("--" + resource) == 0 || command.count("--total-" + resource) == 0) continue;
    const std::string& total = command.get_option("--total-" + resource)->results().back();
    if (total == "none" || total == "inherit") continue;
    throw CLI::ExcludesError("--" + resource, "--total-" + resource);
  }
}

void CommandLine::addDeleteVolumes(CLI::App* command) {
  command->add_flag("--delete-volumes", options_.deleteVolumes,
                    "Remove a pool's worker even if it holds a volume's data");
}

}  // namespace nodefit
