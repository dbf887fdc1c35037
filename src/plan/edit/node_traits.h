#pragma once

#include "nodefit/api/model_node.h"

/// What a real Node's labels and taints mean, provider by provider.
namespace nodefit::plan {

/// Two providers' pools of one name are two pools.
struct PoolIdentity {
  std::string name;
  std::string provider;

  auto operator<=>(const PoolIdentity&) const = default;
};

PoolIdentity poolOf(const api::ModelNode& node);
std::string zoneOf(const api::ModelNode& node);

/// Why no worker can stand for this Node, or "".
std::string whyUnmirrored(const api::ModelNode& node);
bool describesOneMachine(const std::string& key, const std::string& value, const api::ModelNode& node);
bool isFalseOfLocalNode(std::string_view key);
bool describesOneMoment(const api::Taint& taint);

/// EKS and GKE run the admission plugin ExtendedResourceToleration.
bool toleratesExtendedResources(const api::ModelNode& node);
/// Its labels speak of a GPU, and its capacity has none, as where Dynamic Resource Allocation hands them out.
bool hasUnlistedDevices(const api::ModelNode& node);

}  // namespace nodefit::plan
