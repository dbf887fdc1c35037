#include <atomic>

#include "commands/commands.h"
#include "inspect/node_load.h"
#include "nodefit/telemetry/log.h"
#include "nodefit/telemetry/metrics.h"
#include "nodefit/telemetry/server.h"
#include "nodefit/time/recent.h"
#include "operator/resources.h"
#include "session/connection.h"
#include "session/rescue.h"

namespace nodefit::commands {
namespace {

constexpr metrics::Gauge kBuildInfo{"nodefit_build_info", "Always 1; the label gives the version."};

/// It runs the agent in each sized node, and so is a page of its own: an operator that nobody asks stays idle.
Result<std::string> renderUsage(controller::Manager& manager) {
  std::vector<NodeReport> nodes = listNodes(manager, {.bindings = manager.bindings.all()});
  std::erase_if(nodes, [](const NodeReport& node) { return !node.binding; });
  return renderLoads(measureLoads(manager, std::move(nodes)));
}

/// `manager` is read only once `ready` is set.
Result<std::vector<std::unique_ptr<telemetry::Server>>> serve(const Options& options, const std::atomic<bool>& ready,
                                                              const std::unique_ptr<controller::Manager>& manager) {
  std::map<std::string, telemetry::Server::Pages> pages;
  pages[options.metricsAddress]["/metrics"] = metrics::render;
  // Anybody may ask for that page, so scrapes that come close together share one measurement.
  const auto usage = std::make_shared<Recent<Result<std::string>>>(std::chrono::seconds(5));
  pages[options.metricsAddress]["/metrics/usage"] = [&, usage]() -> Result<std::string> {
    if (ready) return usage->get("", [&manager] { return renderUsage(*manager); });
    return fail(ErrorKind::Unavailable, "the operator is still starting");
  };
  pages[options.probeAddress]["/healthz"] = [] { return "ok\n"; };
  pages[options.probeAddress]["/readyz"] = [&ready]() -> Result<std::string> {
    if (ready) return "ok\n";
    return fail(ErrorKind::Unavailable, "the caches are not filled yet, or no engine has answered");
  };
  pages.erase("0");
  std::vector<std::unique_ptr<telemetry::Server>> servers;
  servers.reserve(pages.size());
  for (auto& [address, served] : pages) servers.push_back(TRY(telemetry::Server::listen(address, std::move(served))));
  return servers;
}

Result<std::unique_ptr<controller::Manager>> startManager(const Options& options, const std::stop_token& stop) {
  auto manager = TRY(controller::Manager::connect(options.target, stop));
  if (options.installCrds) TRY(controller::installCrds(manager->client, controller::Crds::All, stop));
  const controller::Crds served = TRY(controller::servedCrds(manager->client));
  if (served == controller::Crds::None) {
    return fail(ErrorKind::Invalid, "the CRDs are not installed; pass --install-crds, or run `kubectl apply -k crds`");
  }
  if (const std::string outdated = TRY(controller::examineCrds(manager->client)).outdated; !outdated.empty()) {
    log::warn(outdated);
  }
  TRY(manager->fill(served, stop));
  if (served != controller::Crds::All) {
    log::warn("pools are off until their CRDs and roles are there; run `kubectl apply -k manifests`");
    manager->awaitPools();
  }
  return manager;
}

}  // namespace

Result<> run(const Options& options, const std::stop_token& stop) {
  log::info("starting", {{"version", NODEFIT_VERSION}});
  kBuildInfo.set({{"version", NODEFIT_VERSION}}, 1);
  std::atomic<bool> ready = false;
  std::unique_ptr<controller::Manager> started;
  const auto servers = TRY(serve(options, ready, started));

  auto manager = startManager(options, stop);
  for (Backoff backoff(Duration(200), std::chrono::seconds(10));
       !manager && manager.error().retryable() && !stop.stop_requested();) {
    log::warn("cannot start yet", {{"error", manager.error().message}});
    for (const std::string& line : abandonTrials(options.target, {})) log::warn(line);
    if (const std::string advice = rescueAdvice(options.target, stop); !advice.empty()) log::warn(advice);
    if (sleepFor(backoff.next(), stop)) manager = startManager(options, stop);
  }
  if (stop.stop_requested()) return {};
  started = TRY(std::move(manager));
  // A pod that cannot open its socket runs on, to say so in each profile's status, but is not ready.
  const std::jthread readiness([&](const std::stop_token& ended) {
    while (!requireAnEngine(*started->inventory) && sleepFor(Duration(200), ended)) {
    }
    ready = true;
  });
  controller::Operator reconciler(*started, options.reconcile);
  const Result<> outcome = reconciler.run(stop);
  for (const std::string& line : abandonOwnTrials(reconciler, options.target)) log::warn(line);
  TRY(outcome);
  log::info("stopped");
  return {};
}

}  // namespace nodefit::commands
