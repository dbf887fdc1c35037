#include "node_traits.h"

#include <algorithm>
#include <array>

#include "nodefit/plan/edit/node_groups.h"

namespace nodefit::plan {
namespace {

/// Each with a word for its provider. The first that a Node has counts.
constexpr auto kPoolLabels = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"karpenter.sh/nodepool", "karpenter"},
    {"karpenter.sh/provisioner-name", "karpenter"},
    {"eks.amazonaws.com/nodegroup", "eks"},
    {"alpha.eksctl.io/nodegroup-name", "eksctl"},
    {"cloud.google.com/gke-nodepool", "gke"},
    {"kubernetes.azure.com/agentpool", "aks"},
    {"agentpool", "aks"},
    {"hypershift.openshift.io/nodePool", "hypershift"},
    {"oke.oraclecloud.com/pool.name", "oke"},
    {"kops.k8s.io/instancegroup", "kops"},
    {"worker.gardener.cloud/pool", "gardener"},
    {"doks.digitalocean.com/node-pool", "doks"},
    {"lke.linode.com/pool-id", "lke"},
    {"k8s.scaleway.com/pool-name", "scaleway"},
    {"vke.vultr.com/node-pool", "vke"},
    {"ibm-cloud.kubernetes.io/worker-pool-name", "ibm"},
    {"alibabacloud.com/nodepool-id", "ack"},
    {"kubernetes.civo.com/civo-node-pool", "civo"},
    {"nodepool", "nodepool"},
});
constexpr auto kZoneLabels =
    std::to_array<std::string_view>({"topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"});
constexpr auto kTypeLabels =
    std::to_array<std::string_view>({"node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"});
constexpr std::string_view kRolePrefix = "node-role.kubernetes.io/";

std::string firstLabelOf(const api::ModelNode& node, std::span<const std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const auto found = node.labels.find(key); found != node.labels.end()) return found->second;
  }
  return "";
}

bool containsAny(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [text](std::string_view part) { return text.contains(part); });
}

/// Four bytes in a row, all joined alike: "10.0.1.7" or "ip-10-0-1-7", and not "5.15.0-105".
bool holdsAnAddress(std::string_view text) {
  for (const char separator : {'.', '-'}) {
    const char other = separator == '.' ? '-' : '.';
    for (const std::string_view run : split(text, other)) {
      int inARow = 0;
      for (const std::string_view part : split(run, separator)) {
        const std::int64_t number = toInteger(part).value_or(-1);
        inARow = number >= 0 && number <= 255 ? inARow + 1 : 0;
        if (inARow == 4) return true;
      }
    }
  }
  return false;
}

/// Rancher has the last two.
bool isControlPlaneRole(std::string_view key) {
  constexpr std::array kRoles{"control-plane", "master", "controlplane", "etcd"};
  return key.starts_with(kRolePrefix) && std::ranges::count(kRoles, key.substr(kRolePrefix.size())) > 0;
}

bool hasLabelWith(const api::ModelNode& node, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(node.labels, [parts](const auto& label) { return containsAny(label.first, parts); });
}

}  // namespace

PoolIdentity poolOf(const api::ModelNode& node) {
  for (const auto& [key, provider] : kPoolLabels) {
    const auto found = node.labels.find(key);
    if (found != node.labels.end() && !found->second.empty()) return {found->second, std::string(provider)};
  }
  std::vector<std::string> parts;
  for (const auto& [key, value] : node.labels) {
    if (key.starts_with(kRolePrefix) && !key.ends_with("/worker")) parts.push_back(key.substr(kRolePrefix.size()));
  }
  const std::string type = firstLabelOf(node, kTypeLabels);
  parts.push_back(type.empty() || type == "k3s" || type == "rke2" ? shapeNameOf(node) : type);
  for (const api::Taint& taint : node.taints) {
    if (!describesOneMoment(taint)) parts.push_back(taint.key.substr(taint.key.rfind('/') + 1) + "-" + taint.value);
  }
  return {join(parts, "-"), "other"};
}

std::string zoneOf(const api::ModelNode& node) { return firstLabelOf(node, kZoneLabels); }

std::string whyUnmirrored(const api::ModelNode& node) {
  const auto has = [&node](std::string_view key, std::string_view value) {
    const auto found = node.labels.find(key);
    return found != node.labels.end() && found->second == value;
  };
  const bool isControlPlane =
      std::ranges::any_of(node.labels, [](const auto& one) { return isControlPlaneRole(one.first); });
  const auto keepsPodsOff = [](const api::Taint& taint) {
    return isControlPlaneRole(taint.key) || (taint.effect == "NoExecute" && !describesOneMoment(taint));
  };
  if (isControlPlane && std::ranges::any_of(node.taints, keepsPodsOff)) return "control planes";
  if (has("kubernetes.io/os", "windows")) return "Windows Nodes";
  return has("eks.amazonaws.com/compute-type", "fargate") || has("type", "virtual-kubelet") ? "virtual Nodes" : "";
}

bool describesOneMachine(const std::string& key, const std::string& value, const api::ModelNode& node) {
  const bool isOfMachine = containsAny(key, {"hostname", "instance-id", "node-id", "worker-id", "machine-name"});
  const bool isOfMoment = containsAny(key, {"karpenter.sh/initialized", "karpenter.sh/registered", "timestamp"});
  return isOfMachine || isOfMoment || (!node.name.empty() && value == node.name) || holdsAnAddress(value);
}

bool isFalseOfLocalNode(std::string_view key) {
  return api::isPlatformLabel(key) || isControlPlaneRole(key) || key.starts_with("nodefit.dev/");
}

bool describesOneMoment(const api::Taint& taint) {
  return taint.key.starts_with("node.kubernetes.io/") ||
         containsAny(taint.key, {"node.cloudprovider.kubernetes.io/", "ClusterAutoscaler",
                                 "cluster-autoscaler.kubernetes.io/", "karpenter.sh/disrupt",
                                 "karpenter.sh/unregistered", "not-ready", "node-termination", "UpdateInProgress"});
}

bool toleratesExtendedResources(const api::ModelNode& node) {
  return hasLabelWith(node, {"eks.amazonaws.com/", "alpha.eksctl.io/", "karpenter.k8s.aws/", "cloud.google.com/gke-"});
}

bool hasUnlistedDevices(const api::ModelNode& node) {
  const bool listsOne = std::ranges::any_of(node.capacity, [](const auto& one) { return one.first.contains("gpu"); });
  return !listsOne && hasLabelWith(node, {"nvidia.com/gpu.", "/accelerator", "/gke-accelerator", "instance-gpu-name"});
}

}  // namespace nodefit::plan
