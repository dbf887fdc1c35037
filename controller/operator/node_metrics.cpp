#include "operator/node_metrics.h"

namespace nodefit::controller {
namespace {

constexpr metrics::Gauge kDeclared{
    "nodefit_node_declared",
    "The limit that the node's profile declares, in cores, bytes, processes or bits a second."};
constexpr metrics::Gauge kEnforced{"nodefit_node_enforced",
                                   "The limit on the node's container, in cores, bytes, processes or bits a second."};
constexpr metrics::Gauge kAdvertised{"nodefit_node_advertised",
                                     "What the Node shows as allocatable, in cores or bytes."};
constexpr metrics::Gauge kNodeReady{"nodefit_node_ready", "1 if the node is limited, reported and held, or suspended."};
constexpr metrics::Gauge kNodeStalled{"nodefit_node_stalled", "1 if the node cannot be sized without a person's help."};
constexpr metrics::Counter kRepairs{"nodefit_drift_repairs_total", "Times that the container's limits were put back."};
constexpr metrics::Counter kBlockedShrinks{"nodefit_blocked_shrinks_total", "Attempts at a shrink that did not fit."};

template <class Unit>
std::optional<api::Quantity> finiteAmount(const std::optional<Unit>& amount) {
  return amount && !amount->isUnlimited() ? std::optional(amount->quantity()) : std::nullopt;
}

}  // namespace

NodeMetrics::NodeMetrics(const api::Assignment& assignment)
    : labels_{{"cluster_id", assignment.clusterId}, {"node", assignment.nodeName}} {
  kRepairs.add(labels_, 0);
  kBlockedShrinks.add(labels_, 0);
}

NodeMetrics::~NodeMetrics() {
  setSizes({}, {}, {});
  kNodeReady.remove(labels_);
  kNodeStalled.remove(labels_);
  kRepairs.remove(labels_);
  kBlockedShrinks.remove(labels_);
}

void NodeMetrics::setSizes(const api::Size& declared, const api::Limits& enforced, const api::Node& node) const {
  const auto setLimits = [this](const metrics::Gauge& gauge, api::Limits limits) {
    limits.cpu = limits.usableCpu();
    api::forEachLimit([&](const auto& limit) { setResource(gauge, limit.name, finiteAmount(limit.in(limits))); });
  };
  setLimits(kDeclared, declared.limits);
  setLimits(kEnforced, enforced.alsoIn(declared.limits));
  for (const std::string_view resource : {api::kCpu, api::kMemory}) {
    setResource(kAdvertised, resource, node.shown(api::NodeResource::allocatable(resource)));
  }
}

void NodeMetrics::setResource(const metrics::Gauge& gauge, std::string_view resource,
                              std::optional<api::Quantity> amount) const {
  metrics::Labels labels = labels_;
  labels["resource"] = resource;
  if (amount) {
    gauge.set(labels, static_cast<double>(amount->milli()) / 1000);
  } else {
    gauge.remove(labels);
  }
}

void NodeMetrics::setReason(api::Reason reason) const {
  kNodeReady.set(labels_, api::isReady(reason) || api::isPaused(reason) ? 1 : 0);
  kNodeStalled.set(labels_, api::isStalled(reason) ? 1 : 0);
}

void NodeMetrics::countRepair() const { kRepairs.add(labels_); }
void NodeMetrics::countBlockedShrink() const { kBlockedShrinks.add(labels_); }

}  // namespace nodefit::controller
