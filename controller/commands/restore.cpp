#include "commands/commands.h"
#include "nodefit/plan/node/restart.h"
#include "output/progress.h"
#include "output/terminal.h"
#include "reconcile/engine_only.h"
#include "reconcile/observer.h"
#include "session/rescue.h"

namespace nodefit::commands {
namespace {

api::Checked<std::string> restoreContainer(runtime::Inventory& inventory, const std::string& name, bool force,
                                           const std::stop_token& stop) {
  const std::optional<runtime::Located> found = TRY(inventory.find(name));
  if (!found) {
    return api::refuse(api::Reason::ContainerNotFound, "the engine has no such container; see `docker ps -a`");
  }
  controller::LiveProcess process(nullptr);
  Progress progress;
  const auto pause = [&stop] { return sleepFor(Duration(300), stop); };
  const auto sayWaiting = [&](std::string_view what) {
    if (what == plan::kForKubeletRestart || what == plan::kForNodeRestart) {
      progress.update(name, Tone::Waiting, fmt::format("{}: waiting {}", name, what));
    }
  };
  const std::shared_ptr<controller::NodeContainer> container = controller::asNodeContainer(*found);
  const api::Originals originals =
      TRY(controller::restoreThroughEngine(container, force, process, {sayWaiting, pause}));
  if (originals.empty()) return "nodefit has not changed it";
  if (const std::string fault = originals.kubeletSynced ? controller::observeRestored(*container).message : "";
      !fault.empty()) {
    return api::refuse(api::Reason::KubeletSyncFailed, "its limits are lifted, but {}", fault);
  }
  return originals.limits.empty() ? "restored" : "restored to " + originals.limits.text();
}

}  // namespace

Result<> restore(const Options& options, const std::stop_token& stop) {
  // A container that is named here needs no label: the originals inside it show that it is a node.
  const auto inventory = TRY(listContainers(options.target, !options.all || options.target.matchUnlabeled, stop));
  const std::stop_callback cancel(stop, [&inventory] { inventory->cancel(); });
  const std::vector<std::string> containers = options.all ? sizedContainers(inventory->all()) : options.names;
  for (const auto& [name, engine] : inventory->engines()) say(fmt::format("Engine {}, for any cluster on it.", name));
  std::size_t failures = 0;
  for (const std::string& name : containers) {
    const api::Checked<std::string> outcome = restoreContainer(*inventory, name, options.force, stop);
    if (stop.stop_requested()) return fail(ErrorKind::Cancelled, "interrupted; run the command again to finish");
    const bool blocked = api::refusedAs(outcome, api::Reason::ShrinkBlocked) && !options.force;
    sayStep(
        outcome ? Tone::Good : Tone::Bad,
        fmt::format("{}: {}{}", name, outcome ? *outcome : outcome.error().message, blocked ? " (here: --force)" : ""));
    if (!outcome) ++failures;
  }
  if (failures > 0) return fail(ErrorKind::Failed, "could not restore {}", counted(failures, "container"));
  if (containers.empty()) {
    say("nodefit has changed no container of this engine.");
    return {};
  }
  say("An API server that had stopped usually answers again within a minute, and may need five.");
  say("The Nodes keep their capacity, and their profiles size them again, until you change those or run `nodefit "
      "delete --all`.");
  return {};
}

}  // namespace nodefit::commands
