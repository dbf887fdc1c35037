#include <atomic>

#include "commands/commands.h"
#include "nodefit/telemetry/log.h"
#include "nodefit/telemetry/metrics.h"
#include "nodefit/telemetry/server.h"
#include "operator/resources.h"

namespace nodefit::commands {
namespace {

constexpr metrics::Gauge kBuildInfo{"nodefit_build_info", "Always 1; the label gives the version."};

Result<std::vector<std::unique_ptr<telemetry::Server>>> serve(const Options& options, const std::atomic<bool>& ready) {
  std::map<std::string, telemetry::Server::Pages> pages;
  pages[options.metricsAddress]["/metrics"] = metrics::render;
  pages[options.probeAddress]["/healthz"] = [] { return "ok\n"; };
  pages[options.probeAddress]["/readyz"] = [&ready]() -> Result<std::string> {
    if (ready) return "ok\n";
    return fail(ErrorKind::Unavailable, "the caches are not filled yet");
  };
  pages.erase("0");
  std::vector<std::unique_ptr<telemetry::Server>> servers;
  servers.reserve(pages.size());
  for (auto& [address, served] : pages) servers.push_back(TRY(telemetry::Server::listen(address, std::move(served))));
  return servers;
}

Result<std::unique_ptr<controller::World>> startWorld(const Options& options, const std::stop_token& stop) {
  auto world = TRY(controller::World::connect(options.target, stop));
  if (options.installCrds) TRY(controller::installCrds(world->client, stop));
  if (!TRY(controller::crdsAreServed(world->client))) {
    return fail(ErrorKind::Invalid, "the CRDs are not installed; pass --install-crds, or run `kubectl apply -k crds`");
  }
  TRY(world->fill(/*withCrds=*/true, stop));
  return world;
}

}  // namespace

Result<> run(const Options& options, const std::stop_token& stop) {
  log::info("starting", {{"version", NODEFIT_VERSION}});
  kBuildInfo.set({{"version", NODEFIT_VERSION}}, 1);
  std::atomic<bool> ready = false;
  const auto servers = TRY(serve(options, ready));

  auto world = startWorld(options, stop);
  for (Backoff backoff(Duration(200), std::chrono::seconds(10));
       !world && world.error().retryable() && !stop.stop_requested();) {
    log::warn("cannot start yet", {{"error", world.error().message}});
    if (sleepFor(backoff.next(), stop)) world = startWorld(options, stop);
  }
  if (stop.stop_requested()) return {};
  const auto started = TRY(std::move(world));
  ready = true;
  TRY(controller::Operator(*started, options.reconcile).run(stop));
  log::info("stopped");
  return {};
}

}  // namespace nodefit::commands
