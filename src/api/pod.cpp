#include "nodefit/api/pod.h"

#include <algorithm>

#include "nodefit/api/node.h"

namespace nodefit::api {
namespace {

void raiseTo(ResourceList& peak, const ResourceList& other) {
  for (const auto& [name, amount] : other) peak[name] = std::max(peak[name], amount);
}

/// A container that is being resized in place holds the larger of what it asks for and what it has.
ResourceList heldBy(const Value& container, const Value& statuses, std::string_view kind) {
  ResourceList held = decodeResources(container["resources"][kind]);
  for (const Value& status : statuses.items()) {
    if (status["name"].text() != container["name"].text()) continue;
    raiseTo(held, decodeResources(status["resources"][kind]));
    if (kind == "requests") raiseTo(held, decodeResources(status["allocatedResources"]));
  }
  return held;
}

/// Init containers run one at a time beside the sidecars that started before them. Pod-level resources win.
ResourceList podTotal(const Value& spec, const Value& status, std::string_view kind) {
  ResourceList running;
  ResourceList peak;
  for (const Value& container : spec["initContainers"].items()) {
    ResourceList during = running;
    addTo(during, heldBy(container, status["initContainerStatuses"], kind));
    raiseTo(peak, during);
    if (container["restartPolicy"].text() == "Always") running = during;
  }
  for (const Value& container : spec["containers"].items()) {
    addTo(running, heldBy(container, status["containerStatuses"], kind));
  }
  raiseTo(peak, running);
  for (const auto& [name, amount] : decodeResources(spec["resources"][kind])) peak[name] = amount;
  raiseTo(peak, decodeResources(status["resources"][kind]));
  addTo(peak, decodeResources(spec["overhead"]));
  return peak;
}

/// A start-up probe is run again too, and the readiness probe only after it.
std::chrono::seconds probePeriodOf(const Value& spec) {
  const auto period = [](const Value& probe) {
    return probe ? std::clamp<std::int64_t>(probe["periodSeconds"].integer(10), 1, 3600) : 0;
  };
  std::int64_t longest = 0;
  for (const char* list : {"initContainers", "containers"}) {
    for (const Value& container : spec[list].items()) {
      longest = std::max({longest, period(container["startupProbe"]), period(container["readinessProbe"])});
    }
  }
  return std::chrono::seconds(longest);
}

Value controllerOf(const Value& meta) {
  for (const Value& owner : meta["ownerReferences"].items()) {
    if (owner["controller"].isTrue()) return owner;
  }
  return {};
}

/// Two ReplicaSets of one Deployment are one workload, and so are all the bare pods of a namespace.
std::string workloadOf(const Value& meta) {
  std::string owner = controllerOf(meta)["name"].text();
  const std::string revision = "-" + meta["labels"]["pod-template-hash"].text();
  if (owner.ends_with(revision)) owner.resize(owner.size() - revision.size());
  return meta["namespace"].text() + "/" + owner;
}

/// A kubelet that refuses a pod, as it does after a restart under pressure, gives it no condition. Then the time is
/// that of its last write.
std::optional<WallTime> timeOfEviction(const Value& object) {
  for (const Value& condition : object["status"]["conditions"].items()) {
    if (condition["type"].text() == "DisruptionTarget") return parseTime(condition["lastTransitionTime"].text());
  }
  std::optional<WallTime> last;
  for (const Value& writer : object["metadata"]["managedFields"].items()) {
    if (writer["subresource"].text() == "status") last = std::max(last, parseTime(writer["time"].text()));
  }
  return last;
}

void readIncidents(const Value& object, Pod& pod) {
  const Value status = object["status"];
  for (const Value& container : status["containerStatuses"].items()) {
    for (const Value& ending : {container["state"]["terminated"], container["lastState"]["terminated"]}) {
      const std::optional<WallTime> at = parseTime(ending["finishedAt"].text());
      if (ending["reason"].text() == "OOMKilled") pod.oomKilledAt = std::max(pod.oomKilledAt, at);
      if (ending["reason"].text() == "StartError") pod.failedToStartAt = std::max(pod.failedToStartAt, at);
    }
  }
  if (status["reason"].text() != "Evicted") return;
  pod.evictionMessage = status["message"].text();
  pod.evictedAt = timeOfEviction(object).value_or(pod.createdAt);
}

}  // namespace

Pod decodePod(const Value& object) {
  const Value meta = object["metadata"];
  const Value spec = object["spec"];
  const Value status = object["status"];
  Pod pod{.name = meta["namespace"].text() + "/" + meta["name"].text(),
          .uid = meta["uid"].text(),
          .createdAt = parseTime(meta["creationTimestamp"].text()).value_or(WallTime()),
          .workload = workloadOf(meta),
          .requests = podTotal(spec, status, "requests"),
          .cpuLimit = MilliCpu::of(amountOf(podTotal(spec, status, "limits"), kCpu)),
          .probePeriod = probePeriodOf(spec),
          .tolerations = decodeTolerations(spec["tolerations"]),
          .nodeName = spec["nodeName"].text(),
          .owner = controllerOf(meta)["uid"].text(),
          .isTerminating = static_cast<bool>(meta["deletionTimestamp"]),
          .isFinished = status["phase"].text() == "Succeeded" || status["phase"].text() == "Failed"};
  for (const Value& volume : spec["volumes"].items()) {
    const Value claim = volume["persistentVolumeClaim"]["claimName"];
    if (claim) pod.claims.insert(meta["namespace"].text() + "/" + claim.text());
  }
  pod.requests[std::string(kPods)] = Quantity::ofUnits(1);
  if (controllerOf(meta)["kind"].text() == "DaemonSet") pod.kind = Pod::Kind::Daemon;
  if (const Value source = meta["annotations"]["kubernetes.io/config.mirror"]) {
    pod.kind = Pod::Kind::Static;
    pod.uid = source.text();
  }
  for (const Value& condition : status["conditions"].items()) {
    if (condition["type"].text() == "Ready") pod.ready = condition["status"].text() == "True";
    if (condition["reason"].text() == "Unschedulable") pod.whyUnschedulable = condition["message"].text();
  }
  for (const Value& container : status["containerStatuses"].items()) {
    const auto since = parseTime(container["state"]["running"]["startedAt"].text());
    pod.startedAt = std::max(pod.startedAt, since.value_or(WallTime()));
  }
  readIncidents(object, pod);
  return pod;
}

}  // namespace nodefit::api
