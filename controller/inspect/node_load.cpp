#include "inspect/node_load.h"

#include "nodefit/telemetry/metrics.h"
#include "reconcile/parallel.h"

namespace nodefit::commands {
namespace {

constexpr metrics::Gauge kUsed{"nodefit_node_used", "What the node uses, in cores, bytes, processes or bits a second."};
constexpr metrics::Gauge kStall{"nodefit_node_pressure_stall_ratio",
                                "The share of the last ten seconds in which some process waited for the resource."};
constexpr metrics::Gauge kIncidents{"nodefit_node_recent_mishaps",
                                    "OOM kills and evictions in the last hour, by cause."};
constexpr metrics::Counter kPeriods{"nodefit_node_cpu_periods_total",
                                    "Periods of the CPU limit in which the node wanted to run."};
constexpr metrics::Counter kThrottledPeriods{"nodefit_node_cpu_throttled_periods_total",
                                             "Those in which it was throttled."};

api::Checked<> measureLoad(controller::Manager& manager, NodeReport& node, NodeLoad& load) {
  using api::Reason;
  TRY(locate(manager, node, Identify::Unrecorded));
  const plan::ObservedContainer container = TRY(withReason(Reason::RuntimeUnavailable, node.container->inspect()));
  if (!container.running) {
    return api::refuse(Reason::ContainerNotRunning, "the container {} is stopped or paused; start it", container.name);
  }
  load.limits = container.limits;
  const bool isPinned = node.binding && node.binding->assignment.size.limits.cpus;
  if (isPinned) load.limits.cpu = container.limits.usableCpu();
  api::forEachLimit([&load](const auto& limit) {
    if (auto& amount = limit.in(load.limits); amount && amount->isUnlimited()) amount.reset();
  });

  const Result<api::Sample> sample = node.container->sample();
  // A node that is too starved to answer is the one that somebody wants to see.
  load.sample = sample.value_or(api::Sample{});
  if (!sample) load.sample.used = node.container->usage({}).value_or(api::Usage{}).node;
  load.limits = load.limits.orElse(load.sample.limits);

  const auto cluster = TRY(
      manager.clusters.resolve(node.binding ? node.binding->assignment : api::Assignment{.clusterId = node.clusterId}));
  const Result<api::Pods> pods = cluster->allPods(node.name);
  load.incidents = plan::incidentsOn(node.name, load.limits, load.sample.kills, pods.value_or(api::Pods()),
                                     std::chrono::system_clock::now());
  if (pods) {
    std::ranges::move(plan::startErrorsOn(node.name, container.limits, node.container->host(), *pods),
                      std::back_inserter(load.incidents));
    if (node.binding) load.commitment = plan::commitmentOf(node.binding->assignment.size, *pods);
  }
  TRY(withReason(Reason::RuntimeUnavailable, sample));
  TRY(withReason(Reason::ClusterUnreachable, pods));
  return {};
}

}  // namespace

std::vector<NodeLoad> measureLoads(controller::Manager& manager, std::vector<NodeReport> nodes) {
  constexpr int kMostAtOnce = 32;
  std::vector<NodeLoad> loads(nodes.size());
  controller::forEachInParallel(nodes.size(), kMostAtOnce, [&](std::size_t i) {
    loads[i] = {nodes[i].name, nodes[i].clusterId};
    if (const api::Checked<> measured = measureLoad(manager, nodes[i], loads[i]); !measured) {
      loads[i].error = measured.error().message;
    }
  });
  return loads;
}

std::string renderLoads(const std::vector<NodeLoad>& loads) {
  metrics::Page page;
  for (const NodeLoad& load : loads) {
    const auto labels = [&load](metrics::Labels more) {
      more.insert({{"cluster_id", load.clusterId}, {"node", load.name}});
      return more;
    };
    api::forEachLimit([&](const auto& limit) {
      const auto& used = limit.in(load.sample.used);
      if (used) {
        page.add(kUsed, labels({{"resource", std::string(limit.name)}}),
                 static_cast<double>(used->quantity().milli()) / 1000);
      }
    });
    for (const auto& [resource, share] : load.sample.stalls) page.add(kStall, labels({{"resource", resource}}), share);
    for (const plan::Incident& incident : load.incidents) {
      page.add(kIncidents, labels({{"kind", incident.kind}, {"cause", incident.cause}}), 1);
    }
    if (!load.error.empty()) continue;
    // An alert needs the series before its first incident.
    for (const char* kind : {"OOMKill", "Eviction"}) {
      page.add(kIncidents, labels({{"kind", kind}, {"cause", "NodeSize"}}), 0);
    }
    page.add(kPeriods, labels({}), static_cast<double>(load.sample.throttling.periods));
    page.add(kThrottledPeriods, labels({}), static_cast<double>(load.sample.throttling.throttledPeriods));
  }
  return page.render();
}

}  // namespace nodefit::commands
