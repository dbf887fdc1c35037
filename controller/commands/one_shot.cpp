#include "commands/one_shot.h"

#include <future>

#include "commands/rescue.h"
#include "operator/resources.h"

namespace nodefit::commands {
namespace {

/// A wait that is shorter than this is not worth a line.
constexpr Duration kNoticeable = std::chrono::seconds(3);

std::string shellWord(const std::string& word) {
  const auto isPlain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("/:._-@=").contains(c);
  };
  if (std::ranges::all_of(word, isPlain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

void sayLeaseWait(Progress& progress, const controller::Operator::OtherLeader& leader, Duration waited) {
  if (leader.identity.empty()) return;
  const bool seemsDead = !leader.alive && waited > kNoticeable;
  progress.update("lease", Tone::Waiting,
                  leader.identity + (seemsDead ? " holds the Lease and no longer renews it, as when a command is "
                                                 "killed; this one takes over within 15 s"
                                               : " holds the Lease; waiting for it to do the work"));
}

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

/// Returns false if the time runs out first, or if the operator ends.
Result<bool> awaitGoal(const controller::Operator& reconciler, const std::future<Result<>>& ended, const Goal& goal,
                       Duration timeout, const std::stop_token& stop) {
  Progress progress;
  const Time started = Clock::now();
  while (ended.wait_for(Duration(10)) != std::future_status::ready) {
    if (stop.stop_requested()) return fail(ErrorKind::Cancelled, "interrupted");
    const auto waited = std::chrono::duration_cast<Duration>(Clock::now() - started);
    const auto leader = reconciler.otherLeader();
    sayLeaseWait(progress, leader, waited);
    for (const auto& [node, what] : reconciler.recorder().waitsLongerThan(kNoticeable)) {
      progress.update(node, Tone::Waiting, fmt::format("{}: waiting {}", node, what));
    }
    // Asked first: what `poll` then reads is the result of that work.
    const bool authoritative = leader.alive || reconciler.isCaughtUpWith(goal.bindings());
    const bool reached = goal.poll() && authoritative;
    if (!reached && waited < timeout) continue;
    goal.finish();
    return reached;
  }
  return false;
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

Result<> sayCluster(const controller::Target& target) {
  const kube::Connection connection = TRY(kube::loadConnection(target.kubeconfig, target.context));
  const std::string context = connection.context.empty() ? "of this pod" : connection.context;
  say(fmt::format("Context {}, cluster {}.", context, connection.endpoint.url));
  return {};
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

std::string commandFor(const std::string& words, const controller::Target& target) {
  std::string command = "nodefit " + words;
  if (!target.kubeconfig.empty()) command += " --kubeconfig " + shellWord(target.kubeconfig);
  if (!target.context.empty()) command += " --context " + shellWord(target.context);
  for (const std::string& endpoint : target.runtimeEndpoints) command += " --runtime-endpoint " + shellWord(endpoint);
  return command + (target.matchUnlabeled ? " --match-unlabeled-containers" : "");
}

void Progress::update(const std::string& key, Tone tone, const std::string& line) {
  if (std::exchange(said_[key], line) != line) sayStep(tone, line);
}

void Progress::update(const api::Binding& binding) {
  const auto [reason, message] = binding.currentCondition();
  const std::string& node = binding.assignment.nodeName;
  const std::string key = "nrb/" + binding.meta.name;
  if (reason == api::Reason::Waiting) {
    auto& [what, since] = waits_[key];
    if (std::exchange(what, message) != message) since = Clock::now();
    if (Clock::now() - since > kNoticeable) update(key, Tone::Waiting, fmt::format("{}: waiting {}", node, message));
  }
  if (api::isInProgress(reason) || api::isReady(reason)) return;
  update(key, toneOf(reason), fmt::format("{}: {}: {}", node, api::nameOf(reason), message));
}

Result<bool> reconcileUntil(controller::Manager& manager, const Options& options, const std::stop_token& stop,
                            const Goal& goal) {
  controller::Operator reconciler(manager, options.reconcile, goal.earlierLook);
  std::promise<Result<>> promise;
  std::future<Result<>> ended = promise.get_future();
  std::jthread running([&](const std::stop_token& finished) { promise.set_value(reconciler.run(finished)); });
  Result<bool> reached = awaitGoal(reconciler, ended, goal, std::chrono::seconds(options.timeoutSeconds), stop);
  running.request_stop();
  running.join();
  if (reached == true) return true;
  for (const std::string& line : abandonOwnTrials(reconciler, options.target)) sayStep(Tone::Waiting, line);
  if (const Result<> outcome = ended.get(); reached && !outcome) {
    return fail(outcome.error().kind, "{}; run the command again to finish", outcome.error().message);
  }
  return reached;
}

}  // namespace nodefit::commands
