#include "session/one_shot.h"

#include <future>

#include "output/progress.h"
#include "session/rescue.h"

namespace nodefit::commands {
namespace {

void sayLeaseWait(Progress& progress, const controller::Operator::OtherLeader& leader, Duration waited) {
  if (leader.identity.empty()) return;
  const bool seemsDead = !leader.alive && waited > kNoticeable;
  progress.update("lease", Tone::Waiting,
                  leader.identity + (seemsDead ? " holds the Lease and no longer renews it, as when a command is "
                                                 "killed; this one takes over within 15 s"
                                               : " holds the Lease; waiting for it to do the work"));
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
    const bool reached =
        goal.poll([&reconciler](const std::string& name) { return reconciler.hasReported(name); }) && authoritative;
    if (!reached && waited < timeout) continue;
    goal.finish(reached);
    return reached;
  }
  return false;
}

}  // namespace

Result<bool> reconcileUntil(controller::Manager& manager, const Options& options, const std::stop_token& stop,
                            const Goal& goal) {
  controller::Operator reconciler(manager, options.reconcile, goal.earlierProbe);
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
