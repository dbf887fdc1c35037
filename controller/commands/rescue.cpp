#include "commands/rescue.h"

#include "commands/one_shot.h"
#include "nodefit/runtime/record_file.h"
#include "reconcile/engine_only.h"

namespace nodefit::commands {
namespace {

bool apiServerIsSilent(const kube::Connection& connection, const std::stop_token& stop) {
  kube::Client client(connection, std::chrono::seconds(3));
  const std::stop_callback cancel(stop, [&client] { client.close(); });
  const Result<std::string> answer = kube::clusterIdentity(client);
  return !answer && answer.error().retryable();
}

}  // namespace

Result<std::unique_ptr<runtime::Inventory>> listContainers(const controller::Target& target, bool matchUnlabeled,
                                                           const std::stop_token& stop) {
  auto inventory =
      std::make_unique<runtime::Inventory>(TRY(runtime::resolveEndpoints(target.runtimeEndpoints)), matchUnlabeled);
  inventory->awaitFirstContact(stop);
  TRY(requireAnEngine(*inventory));
  return inventory;
}

std::vector<std::string> sizedContainers(const runtime::Inventory& inventory) {
  std::vector<std::string> sized;
  for (const runtime::Located& located : inventory.all()) {
    const Result<api::Record> record = runtime::loadRecord(located);
    if (!record || !record->empty()) sized.push_back(located.container->name);
  }
  std::ranges::sort(sized);
  return sized;
}

std::vector<std::string> abandonTrials(const controller::Target& target, const std::set<std::string>& containerIds) {
  // It has connections of its own, and no signal ends them but a second one.
  const auto inventory = listContainers(target, target.matchUnlabeled, {});
  std::vector<std::string> lines;
  for (const runtime::Located& located : inventory ? (*inventory)->all() : std::vector<runtime::Located>()) {
    if (!containerIds.empty() && !containerIds.contains(located.container->id)) continue;
    const std::string& name = located.container->name;
    const api::Checked<api::Limits> raised = controller::abandonTrial(controller::asNodeContainer(located));
    if (raised && !raised->empty()) {
      lines.push_back(fmt::format("{} had not yet answered at its new size, and has {} again", name, raised->text()));
    } else if (!raised && !containerIds.empty()) {
      lines.push_back(fmt::format("{} may be left too small ({}); see `nodefit status`", name, raised.error().message));
    }
  }
  return lines;
}

std::vector<std::string> abandonOwnTrials(const controller::Operator& stopped, const controller::Target& target) {
  const std::set<std::string> containerIds = stopped.containersMidChange();
  return containerIds.empty() ? std::vector<std::string>() : abandonTrials(target, containerIds);
}

std::string rescueAdvice(const controller::Target& target, const std::stop_token& stop) {
  const Result<kube::Connection> connection = kube::loadConnection(target.kubeconfig, target.context);
  if (!connection || !apiServerIsSilent(*connection, stop)) return "";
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
