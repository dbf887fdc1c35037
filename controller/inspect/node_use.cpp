#include "inspect/node_use.h"

#include "nodefit/capacity/node_status.h"
#include "reconcile/parallel.h"

namespace nodefit::commands {
namespace {

/// A kubelet's first reading is that of its own start: a whole CPU, on an idle node.
bool hasJustRestarted(const NodeReport& report) {
  const std::optional<std::chrono::seconds> ago = report.kubelet ? report.kubelet->restartedAgo : std::nullopt;
  return ago && *ago < std::chrono::seconds(30);
}

/// CPU use is a rate. A kubelet has it ready, and a node with none that answers is sampled twice.
api::Limits useOf(const NodeReport& report, kube::Client* kubelets, const std::stop_token& stop) {
  if (!report.observed || !report.observed->running) return {};
  const Result<api::Usage> first = report.container->usage({});
  const Time firstAt = Clock::now();
  if (!first) return {};
  api::Limits used = first->node;
  if (const auto told = kubelets != nullptr ? capacity::readCpuUse(*kubelets, report.name) : std::nullopt) {
    used.cpu = told;
    return used;
  }
  sleepFor(Duration(300), stop);
  const Result<api::Usage> second = report.container->usage({});
  if (second) used.cpu = api::MilliCpu{(second->cpuTime - first->cpuTime) * 1000 / (Clock::now() - firstAt)};
  return used;
}

}  // namespace

std::vector<api::Limits> measureUse(const controller::Manager& manager, const std::vector<NodeReport>& reports,
                                    const std::stop_token& stop) {
  constexpr int kMostAtOnce = 64;
  kube::Client impatient(manager.connection, std::chrono::seconds(1));
  std::vector<api::Limits> used(reports.size());
  controller::forEachInParallel(reports.size(), kMostAtOnce, [&](std::size_t i) {
    const bool asksKubelet = reports[i].clusterId == manager.owner && !hasJustRestarted(reports[i]);
    used[i] = useOf(reports[i], asksKubelet ? &impatient : nullptr, stop);
  });
  return used;
}

}  // namespace nodefit::commands
