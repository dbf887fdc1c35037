#pragma once

#include "nodefit/api/machine.h"
#include "nodefit/api/profile.h"
#include "nodefit/plan/decision.h"
#include "nodefit/plan/pools.h"

/// The local workers that stand for the pools of a real cluster.
namespace nodefit::plan {

/// A worker's own labels, by which its profile selects it.
inline constexpr const char* kPoolLabel = "nodefit.dev/pool";
inline constexpr const char* kZoneLabel = "nodefit.dev/zone";

StringMap workerLabelsOf(const PoolZone& zone);

/// The size with these limits that shows a model's figures. What the limits do not give is only advertised.
api::Size sizeLike(const api::ModelNode& model, const api::Limits& limits, api::Bytes eviction);

/// The size of one worker for each of `zones`. It advertises its model's figures. It really gets those too, as far as
/// the host has them; or with a total, a share of that in proportion to its model.
Result<std::vector<api::Size>> mirrorSizes(std::span<const PoolZone> zones, std::size_t perZone,
                                           const api::Total& total, const api::Host& host);

/// The labels that each of these workers is to have, by its name: none for one that is spare. One that has the right
/// labels already keeps them. Absent if there are too few.
std::optional<std::map<std::string, StringMap>> assignWorkers(std::span<const PoolZone> zones, std::size_t perZone,
                                                              const Snapshot<api::Node>& workers);

/// The part of a Node's held-back memory that becomes its copy's eviction threshold.
api::Bytes evictionMemoryOf(const api::ModelNode& model);

}  // namespace nodefit::plan
