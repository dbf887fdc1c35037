#include "nodefit/kube/controller.h"

#include "nodefit/telemetry/log.h"
#include "nodefit/telemetry/metrics.h"

namespace nodefit::kube {
namespace {

constexpr metrics::Counter kReconciles{"controller_runtime_reconcile_total", "Reconciles, by controller and result."};
constexpr metrics::Counter kReconcileErrors{"controller_runtime_reconcile_errors_total", "Reconciles that failed."};
constexpr metrics::DurationHistogram kReconcileTime{"controller_runtime_reconcile_time_seconds",
                                                    "How long a reconcile took."};
constexpr metrics::Gauge kActiveWorkers{"controller_runtime_active_workers", "Workers that are reconciling."};
constexpr metrics::Gauge kMostWorkers{"controller_runtime_max_concurrent_reconciles", "Workers of a controller."};

}  // namespace

Controller::Controller(std::string name, WorkQueue& queue, int workers, Reconcile reconcile)
    : name_(std::move(name)), queue_(queue), reconcile_(std::move(reconcile)) {
  kMostWorkers.set({{"controller", name_}}, workers);
  kReconcileErrors.add({{"controller", name_}}, 0);
  for (int i = 0; i < workers; ++i) workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
}

Controller::~Controller() {
  for (std::jthread& worker : workers_) worker.request_stop();
}

void Controller::work(const std::stop_token& stop) {
  const auto countActive = [this](int change) {
    const std::scoped_lock lock(mutex_);
    kActiveWorkers.set({{"controller", name_}}, active_ += change);
  };
  while (const auto key = queue_.take(stop)) {
    countActive(+1);
    process(*key);
    countActive(-1);
    queue_.done(*key);
  }
}

bool Controller::isNewError(const std::string& key, const std::string& message) {
  const std::scoped_lock lock(mutex_);
  const bool isNew = std::exchange(lastErrors_[key], message) != message;
  if (message.empty()) lastErrors_.erase(key);
  return isNew;
}

void Controller::process(const std::string& key) {
  const auto started = Clock::now();
  const Result<Requeue> result = reconcile_(key);
  kReconcileTime.observe({{"controller", name_}}, Clock::now() - started);
  const auto count = [this](const char* outcome) { kReconciles.add({{"controller", name_}, {"result", outcome}}); };
  if (result) {
    const Requeue& again = *result;
    queue_.forget(key);
    isNewError(key, "");
    if (again) queue_.addAfter(key, *again);
    count(again ? "requeue_after" : "success");
    return;
  }
  queue_.retry(key);
  const bool routine = failedWith(result, ErrorKind::Conflict) || failedWith(result, ErrorKind::Cancelled);
  count(routine ? "requeue" : "error");
  if (!routine) kReconcileErrors.add({{"controller", name_}});
  log::write(routine || !isNewError(key, result.error().message) ? log::Level::Debug : log::Level::Warn, "will retry",
             {{"controller", name_}, {"name", key}, {"error", result.error().message}});
}

}  // namespace nodefit::kube
