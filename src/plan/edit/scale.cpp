#include "nodefit/plan/edit/scale.h"

namespace nodefit::plan {
namespace {

Result<api::PoolSpec> scaledSpec(const ScaleRequest& request, const api::Pool* stored) {
  api::PoolSpec spec = stored != nullptr ? stored->spec : api::PoolSpec{.replicas = 1};
  if (request.max == 0) {
    spec.replicas = spec.wantedReplicas();
    spec.autoscaling.reset();
  } else if (request.min || request.max) {
    const api::ReplicaBounds before = spec.autoscaling.value_or(api::ReplicaBounds{});
    spec.autoscaling = {request.min.value_or(before.min), request.max.value_or(before.max)};
  }
  spec.replicas = request.replicas.value_or(spec.replicas);
  if (!spec.autoscaling) return spec;

  const auto [least, most] = *spec.autoscaling;
  if (most == 0) return fail(ErrorKind::Invalid, "pool {} has no maximum yet; give --max too", request.pool);
  if (least > most) {
    return fail(ErrorKind::Invalid, "pool {}: --min {} is above --max {}; lower it", request.pool, least, most);
  }
  if (!request.replicas) return spec;
  return fail(ErrorKind::Invalid,
              "Cluster Autoscaler chooses the replicas of pool {0}; raise --min, or end that with `nodefit scale {0} "
              "--max none --replicas {1}`",
              request.pool, *request.replicas);
}

/// `set` checks what each of its nodes would get, so it is shown the pool's next worker too.
Result<Edit> sizeWorkers(const api::Pool& pool, const FieldEdits& edits, const api::Node& model, ClusterState state) {
  api::Node next = newNodeLike(model, pool.spec.nodeLabels);
  next.name = "of pool " + pool.meta.name;
  state.fleet.nodes[state.clusterId].push_back(std::make_shared<const api::Node>(std::move(next)));
  return set({.selector = api::Selector::of(pool.spec.nodeLabels),
              .groupName = profileNameOfPool(pool.meta.name),
              .priority = kPriorityOfPool,
              .edits = edits},
             state);
}

}  // namespace

std::string profileNameOfPool(const std::string& pool) {
  const auto [space, name] = api::splitName(pool);
  return fmt::format("set-pool-{}{}", name, pool.contains('/') ? fmt::format(".{}", space) : "");
}

Result<Edit> scale(const ScaleRequest& request, const ClusterState& state) {
  const api::Checked<KindCluster> cluster = kindClusterOf(state.nodes(), state.fleet.machines);
  if (!cluster) return fail(ErrorKind::Invalid, "Unsupported: {}", cluster.error().message);
  const api::Pool* stored = state.pool(request.pool);
  const api::PoolSpec spec = TRY(scaledSpec(request, stored));
  const StringMap labels =
      stored != nullptr ? stored->object["metadata"]["labels"].textMap() : StringMap{{kMadeBy, "scale"}};
  const api::Pool pool = api::decodePool(api::encodePool(request.pool, spec, labels));

  // The size comes first, so that no worker is made without it.
  Edit edit = request.edits.empty() ? Edit() : TRY(sizeWorkers(pool, request.edits, *cluster->model, state));
  edit.command = "scale " + request.pool;
  edit.changes.push_back(changeTo(stored, pool.object));
  return edit;
}

}  // namespace nodefit::plan
