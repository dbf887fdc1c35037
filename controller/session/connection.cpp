#include "session/connection.h"

#include "nodefit/plan/node/support.h"
#include "operator/resources.h"
#include "output/terminal.h"
#include "session/rescue.h"

namespace nodefit::commands {
namespace {

/// A command that was killed may have left the control plane on trial, at a size that starves it.
Result<std::unique_ptr<controller::Manager>> connectOrRescue(const Options& options, const std::stop_token& stop) {
  auto manager = controller::Manager::connect(options.target, stop);
  if (manager || !manager.error().retryable() || options.dryRun) return manager;
  const std::vector<std::string> rescued = abandonTrials(options.target, {});
  if (rescued.empty()) return manager;
  for (const std::string& line : rescued) sayStep(Tone::Waiting, line + "; waiting for the API server");
  const Time deadline = Clock::now() + std::chrono::seconds(options.timeoutSeconds);
  while (!manager && Clock::now() < deadline && sleepFor(Duration(500), stop)) {
    manager = controller::Manager::connect(options.target, stop);
  }
  return manager;
}

}  // namespace

Result<std::unique_ptr<controller::Manager>> connectToRead(const Options& options, const std::stop_token& stop) {
  auto manager = TRY(controller::Manager::connect(options.target, stop));
  manager->cancelOn(stop);
  TRY(manager->readOnce(stop));
  return manager;
}

Result<std::unique_ptr<controller::Manager>> connectToWrite(const Options& options, const std::stop_token& stop) {
  auto manager = TRY(connectOrRescue(options, stop));
  manager->cancelOn(stop);
  manager->inventory->awaitFirstContact(stop);
  if (const Result<> engine = requireAnEngine(*manager->inventory); !engine) {
    const Value lease = manager->client.get(controller::kLeasePath).value_or(Value());
    if (lease["spec"]["holderIdentity"].text().empty()) TRY(engine);
  }
  return manager;
}

std::optional<std::string> versionOfFreeLease(kube::Client& client) {
  const Result<Value> lease = client.get(controller::kLeasePath);
  if (failedWith(lease, ErrorKind::NotFound)) return "";
  if (!lease || !(*lease)["spec"]["holderIdentity"].text().empty()) return std::nullopt;
  return (*lease)["metadata"]["resourceVersion"].text();
}

Result<> requireAnEngine(const runtime::Inventory& inventory) {
  const auto engines = inventory.engines();
  if (std::ranges::any_of(engines, [](const auto& state) { return state.engine.has_value(); })) return {};
  return std::unexpected(engines.front().engine.error());
}

api::Host smallestHost(const runtime::Inventory& inventory) {
  api::Host smallest{.cpuCount = api::CpuSet::kMaxCpus, .memory = api::Bytes::unlimited()};
  for (const auto& [name, engine] : inventory.engines()) {
    if (!engine) continue;
    smallest.cpuCount = std::min(smallest.cpuCount, (*engine)->host().cpuCount);
    smallest.memory = std::min(smallest.memory, (*engine)->host().memory);
  }
  return smallest;
}

Result<> requirePolicy(controller::Manager& manager, std::string_view why) {
  controller::KubeCluster& cluster = manager.clusters.own();
  if (TRY(cluster.expectPolicy())) return {};
  return fail(ErrorKind::Invalid, "{}, the cluster needs the admission policy: {}\nNothing was changed.", why,
              plan::policyAdvice(cluster.nodes().empty() ? api::Node() : *cluster.nodes().front()));
}

}  // namespace nodefit::commands
