#include "cli/parser.h"
#include "input/selector_flags.h"

namespace nodefit {

void CommandLine::addOutageCommands() {
  CLI::App* stop = add("stop", commands::stopNodes, "Cut the power of nodes, with no drain",
                       "nodefit stop --zone eu-west-1b --evict");
  CLI::App* start = add("start", commands::startNodes, "Start the nodes that stop has stopped", "nodefit start");
  plan::OutageRequest& request = options_.outage;
  const auto readSelector = [&request](const std::string& text) {
    plan::SetRequest selected;
    require("--selector", commands::selectByLabels(selected, text));
    request.selector = selected.selector;
  };
  for (CLI::App* command : {stop, start}) {
    CLI::Option* nodes = command->add_option("node", request.nodeNames, "The nodes' names")->type_name("NAME");
    command->add_option_function<std::string>("-l,--selector", readSelector, "The nodes with these labels")
        ->type_name("SELECTOR")
        ->excludes(nodes);
    command->add_option("--pool", request.pool, "The workers of this pool")->type_name("NAME")->excludes(nodes);
    command->add_option("--zone", request.zone, "The workers in this zone")->type_name("NAME")->excludes(nodes);
    addTimeout(command);
  }
  stop->add_flag("--evict", options_.evict, "Move their pods now, and exit with 1 if one finds no other node");
  stop->final_callback([&request] {
    if (request.isEmpty()) throw CLI::RequiredError("A node's name, -l, --pool or --zone");
  });
  addReconcileFlags(start);
}

void CommandLine::addProfileCommands() {
  CLI::App* apply = add("apply", commands::apply, "Apply profiles and pools from files, and wait for their nodes",
                        "nodefit apply -f examples/small-workers.yaml");
  addFiles(apply)->required();
  addPrune(apply);
  addChangeFlags(apply);

  CLI::App* plan = add("plan", commands::preview, "Show what apply would do, and change nothing",
                       "nodefit plan -f examples/mixed-sizes.yaml");
  addFiles(plan)->required();
  addPrune(plan);
  addForce(plan);
  addDeleteVolumes(plan);
  addChoice(plan, "-o,--output", options_.output, {"table", "json"}, "Default: table");
  addFiles(
      add("validate", commands::validate, "Check profiles and pools, with no cluster", "nodefit validate -f examples/"))
      ->required();
  CLI::App* exporting = add("export", commands::exportProfiles,
                            "Print the profiles and pools, for Git or a new cluster", "nodefit export >sizes.yaml");
  addChoice(exporting, "-o,--output", options_.output, {"yaml", "json"}, "Default: yaml");
  addChangeFlags(
      add("reconcile", commands::reconcile, "Bring every node to what is stored, and exit", "nodefit reconcile"));
}

void CommandLine::addRemovingCommands() {
  CLI::App* undo =
      add("undo", commands::undo, "Take back the last change of profiles or pools; may repeat", "nodefit undo");
  undo->add_option("name", options_.names, "Only the last change to these profiles, or to pool/NAME")
      ->type_name("NAME");
  CLI::App* redo = add("redo", commands::redo, "Take back the last undo", "nodefit redo");

  CLI::App* remove =
      add("delete", commands::remove, "Delete profiles and restore their nodes, or pools and their workers",
          "nodefit delete small-workers\n  nodefit delete pool/gpu");
  remove->add_option("name", options_.names, "A profile, or pool/NAME")->type_name("NAME");
  addFiles(remove);
  remove->add_flag("--all", options_.all, "Delete every profile, and restore orphaned nodes too; pools stay");
  remove->final_callback([this] {
    if (options_.names.empty() && options_.files.empty() && !options_.all) {
      throw CLI::RequiredError("A profile's name, pool/NAME, -f or --all");
    }
  });
  for (CLI::App* command : {undo, redo, remove}) {
    addDryRun(command);
    addChangeFlags(command);
  }

  CLI::App* uninstall =
      add("uninstall", commands::uninstall, "Remove the pools, restore every node, and remove nodefit from the cluster",
          "nodefit uninstall");
  addChangeFlags(uninstall);
}

void CommandLine::addNodeCommands() {
  CLI::App* status = add("status", commands::status, "Show each node's declared, enforced, advertised and used size",
                         "nodefit status -o json");
  status->add_option("node", options_.names, "Default: every node")->type_name("NAME");
  status->add_flag("--check", options_.check, "Exit with 1 on drift, on a fault, or if nothing is sized");
  add("names", commands::names, "List names, for completion", "nodefit names nodes")
      ->group("")
      ->add_option("of", options_.names)
      ->required()
      ->check(CLI::IsMember({"nodes", "profiles", "pools"}));
  addChoice(status, "-o,--output", options_.output, {"table", "json"}, "Default: table");
  CLI::App* top = add("top", commands::top, "Show how near each node is to its limits, and what they have cost it",
                      "nodefit top --watch");
  top->add_option("node", options_.names, "Default: every node")->type_name("NAME");
  top->add_flag("-w,--watch", options_.watch, "Look again every two seconds");
  addChoice(top, "-o,--output", options_.output, {"table", "json"}, "Default: table");
  add("doctor", commands::doctor, "Check the cluster, the engine and each node", "nodefit doctor --context kind-kind");
  CLI::App* restore = add("restore", commands::restore, "Restore containers through the engine alone",
                          "nodefit restore kind-control-plane");
  CLI::Option* containers = restore->add_option("container", options_.names, "Names or IDs")->type_name("NAME");
  restore->add_flag("--all", options_.all, "Every node container that nodefit has changed")->excludes(containers);
  restore->final_callback([this] {
    if (options_.names.empty() && !options_.all) throw CLI::RequiredError("A container's name, or --all,");
  });
  restore->add_flag("--force", options_.force, "Restore a smaller limit even if more is in use");
}

void CommandLine::addRun() {
  CLI::App* run = add("run", commands::run, "Run the operator", "nodefit run --install-crds");
  run->add_flag("--install-crds", options_.installCrds, "Install or upgrade the CRDs first");
  addReconcileFlags(run);
  run->add_option("--metrics-bind-address", options_.metricsAddress, "For /metrics; default :8080, and 0 for none")
      ->type_name("ADDRESS");
  run->add_option("--health-probe-bind-address", options_.probeAddress,
                  "For /healthz and /readyz; default :8081, and 0 for none")
      ->type_name("ADDRESS");
}

}  // namespace nodefit
