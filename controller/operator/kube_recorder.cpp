#include "operator/kube_recorder.h"

#include "nodefit/telemetry/log.h"
#include "operator/resources.h"

namespace nodefit::controller {
namespace {

constexpr metrics::Gauge kPoolWanted{"nodefit_pool_replicas", "How many workers the pool is to have."};
constexpr metrics::Gauge kPoolReady{"nodefit_pool_ready_replicas", "How many of its workers are sized and Ready."};
constexpr metrics::Gauge kPoolStalled{"nodefit_pool_stalled", "1 if the pool needs a person's help."};
constexpr metrics::Counter kFailedJoins{"nodefit_pool_failed_joins_total", "Workers that could not join."};

kube::Event eventAbout(std::string_view kind, const api::Meta& meta, const plan::Event& event) {
  return {
      std::string(api::kApiVersion), std::string(kind), meta.name, meta.uid, event.warning, event.reason, event.note};
}

}  // namespace

void KubeRecorder::event(const api::Profile& profile, const plan::Event& event) {
  log::info(event.note, {{"profile", profile.meta.name}, {"reason", event.reason}});
  events_.record(eventAbout(api::kProfileKind, profile.meta, event));
}

void KubeRecorder::concluded(const api::Binding& binding, const plan::Report& report,
                             const plan::Conclusion& conclusion) {
  for (const plan::Event& event : conclusion.events) {
    log::write(event.warning ? log::Level::Warn : log::Level::Info, event.note,
               {{"node", binding.assignment.nodeName}, {"reason", event.reason}});
    events_.record(eventAbout(kBindingKind, binding.meta, event));
  }
  const std::scoped_lock lock(mutex_);
  const NodeMetrics& series = metrics_.try_emplace(binding.meta.name, binding.assignment).first->second;
  if (report.container && report.node) series.setSizes(binding.assignment.size, report.container->limits, *report.node);
  if (conclusion.condition.reason != api::Reason::Progressing) series.setReason(conclusion.condition.reason);
  if (conclusion.repairedDrift) series.countRepair();
  if (conclusion.blockedShrink) series.countBlockedShrink();
}

void KubeRecorder::waiting(const std::string& nodeName, std::string_view what) {
  const std::scoped_lock lock(mutex_);
  if (what.empty()) {
    waits_.erase(nodeName);
    return;
  }
  auto& [awaited, since] = waits_[nodeName];
  if (std::exchange(awaited, what) == what) return;
  since = Clock::now();
  log::debug("waiting", {{"node", nodeName}, {"what", what}});
}

void KubeRecorder::forget(const std::string& bindingName) {
  const std::scoped_lock lock(mutex_);
  metrics_.erase(bindingName);
}

void KubeRecorder::poolsAre(const plan::Snapshot<api::Pool>& pools) {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> gone = std::exchange(pools_, {});
  for (const auto& pool : pools) {
    const metrics::Labels labels{{"pool", pool->meta.name}};
    kPoolWanted.set(labels, static_cast<double>(pool->spec.wantedReplicas()));
    kPoolReady.set(labels, static_cast<double>(pool->status.readyReplicas));
    kPoolStalled.set(labels, api::isStalled(pool->conditions.ready.reason) ? 1 : 0);
    kFailedJoins.add(labels, 0);
    pools_.insert(pool->meta.name);
    gone.erase(pool->meta.name);
  }
  for (const std::string& name : gone) {
    for (const metrics::Gauge& gauge : {kPoolWanted, kPoolReady, kPoolStalled}) gauge.remove({{"pool", name}});
    kFailedJoins.remove({{"pool", name}});
  }
}

void KubeRecorder::progressed(const api::Machine& machine) {
  const auto& [reason, message] = machine.conditions.ready;
  if (reason == api::Reason::JoinFailed) kFailedJoins.add({{"pool", machine.pool}});
  log::write(api::isFault(reason) ? log::Level::Warn : log::Level::Info, message,
             {{"machine", machine.meta.name}, {"reason", std::string(api::nameOf(reason))}});
}

StringMap KubeRecorder::waitsLongerThan(Duration duration) const {
  const std::scoped_lock lock(mutex_);
  StringMap waits;
  for (const auto& [nodeName, wait] : waits_) {
    if (Clock::now() - wait.second > duration) waits[nodeName] = wait.first;
  }
  return waits;
}

}  // namespace nodefit::controller
