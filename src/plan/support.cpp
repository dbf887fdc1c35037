#include "nodefit/plan/observation.h"

namespace nodefit::plan {
namespace {

using api::Judged;
using api::Reason;
using api::refuse;

Judged<> checkHostSize(const api::Limits& limits, const Observation& seen) {
  const api::Host& host = seen.host;
  if (limits.cpu && *limits.cpu > api::wholeCpus(host.cpuCount)) {
    return refuse(
        Reason::ExceedsHost,
        "limits.cpu is {}, but the engine's host has {} CPUs; lower it, or use capacity.cpu to advertise more",
        limits.cpu->text(), host.cpuCount);
  }
  if (limits.memory && *limits.memory > host.memory) {
    return refuse(
        Reason::ExceedsHost,
        "limits.memory is {}, but the engine's host has {}Mi; lower it, or use capacity.memory to advertise more",
        limits.memory->text(), host.memory.value >> 20);
  }
  if (limits.swap && seen.machine.swap && *limits.swap > *seen.machine.swap) {
    return refuse(Reason::ExceedsHost,
                  "limits.swap is {}, but the engine's host has {}Mi of swap; lower it, or add swap there",
                  limits.swap->text(), seen.machine.swap->value >> 20);
  }
  return limits.cpus ? checkCpusExist(*limits.cpus, seen.machine) : Judged<>();
}

Judged<> checkKubelet(const api::Size& size, const Observation& seen) {
  const std::string obstacle = size.kubelet.sync ? seen.kubelet.obstacle : "kubelet.sync is Never";
  const auto requireSync = [&obstacle](bool wanted, std::string_view field) -> Judged<> {
    if (!wanted || obstacle.empty()) return {};
    return refuse(Reason::Unsupported, "{} needs kubelet sync, but {}; remove the field for this node", field,
                  obstacle);
  };
  const bool cgroupV1 = seen.host.cgroupVersion == 1;
  TRY(requireSync(size.kubelet.evictionMemory.has_value(), "kubelet.evictionMemory"));
  TRY(requireSync(!size.kubelet.swapBehavior.empty(), "kubelet.swapBehavior"));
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

api::Judged<> checkOwner(const api::Node& node, const std::string& owner) {
  const std::string other = api::ownerOfMark(node.state.mark);
  if (other.empty() || other == owner) return {};
  return refuse(Reason::ManagedElsewhere,
                "the management cluster {} has marked this Node; delete the profile there, or if that cluster is gone, "
                "run `kubectl annotate node {} {}-`",
                quote(other), node.name, api::kMarkAnnotation);
}

api::Judged<> checkControllers(const api::Limits& limits, const api::Host& host) {
  const auto require = [&host](bool wanted, bool present, std::string_view field, std::string_view name) -> Judged<> {
    if (!wanted || present) return {};
    return refuse(Reason::Unsupported, "{} needs the {} cgroup controller, which {} lacks; {}", field, name,
                  host.product,
                  host.rootless ? "a rootless engine needs cgroup v2 and `Delegate=cpu cpuset io memory pids` in "
                                  "/etc/systemd/system/user@.service.d/delegate.conf"
                                : "enable it on the kernel's command line (cgroup_enable=NAME, swapaccount=1)");
  };
  TRY(require(limits.cpu.has_value(), host.controllers.cpu, "limits.cpu", "cpu"));
  TRY(require(limits.cpus.has_value(), host.controllers.cpuset, "cpuPinning", "cpuset"));
  TRY(require(limits.memory.has_value(), host.controllers.memory, "limits.memory", "memory"));
  TRY(require(limits.swap > api::Bytes{}, host.controllers.swap, "limits.swap", "swap"));
  return require(limits.pids.has_value(), host.controllers.pids, "limits.pids", "pids");
}

api::Judged<> checkCpusExist(const api::CpuSet& cpus, const api::Machine& machine) {
  if (machine.cpus.includes(cpus)) return {};
  return refuse(Reason::ExceedsHost, "cpuPinning.cpus names CPUs {}, which the engine's host lacks; choose from {}",
                (cpus - machine.cpus).text(), machine.cpus.text());
}

api::Judged<> checkSupport(const api::Size& size, const Observation& seen) {
  if (const auto problems = api::checkReservations(size); !problems.empty()) {
    return refuse(Reason::InvalidSpec, "{}: {}", problems.front().field, problems.front().message);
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
