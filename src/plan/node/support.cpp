#include "nodefit/plan/node/support.h"

namespace nodefit::plan {
namespace {

using api::Checked;
using api::Reason;
using api::refuse;

Checked<> checkHostSize(const api::Limits& limits, const Observation& seen) {
  const api::Limits host{api::wholeCpus(seen.host.cpuCount), seen.host.memory, seen.machine.swap};
  std::vector<std::string> excesses;
  api::forEachLimit([&](const auto& limit) {
    const auto& wanted = limit.in(limits);
    const auto& available = limit.in(host);
    if (!wanted || !available || *wanted <= *available) return;
    const std::string otherFix = fmt::format(fmt::runtime(limit.ifHostLacks), wanted->text());
    excesses.push_back(fmt::format("limits.{} is {}, but the engine's host has {}; lower it, or {}", limit.name,
                                   wanted->text(), api::roughly(*available), otherFix));
  });
  if (!excesses.empty()) return refuse(Reason::ExceedsHost, "{}", join(excesses, "; "));
  return limits.cpus && !seen.machine.cpus.empty() ? checkCpusExist(*limits.cpus, seen.machine) : Checked<>();
}

std::string syncObstacle(const api::Size& size, const Observation& seen) {
  return size.kubelet.sync ? seen.kubelet.obstacle : "kubelet.sync is Never";
}

Checked<> checkKubelet(const api::Size& size, const Observation& seen) {
  std::string obstacle = syncObstacle(size, seen);
  if (const std::string cause = obstacle.empty() ? runcObstacleOf(seen) : obstacle;
      size.podsSeeNode && !cause.empty()) {
    return refuse(Reason::Unsupported, "podView: Node cannot be given, because {}; use Host for this node", cause);
  }
  if (obstacle.empty() && seen.kubelet.restart == api::Restart::Never) obstacle = kNoBootHook;
  const auto requireSync = [&obstacle](bool wanted, std::string_view field) -> Checked<> {
    if (!wanted || obstacle.empty()) return {};
    return refuse(Reason::Unsupported, "{} needs kubelet sync, but {}; remove the field for this node", field,
                  obstacle);
  };
  const bool cgroupV1 = seen.host.cgroupVersion == 1;
  TRY(requireSync(size.kubelet.evictionMemory.has_value(), "kubelet.evictionMemory"));
  TRY(requireSync(!size.kubelet.swapBehavior.empty(), "kubelet.swapBehavior"));
  std::vector<std::string> ofAgent;
  api::forEachLimitOfAgent([&](const auto& limit) {
    if (limit.in(size.limits)) ofAgent.push_back(api::path::limit(limit.name));
  });
  for (const std::string& field : ofAgent) TRY(requireSync(true, field));
  // An unsynced kubelet asks for CPUs outside the cpuset at its next start, which cgroup v1 refuses.
  TRY(requireSync(cgroupV1 && size.limits.cpus, "on cgroup v1, cpuPinning"));
  if (const auto storage = api::Bytes::of(api::amountOf(size.capacity, api::kStorage));
      !seen.policy && storage > seen.kubelet.disk) {
    return refuse(
        Reason::Unsupported,
        "capacity.ephemeral-storage is {}, and only the admission policy can show more than the disk's {}Gi; lower it",
        storage.text(), seen.kubelet.disk.value >> 30);
  }
  if (cgroupV1 && size.kubelet.swapBehavior == "LimitedSwap") {
    return refuse(Reason::Unsupported,
                  "kubelet.swapBehavior LimitedSwap needs cgroup v2, and the engine's host runs v1; use NoSwap");
  }
  return {};
}

}  // namespace

api::Checked<> checkOwner(const api::Node& node, const std::string& owner) {
  const std::string other = api::ownerOfMark(node.state.mark);
  if (other.empty() || other == owner) return {};
  return refuse(Reason::ManagedElsewhere,
                "the management cluster {} has marked this Node; delete the profile there, or if that cluster is gone, "
                "run `kubectl annotate node {} {}-`",
                quote(other), node.name, api::kMarkAnnotation);
}

api::Checked<> checkJoined(const Observation& seen, WallTime now) {
  if (!seen.node || !seen.container || seen.node->isControlPlane() || !seen.container->labeledControlPlane) return {};
  if (now - seen.container->startedAt >= std::chrono::minutes(3)) return {};
  return refuse(Reason::Progressing, "it is still joining");
}

std::string runcObstacleOf(const Observation& seen) {
  // minikube has every runtime installed, so only the Node tells which one is in use.
  const std::string runtime = seen.node ? seen.node->state.runtime : "";
  if (runtime.empty() || runtime == "containerd") return seen.kubelet.runcObstacle;
  return fmt::format("its runtime is {}, and not containerd", quote(runtime));
}

api::Checked<> checkControllers(const api::Limits& limits, const api::Host& host) {
  Checked<> checked;
  const auto require = [&](const std::string& field, std::string_view controller) {
    if (!checked || !host.missingControllers.contains(controller)) return;
    checked = refuse(Reason::Unsupported, "{} needs the {} cgroup controller, which {} lacks; {}", field, controller,
                     host.product,
                     host.rootless ? "a rootless engine needs cgroup v2 and `Delegate=cpu cpuset io memory pids` in "
                                     "/etc/systemd/system/user@.service.d/delegate.conf"
                                   : "enable it on the kernel's command line (cgroup_enable=NAME, swapaccount=1)");
  };
  api::forEachLimit([&](const auto& limit) {
    const auto& amount = limit.in(limits);
    if (amount && amount->value > 0) require(fmt::format("limits.{}", limit.name), limit.name);
  });
  if (limits.cpus) require("cpuPinning", "cpuset");
  return checked;
}

api::Checked<> checkCpusExist(const api::CpuSet& cpus, const api::Hardware& machine) {
  if (machine.cpus.includes(cpus)) return {};
  return refuse(Reason::ExceedsHost, "cpuPinning.cpus names CPUs {}, which the engine's host lacks; choose from {}",
                (cpus - machine.cpus).text(), machine.cpus.text());
}

bool usesPolicy(const api::Size& size) { return !size.advertisedCapacity().empty(); }

std::optional<std::string> gatedPolicyApi(int kubernetesMinor) {
  if (kubernetesMinor < 32 || kubernetesMinor >= 36) return std::nullopt;
  return fmt::format("admissionregistration.k8s.io/{}", kubernetesMinor >= 34 ? "v1beta1" : "v1alpha1");
}

std::string policyAdvice(const api::Node& node) {
  const int kubernetesMinor = node.state.kubeletMinor;
  const bool isKind = node.state.providerId.starts_with("kind://");
  if (kubernetesMinor >= 36) return "let nodefit get, create and patch mutatingadmissionpolicies and their bindings";
  const std::optional<std::string> api = gatedPolicyApi(kubernetesMinor);
  if (!api) return "use Kubernetes 1.36 or later, which has the admission policy";
  if (isKind) return "use Kubernetes 1.36, or `nodefit mirror --kind-config | kind create cluster --config -`";
  return fmt::format(
      "use Kubernetes 1.36, or start the API server with --feature-gates=MutatingAdmissionPolicy=true "
      "--runtime-config={0}=true (k3d: --k3s-arg "
      "'--kube-apiserver-arg=feature-gates=MutatingAdmissionPolicy=true@server:*' "
      "--k3s-arg '--kube-apiserver-arg=runtime-config={0}=true@server:*')",
      *api);
}

api::Condition notHeld(const api::Size& size, const Observation& seen) {
  std::string cause = syncObstacle(size, seen);
  std::string fix = policyAdvice(seen.node.value_or(api::Node()));
  if (cause.empty() && seen.kubelet.restart == api::Restart::WithNode) {
    cause = "k3s takes a new capacity only when its node starts";
    fix = "set kubelet.sync: AllowNodeRestart (--kubelet-sync allow-node-restart), which restarts its pods too, or " +
          fix;
  }
  if (cause.empty()) cause = kNoBootHook;
  return {Reason::CapacityNotHeld,
          fmt::format("the container is limited, but the kubelet resets the Node's capacity every 10 s, because there "
                      "is no admission policy and {}; {}",
                      cause, fix)};
}

api::Checked<> checkSupport(const api::Size& size, const Observation& seen) {
  if (const auto problems = api::checkReservations(size); !problems.empty()) {
    return refuse(Reason::InvalidSpec, "spec.{}: {}", problems.front().field, problems.front().message);
  }
  for (const std::string_view resource : {api::kCpu, api::kMemory}) {
    if (size.capacity.contains(resource) && !seen.policy) {
      return refuse(Reason::Unsupported,
                    "capacity.{} needs the admission policy, which this cluster does not run; remove the field, or "
                    "use Kubernetes 1.36 or the flags that `nodefit doctor` prints",
                    resource);
    }
  }
  if (!seen.container) return {};
  if (size.limits.memory && *size.limits.memory < seen.container->memoryReservation) {
    return refuse(Reason::Unsupported,
                  "limits.memory {} is below the container's memory reservation of {}, so it could not start again; "
                  "run `docker update --memory-reservation 6m {}`",
                  size.limits.memory->text(), seen.container->memoryReservation.text(), seen.container->name);
  }
  TRY(checkControllers(size.limits, seen.host));
  TRY(checkKubelet(size, seen));
  return checkHostSize(size.limits, seen);
}

}  // namespace nodefit::plan
