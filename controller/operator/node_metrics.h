#pragma once

#include <string>

#include "nodefit/api/binding.h"
#include "nodefit/telemetry/metrics.h"

namespace nodefit::controller {

/// The `nodefit_` series of one node. They go when this does.
class NodeMetrics {
 public:
  explicit NodeMetrics(const api::Assignment& assignment);
  NodeMetrics(const NodeMetrics&) = delete;
  NodeMetrics& operator=(const NodeMetrics&) = delete;
  ~NodeMetrics();

  void setSizes(const api::Size& declared, const api::Limits& enforced, const api::Node& node) const;
  void setReason(api::Reason reason) const;
  void countRepair() const;
  void countBlockedShrink() const;

 private:
  void setResource(const metrics::Gauge& gauge, std::string_view resource, std::optional<api::Quantity> amount) const;

  metrics::Labels labels_;
};

}  // namespace nodefit::controller
