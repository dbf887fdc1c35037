#include "commands/one_shot.h"

#include <future>

namespace nodefit::commands {

void Progress::update(const std::string& key, Tone tone, const std::string& line) {
  if (std::exchange(said_[key], line) != line) sayStep(tone, line);
}

void Progress::update(const api::Binding& binding) {
  const auto [reason, message] = binding.currentVerdict();
  if (reason == api::Reason::Progressing) return;
  const std::string prefix = api::isReady(reason) ? "" : fmt::format("{}: ", api::nameOf(reason));
  update("nrb/" + binding.meta.name, toneOf(reason),
         fmt::format("{}: {}{}", binding.assignment.nodeName, prefix, message));
}

Result<> requireAnEngine(const runtime::Inventory& inventory) {
  const auto engines = inventory.engines();
  if (std::ranges::any_of(engines, [](const auto& state) { return state.engine.has_value(); })) return {};
  return std::unexpected(engines.front().engine.error());
}

Result<> requireWorker(controller::World& world, const std::stop_token& stop) {
  world.inventory.awaitFirstContact(stop);
  Result<> engine = requireAnEngine(world.inventory);
  if (engine) return {};
  const Result<Value> lease = world.client.get("/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/nodefit");
  return lease.value_or(Value())["spec"]["holderIdentity"].text().empty() ? engine : Result<>();
}

Result<bool> reconcileUntil(controller::World& world, const Options& options, const std::stop_token& stop,
                            const std::function<bool()>& poll) {
  controller::Operator reconciler(world, options.reconcile);
  std::promise<Result<>> promise;
  std::future<Result<>> ended = promise.get_future();
  const std::jthread running([&](const std::stop_token& finished) { promise.set_value(reconciler.run(finished)); });

  Progress progress;
  const auto deadline = Clock::now() + std::chrono::seconds(options.timeoutSeconds);
  while (ended.wait_for(Duration(10)) != std::future_status::ready) {
    if (stop.stop_requested()) return fail(ErrorKind::Cancelled, "interrupted; run the command again to finish");
    const auto [leader, leaderIsAlive] = reconciler.otherLeader();
    if (!leader.empty()) {
      progress.update("lease", Tone::Waiting, fmt::format("{} holds the Lease; waiting for it to do the work", leader));
    }
    // Asked first: what `poll` then reads is the result of that work.
    const bool authoritative = leaderIsAlive || reconciler.isCaughtUp();
    if (poll() && authoritative) return true;
    if (Clock::now() > deadline) return false;
  }
  TRY(ended.get());
  return false;
}

}  // namespace nodefit::commands
