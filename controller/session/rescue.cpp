#include "session/rescue.h"

#include "nodefit/runtime/record_file.h"
#include "output/advice.h"
#include "reconcile/engine_only.h"
#include "session/connection.h"

namespace nodefit::commands {
namespace {

bool apiServerIsSilent(const kube::Connection& connection, const std::stop_token& stop) {
  kube::Client client(connection, std::chrono::seconds(3));
  const std::stop_callback cancel(stop, [&client] { client.close(); });
  const Result<std::string> answer = kube::clusterIdentity(client);
  return !answer && answer.error().retryable();
}

/// Whether the API server of this connection runs in this container, or for k3d in one of its cluster.
bool serves(const runtime::Container& container, const kube::Connection& connection) {
  const std::string& url = connection.endpoint.url;
  const std::string_view address = cut(std::string_view(url).substr(url.find("//") + 2), '/').first;
  const std::string_view host = address.substr(0, address.rfind(':'));
  const std::string_view port = address.substr(std::min(host.size() + 1, address.size()));
  const bool isLocal = host == "127.0.0.1" || host == "0.0.0.0" || host == "localhost" || host == "[::1]";
  if (isLocal && std::ranges::count(container.publishedPorts, port) > 0) return true;
  if (!container.k3dCluster.empty() && connection.context == "k3d-" + container.k3dCluster) return true;
  return host == container.name || std::ranges::count(container.addresses, host) > 0;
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

std::vector<std::string> sizedContainers(const std::vector<runtime::Located>& containers) {
  std::vector<std::string> sized;
  for (const runtime::Located& located : containers) {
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
  std::vector<runtime::Located> servers = (*inventory)->all();
  std::erase_if(servers, [&connection](const auto& located) { return !serves(*located.container, *connection); });
  const std::vector<std::string> sized = sizedContainers(servers);
  if (sized.empty() || stop.stop_requested()) return "";
  return fmt::format(
      "The API server does not answer, and nodefit has sized {}. If a size was too small, this needs no cluster:\n  {}",
      join(sized, ", "),
      commandFor("restore " + join(sized, " "),
                 {.runtimeEndpoints = target.runtimeEndpoints, .matchUnlabeled = target.matchUnlabeled}));
}

}  // namespace nodefit::commands
