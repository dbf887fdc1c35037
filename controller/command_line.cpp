#include "command_line.h"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <span>

#include "completion.h"
#include "input/selector_flags.h"
#include "input/size_flags.h"

namespace nodefit {
namespace {

constexpr int kBadUsage = 2;

std::vector<CommandWords> wordsOf(const CLI::App& app) {
  const StringMap takes{
      {"set", "nodes"}, {"status", "nodes"}, {"restore", "nodes"}, {"delete", "profiles"}, {"undo", "profiles"}};
  std::vector<CommandWords> commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    const std::string& name = command->get_name();
    if (command->get_group().empty()) continue;
    CommandWords& words =
        commands.emplace_back(name, std::vector<std::string>(), takes.contains(name) ? takes.at(name) : "");
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& flag : option->get_lnames()) words.flags.push_back("--" + flag);
    }
  }
  return commands;
}

/// The arguments in the reverse order that CLI11 takes, with kubectl's `-o=json` split in two.
std::vector<std::string> wordsToParse(int argc, char** argv) {
  std::vector<std::string> words;
  for (const std::string_view word : std::span(argv, argc).subspan(1)) {
    const bool isShortWithValue = word.size() > 3 && word[0] == '-' && word[1] != '-' && word[2] == '=';
    if (isShortWithValue) words.emplace_back(word.substr(0, 2));
    words.emplace_back(isShortWithValue ? word.substr(3) : word);
  }
  std::ranges::reverse(words);
  return words;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "nodefit " NODEFIT_VERSION);
    app_.footer("Example:\n  nodefit set --cpus 2 --memory 4g");
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(34);
    addSet();
    addMirror();
    addProfileCommands();
    addRemovingCommands();
    addNodeCommands();
    addRun();
    CLI::App* completion = app_.add_subcommand("completion", "Print a shell's completion script");
    completion->add_option("shell", shell_)->required()->check(CLI::IsMember({"bash", "zsh", "fish"}));
    completion->footer("Example:\n  source <(nodefit completion bash)");
  }

  std::expected<Invocation, int> parse(int argc, char** argv) {
    try {
      app_.parse(wordsToParse(argc, argv));
    } catch (const CLI::ParseError& error) {
      return std::unexpected(app_.exit(error) == 0 ? 0 : kBadUsage);
    }
    if (!shell_.empty()) {
      std::cout << completionScript(wordsOf(app_), shell_);
      return std::unexpected(0);
    }
    if (invocation_.command == nullptr) {
      std::cerr << app_.help();
      return std::unexpected(kBadUsage);
    }
    constexpr std::array kLevels{"debug", "info", "warn", "error"};
    if (logLevel_.empty() && invocation_.command == commands::run) logLevel_ = "info";
    invocation_.logLevel = static_cast<log::Level>(std::ranges::find(kLevels, logLevel_) - kLevels.begin());
    invocation_.needsCluster = invocation_.command != commands::restore && invocation_.command != commands::validate &&
                               invocation_.command != commands::names;
    const CLI::App* chosen = app_.get_subcommands().front();
    const bool changesNodes =
        chosen->get_option_no_throw("--timeout") != nullptr || invocation_.command == commands::restore;
    if (changesNodes && !options_.dryRun) invocation_.ifInterrupted += "; run the command again to finish";
    invocation_.logFormat = logFormat_ == "json" ? log::Format::Json : log::Format::Text;
    return invocation_;
  }

 private:
  CLI::App* add(const std::string& name, decltype(Invocation::command) function, const std::string& summary,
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

  static CLI::Option* addChoice(CLI::App* command, const std::string& name, std::string& value,
                                const std::vector<std::string>& choices, const std::string& help) {
    return command->add_option(name, value, help)
        ->check(CLI::IsMember(choices).description(""))
        ->type_name(join(choices, "|"));
  }

  CLI::Option* addFiles(CLI::App* command) {
    command->add_flag("-R,--recursive", options_.recursive, "Read directories within directories too");
    return command
        ->add_option("-f,--filename", options_.files, "A file, a directory, or - for standard input; may repeat")
        ->type_name("PATH");
  }

  void addReconcileFlags(CLI::App* command) {
    command->add_flag("--leader-elect", options_.reconcile.leaderElect,
                      "Take the Lease first; on unless --leader-elect=false");
    command->add_option("--workers", options_.reconcile.workers, "Nodes to work on at once; default 8")
        ->check(CLI::Range(1, 256).description(""))
        ->type_name("N");
  }

  void addTimeout(CLI::App* command) {
    const std::map<std::string, int> units{{"s", 1}, {"m", 60}, {"h", 3600}};
    command->add_option("--timeout", options_.timeoutSeconds, "Such as 30s or 5m; default 3m")
        ->transform(CLI::AsNumberWithUnit(units).description(""))
        ->check(CLI::Range(1, 86'400).description(""))
        ->type_name("TIME");
  }

  static CLI::Option* addSizeFlag(CLI::App* command, const std::string& name, const std::string& help,
                                  plan::FieldEdits& edits) {
    const auto read = [name, &edits](const std::vector<std::string>& values) {
      for (const std::string& typed : values) {
        const Result<plan::FieldEdits> more = commands::readSizeFlag(name, typed);
        if (!more) throw CLI::ValidationError(name, more.error().message);
        edits.insert(edits.end(), more->begin(), more->end());
      }
    };
    return command->add_option_function<std::vector<std::string>>(name, read, help)
        ->allow_extra_args(false)
        ->type_name("VALUE");
  }

  static void require(const std::string& flag, const Result<>& read) {
    if (!read) throw CLI::ValidationError(flag, read.error().message);
  }

  void addForce(CLI::App* command) {
    command->add_flag("--force", options_.force, "Shrink even if pods do not fit, for this command alone");
  }

  void addChangeFlags(CLI::App* command) {
    addForce(command);
    addTimeout(command);
    addReconcileFlags(command);
  }

  CLI::Option* addDryRun(CLI::App* command) {
    return command->add_flag("--dry-run", options_.dryRun, "Show what would happen, and change nothing");
  }

  void addDryRunWithOutput(CLI::App* command) {
    CLI::Option* dryRun = addDryRun(command);
    addChoice(command, "-o,--output", options_.output, {"table", "yaml", "json"}, "With --dry-run, print the profiles")
        ->needs(dryRun);
  }

  void addMirror() {
    CLI::App* mirror = add("mirror", commands::mirror, "Make the workers match the node pools of a real cluster",
                           "kubectl --context prod get nodes -o yaml >prod.yaml\n"
                           "  nodefit mirror prod.yaml --kind-config | kind create cluster --config -\n"
                           "  nodefit mirror prod.yaml --total-memory 50%");
    commands::MirrorOptions& request = options_.mirror;
    mirror->add_option("file", request.file, "Its Nodes, in YAML or JSON; - for standard input")
        ->required()
        ->type_name("FILE");
    addSizeFlag(mirror, "--total-cpus", "CPU time for the whole cluster, such as 4 or 50%; default: no limit",
                request.totals);
    addSizeFlag(mirror, "--total-memory", "Memory for the whole cluster, such as 8g; default: as it is, or 50%",
                request.totals);
    mirror->add_option("--per-zone", request.perZone, "Workers for each zone of a pool; default 1")
        ->check(CLI::Range(1, 50).description(""))
        ->type_name("N");
    mirror->add_option("--zones", request.mostZones, "At most this many zones for each pool")
        ->check(CLI::Range(1, 1000).description(""))
        ->type_name("N");
    CLI::Option* kindConfig = mirror->add_flag("--kind-config", request.kindConfig,
                                               "Print the config of a kind cluster for these pools; needs no cluster");
    const auto readVersion = [&request](const std::string& typed) {
      request.kubernetesMinor = static_cast<int>(toInteger(cut(cut(typed, '.').second, '.').first).value_or(0));
      if (request.kubernetesMinor == 0) {
        throw CLI::ValidationError("--kubernetes-version", quote(typed) + " is not such as 1.36");
      }
    };
    mirror
        ->add_option_function<std::string>("--kubernetes-version", readVersion,
                                           "Of kind's node image; the default config suits 1.34 to 1.36")
        ->type_name("VERSION")
        ->needs(kindConfig);
    addDryRunWithOutput(mirror);
    addChangeFlags(mirror);
  }

  void addSet() {
    CLI::App* set =
        add("set", commands::set, "Size nodes from flags alone",
            "nodefit set --cpus 2 --memory 4g\n  nodefit set --role worker --total-cpus 4 --total-memory 50%");
    plan::SetRequest& request = options_.set.request;
    CLI::Option* nodes = set->add_option("node", options_.names, "Default: every node")->type_name("NAME");
    CLI::Option* role =
        addChoice(set, "--role", role_, {"worker", "control-plane"}, "Only these nodes")->excludes(nodes);
    const auto readSelector = [&request](const std::string& text) {
      require("--selector", commands::selectByLabels(request, text));
    };
    set->add_option_function<std::string>("-l,--selector", readSelector, "Only the nodes with these labels")
        ->type_name("SELECTOR")
        ->excludes(nodes)
        ->excludes(role);
    CLI::Option* like =
        set->add_option("--like", options_.set.like, "Copy the size of a Node, in YAML or JSON; - for standard input")
            ->type_name("FILE");
    set->add_option("--like-node", options_.set.likeNode, "The Node to copy, where that file has several")
        ->type_name("NAME")
        ->needs(like);
    for (const commands::SizeFlag& flag : commands::sizeFlags()) {
      addSizeFlag(set, flag.name, flag.help, request.edits)
          ->group("Size (none removes a field; inherit leaves it to the profiles beneath)");
    }
    const auto allowRestart = [&request] {
      request.edits.push_back(plan::FieldEdit::give(api::path::kSync, "AllowNodeRestart"));
    };
    set->add_flag_callback("--allow-restart", allowRestart, "Short for --kubelet-sync allow-node-restart")
        ->excludes("--kubelet-sync");
    addDryRunWithOutput(set);
    set->final_callback([this, set, &request] {
      request.nodeNames.insert(options_.names.begin(), options_.names.end());
      if (!role_.empty()) commands::selectRole(request, role_);
      if (request.edits.empty() && options_.set.like.empty()) {
        throw CLI::RequiredError("A size, such as --cpus 2 --memory 4g,");
      }
      for (const std::string resource : {"cpus", "memory"}) {
        if (set->count("--" + resource) == 0 || set->count("--total-" + resource) == 0) continue;
        const std::string& total = set->get_option("--total-" + resource)->results().back();
        if (total == "none" || total == "inherit") continue;
        throw CLI::ExcludesError("--" + resource, "--total-" + resource);
      }
    });
    addChangeFlags(set);
  }

  void addPrune(CLI::App* command) {
    command->add_flag("--prune", options_.prune,
                      "Delete the profiles that apply stored earlier and the files no longer hold");
  }

  void addProfileCommands() {
    CLI::App* apply = add("apply", commands::apply, "Size the nodes that profiles select, and exit",
                          "nodefit apply -f examples/small-workers.yaml");
    addFiles(apply)->required();
    addPrune(apply);
    addChangeFlags(apply);

    CLI::App* plan = add("plan", commands::preview, "Show what profiles would do, and change nothing",
                         "nodefit plan -f examples/mixed-sizes.yaml");
    addFiles(plan)->required();
    addPrune(plan);
    addForce(plan);
    addChoice(plan, "-o,--output", options_.output, {"table", "json"}, "Default: table");
    addFiles(add("validate", commands::validate, "Check profiles, with no cluster", "nodefit validate -f examples/"))
        ->required();
    CLI::App* exporting = add("export", commands::exportProfiles, "Print the profiles, for Git or for a new cluster",
                              "nodefit export >sizes.yaml");
    addChoice(exporting, "-o,--output", options_.output, {"yaml", "json"}, "Default: yaml");
    addChangeFlags(add("reconcile", commands::reconcile, "Bring every node to what the stored profiles say, and exit",
                       "nodefit reconcile"));
  }

  void addRemovingCommands() {
    CLI::App* undo =
        add("undo", commands::undo, "Take back the last command; again for the one before", "nodefit undo");
    undo->add_option("name", options_.names, "Only the last change to these profiles")->type_name("NAME");
    CLI::App* redo = add("redo", commands::redo, "Take back the last undo", "nodefit redo");

    CLI::App* remove =
        add("delete", commands::remove, "Delete profiles, and restore their nodes", "nodefit delete small-workers");
    remove->add_option("name", options_.names, "The profiles to delete")->type_name("NAME");
    addFiles(remove);
    remove->add_flag("--all", options_.all, "Delete every profile, and restore orphaned nodes too");
    remove->final_callback([this] {
      if (options_.names.empty() && options_.files.empty() && !options_.all) {
        throw CLI::RequiredError("A profile's name, -f or --all");
      }
    });
    for (CLI::App* command : {undo, redo, remove}) {
      addDryRun(command);
      addChangeFlags(command);
    }

    CLI::App* uninstall = add("uninstall", commands::uninstall,
                              "Restore every node, and remove the CRDs, the policy and the Lease", "nodefit uninstall");
    addChangeFlags(uninstall);
  }

  void addNodeCommands() {
    CLI::App* status = add("status", commands::status, "Show each node's declared, enforced, advertised and used size",
                           "nodefit status -o json");
    status->add_option("node", options_.names, "Default: every node")->type_name("NAME");
    status->add_flag("--check", options_.check, "Exit with 1 on drift, on a fault, or if nothing is sized");
    add("names", commands::names, "List names, for completion", "nodefit names nodes")
        ->group("")
        ->add_option("of", options_.names)
        ->required()
        ->check(CLI::IsMember({"nodes", "profiles"}));
    addChoice(status, "-o,--output", options_.output, {"table", "json"}, "Default: table");
    CLI::App* top = add("top", commands::top, "Show how near each node is to its limits, and what they have cost it",
                        "nodefit top --watch");
    top->add_option("node", options_.names, "Default: every node")->type_name("NAME");
    top->add_flag("-w,--watch", options_.watch, "Look again every two seconds");
    addChoice(top, "-o,--output", options_.output, {"table", "json"}, "Default: table");
    add("doctor", commands::doctor, "Check the cluster, the engine and each node",
        "nodefit doctor --context kind-kind");
    CLI::App* restore = add("restore", commands::restore, "Restore containers through the engine alone",
                            "nodefit restore kind-control-plane");
    CLI::Option* containers = restore->add_option("container", options_.names, "Names or IDs")->type_name("NAME");
    restore->add_flag("--all", options_.all, "Every node container that nodefit has changed")->excludes(containers);
    restore->final_callback([this] {
      if (options_.names.empty() && !options_.all) throw CLI::RequiredError("A container's name, or --all,");
    });
    restore->add_flag("--force", options_.force, "Restore a smaller limit even if more is in use");
  }

  void addRun() {
    CLI::App* run = add("run", commands::run, "Run the operator", "nodefit run --install-crds");
    run->add_flag("--install-crds", options_.installCrds, "Install or upgrade the CRDs first");
    addReconcileFlags(run);
    run->add_option("--metrics-bind-address", options_.metricsAddress, "For /metrics; default :8080, and 0 for none")
        ->type_name("ADDRESS");
    run->add_option("--health-probe-bind-address", options_.probeAddress,
                    "For /healthz and /readyz; default :8081, and 0 for none")
        ->type_name("ADDRESS");
  }

  CLI::App app_{"Gives kind, k3d and minikube nodes a size, and makes Kubernetes believe it.", "nodefit"};
  Invocation invocation_;
  commands::Options& options_ = invocation_.options;
  std::string logLevel_;
  std::string logFormat_;
  std::string shell_;
  std::string role_;
};

}  // namespace

std::expected<Invocation, int> parseCommandLine(int argc, char** argv) { return CommandLine().parse(argc, argv); }

}  // namespace nodefit
