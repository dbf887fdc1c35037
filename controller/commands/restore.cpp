#include "commands/one_shot.h"
#include "nodefit/runtime/originals_file.h"
#include "reconcile/engine_restore.h"
#include "reconcile/observer.h"

namespace nodefit::commands {
namespace {

Result<std::unique_ptr<runtime::Inventory>> listContainers(const controller::Target& target, bool matchUnlabeled,
                                                           const std::stop_token& stop) {
  auto inventory =
      std::make_unique<runtime::Inventory>(TRY(runtime::resolveEndpoints(target.runtimeEndpoints)), matchUnlabeled);
  inventory->awaitFirstContact(stop);
  TRY(requireAnEngine(*inventory));
  return inventory;
}

/// The names of the containers that hold originals of ours, or a file in their place that cannot be read.
std::vector<std::string> sizedContainers(const runtime::Inventory& inventory) {
  std::vector<std::string> sized;
  for (const runtime::Located& located : inventory.all()) {
    const Result<api::Originals> originals = runtime::loadOriginals(located);
    if (!originals || !originals->empty()) sized.push_back(located.container->name);
  }
  std::ranges::sort(sized);
  return sized;
}

api::Checked<std::string> restoreContainer(runtime::Inventory& inventory, const std::string& name, bool force,
                                           const std::stop_token& stop) {
  const std::optional<runtime::Located> found = TRY(inventory.find(name));
  if (!found) {
    return api::refuse(api::Reason::ContainerNotFound, "the engine has no such container; see `docker ps -a`");
  }
  controller::LiveProcess process(stop, nullptr);
  const auto sayWaiting = [&name](std::string_view what) {
    if (what.contains("restart")) sayStep(Tone::Waiting, fmt::format("{}: waiting {}", name, what));
  };
  const std::shared_ptr<controller::NodeContainer> container = controller::asNodeContainer(*found);
  const api::Originals originals = TRY(controller::restoreThroughEngine(container, force, process, sayWaiting));
  if (originals.empty()) return "nodefit has not changed it";
  if (const std::string fault = originals.kubeletSynced ? controller::observeRestored(*container) : "";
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
  const std::vector<std::string> containers = options.all ? sizedContainers(*inventory) : options.names;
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
  say("The Nodes keep their figures, and their profiles size them again, until you change those or run `nodefit "
      "delete --all`.");
  return {};
}

std::string rescueAdvice(const controller::Target& target, const std::stop_token& stop) {
  Result<kube::Connection> connection = kube::loadConnection(target.kubeconfig, target.context);
  if (!connection) return "";
  kube::Client client(*std::move(connection), std::chrono::seconds(3));
  const std::stop_callback cancel(stop, [&client] { client.close(); });
  const Result<std::string> answer = kube::clusterIdentity(client);
  if (answer || !answer.error().retryable()) return "";
  const auto inventory = listContainers(target, target.matchUnlabeled, stop);
  if (!inventory) return "";
  const std::stop_callback cancelEngine(stop, [&inventory] { (*inventory)->cancel(); });
  const std::vector<std::string> sized = sizedContainers(**inventory);
  if (sized.empty() || stop.stop_requested()) return "";
  return fmt::format(
      "The API server does not answer, and nodefit has sized {}. If a size was too small, this needs no cluster:\n  {}",
      sized.size() <= 5 ? join(sized, ", ") : counted(sized.size(), "container"),
      commandFor("restore --all",
                 {.runtimeEndpoints = target.runtimeEndpoints, .matchUnlabeled = target.matchUnlabeled}));
}

}  // namespace nodefit::commands
