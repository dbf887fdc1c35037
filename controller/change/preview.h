#pragma once

#include "change/pool_preview.h"
#include "reconcile/binding_reconciler.h"
#include "reconcile/forecast.h"

namespace nodefit::controller {

/// What a command would do to one node.
struct NodePreview {
  std::string binding;
  plan::DesiredBinding desired;
  bool isConcerned = false;  ///< The command changes its size, or is about one of its profiles.
  std::optional<api::Host> host;
  std::optional<Forecast> forecast;
  api::ResourceList room;
  std::optional<api::Bytes> reservation;

  /// Null if the node was not inspected, or would be refused.
  [[nodiscard]] const plan::NodePlan* steps() const { return forecast && forecast->plan ? &*forecast->plan : nullptr; }
  /// What its Node would show.
  [[nodiscard]] api::NodeResources resourcesAfter() const;
};

struct Refusal {
  std::string subject;  ///< Such as "node a".
  api::Condition condition;

  /// The node would get its size, and not be Ready even so.
  [[nodiscard]] bool isShortfall() const;
  [[nodiscard]] std::string text() const;
};

/// What a command would do, as the operator's own decisions have it.
struct Preview {
  std::vector<NodePreview> nodes;
  std::vector<PoolPreview> pools;
  std::vector<Refusal> refusals;
  std::vector<std::string> warnings;

  /// Those that keep the command from changing anything.
  [[nodiscard]] std::vector<std::string> obstacles(plan::StopsFor stopsFor) const;
  /// Whether each kubelet can be given an eviction threshold, and has none of its own.
  [[nodiscard]] bool everyNodeTakesAThreshold() const;
  [[nodiscard]] ReconcileStates states() const;
};

struct PreviewOptions {
  bool force = false;
  bool isWhole = false;  ///< Otherwise a node is inspected only if the command could stop for it, or kill its pods.
  int threads = 1;
  bool deletesVolumes = false;
};

/// `state` is the one that the edit was made from. Nothing is changed.
Preview previewOf(const plan::Edit& edit, const plan::ClusterState& state, const Environment& environment,
                  const Process& process, const PreviewOptions& options);

}  // namespace nodefit::controller
