#include "inspect/checkup.h"

#include "change/room.h"
#include "inspect/permissions.h"
#include "nodefit/plan/node/incidents.h"
#include "nodefit/plan/node/support.h"
#include "operator/resources.h"
#include "output/preview_table.h"
#include "output/terminal.h"
#include "reconcile/parallel.h"
#include "reconcile/pool_observer.h"

namespace nodefit::commands {
namespace {

constexpr std::string_view kKindHeader = "    kind: Cluster\n    apiVersion: kind.x-k8s.io/v1alpha4\n";

void sayPolicyFix(const api::Node& node) {
  const int minor = node.state.kubeletMinor;
  const std::optional<std::string> api = plan::gatedPolicyApi(minor);
  if (!node.state.providerId.starts_with("kind://") || !api) {
    say("  To have it, " + plan::policyAdvice(node) + ".");
    return;
  }
  say(
      fmt::format("  To have it, use Kubernetes 1.36, or create the cluster from this kind config:\n{}"
                  "    featureGates: {{MutatingAdmissionPolicy: true}}\n"
                  "    runtimeConfig: {{{}: \"true\"}}",
                  kKindHeader, *api));
}

/// Why a pod of the operator is not at work, or "".
std::string troubleOf(const Value& pod) {
  const Value meta = pod["metadata"];
  const Value container =
      pod["status"]["containerStatuses"].items().empty() ? Value() : pod["status"]["containerStatuses"].items().front();
  if (container["ready"].isTrue() || meta["deletionTimestamp"]) return "";
  const std::string where = fmt::format("--namespace {} {}", meta["namespace"].text(), meta["name"].text());
  const std::string waitsFor = container["state"]["waiting"]["reason"].text();
  if (container["state"]["running"]) {
    return fmt::format(
        "it runs, but is not ready, as when it cannot open the engine's socket; `kubectl logs {}` names the "
        "group to give it (Helm: --set engine.socketGroup=N)",
        where);
  }
  if (waitsFor == "ContainerCreating") {
    return fmt::format(
        "it cannot start, as when its node lacks the engine's socket; see `kubectl describe pod {}`. This "
        "kind config mounts it:\n{}    nodes:\n      - role: control-plane\n        extraMounts: "
        "[{{hostPath: /var/run/docker.sock, containerPath: /run/docker.sock}}]",
        where, kKindHeader);
  }
  if (waitsFor.contains("Image")) {
    return fmt::format("{}; load the image into the cluster with kind's load command", waitsFor);
  }
  return fmt::format("it is not running ({}); see `kubectl describe pod {}`",
                     waitsFor.empty() ? pod["status"]["phase"].text() : waitsFor, where);
}

Result<bool> checkPolicy(controller::KubeCluster& cluster) {
  const std::string policy = TRY(capacity::servedPolicyVersion(cluster.client));
  sayStep(policy.empty() ? Tone::Waiting : Tone::Good,
          fmt::format("admission policy on {}: {}", cluster.client.server(),
                      policy.empty() ? "not served" : "served at " + policy));
  const auto nodes = cluster.nodes();
  if (policy.empty() && !nodes.empty()) sayPolicyFix(*nodes.front());
  return !policy.empty();
}

/// What holds a node's size, or would.
api::Checked<std::string> holdersOf(const NodeReport& report, const std::string& owner, bool policy) {
  TRY(plan::checkOwner(*report.node, owner));
  const Result<api::KubeletState> kubelet =
      report.kubelet ? *report.kubelet : report.container->probeKubelet(report.node->state.kubeletMinor);
  if (!kubelet) return api::refuse(api::Reason::RuntimeUnavailable, "{}", kubelet.error().message);
  const bool syncs = kubelet->obstacle.empty();
  if (policy) return syncs ? "the admission policy and kubelet sync" : "the admission policy";
  if (syncs && kubelet->restart == api::Restart::Alone) return "kubelet sync";
  if (syncs && kubelet->restart == api::Restart::WithNode) return "kubelet sync, with kubelet.sync: AllowNodeRestart";
  return api::refuse(api::Reason::CapacityNotHeld,
                     "nothing would hold its size, because {}; turn the admission policy on",
                     syncs ? plan::kNoBootHook : kubelet->obstacle);
}

struct Finding {
  Tone tone;
  std::string text;
};

std::vector<Finding> checkNode(const NodeReport& report, const std::string& owner, bool policy) {
  const auto faultOf = [&report](std::string_view word, std::string_view message) {
    return std::vector<Finding>{{Tone::Bad, fmt::format("node {}: {}: {}", report.name, word, message)}};
  };
  if (report.state.needsAttention) return faultOf(report.state.word, report.state.message);
  if (report.state.word == api::nameOf(api::Reason::Stopped)) {
    return {{Tone::Waiting, fmt::format("node {}: {}", report.name, report.state.message)}};
  }
  if (!report.observed) return faultOf("ContainerNotFound", report.error);
  const api::Checked<std::string> holders = holdersOf(report, owner, policy);
  if (!holders) return faultOf(api::nameOf(holders.error().reason), holders.error().message);
  std::vector<Finding> findings{
      {Tone::Good, fmt::format("node {}: container {}, {} by {}", report.name, report.observed->name,
                               report.binding ? "held" : "not sized; a size would be held", *holders)}};
  if (!report.binding) return findings;
  const api::Assignment& assignment = report.binding->assignment;
  if (const auto memory = controller::suggestedReservation(assignment.size, *report.container)) {
    findings.push_back({Tone::Waiting, reservationAdvice(assignment.sourceOfEachField()["limits.memory"], *memory)});
  }
  return findings;
}

std::vector<plan::Incident> startErrorsIn(controller::Cluster& cluster, const NodeReport& report) {
  const bool isLimited = report.observed && report.observed->limits.cpu < api::MilliCpu::unlimited();
  if (!isLimited || report.container->host().cgroupVersion != 1) return {};
  return plan::startErrorsOn(report.name, report.observed->limits, report.container->host(),
                             cluster.allPods(report.name).value_or(api::Pods()));
}

/// Of this cluster's nodes, in the order of the reports.
std::vector<Finding> checkNodes(controller::Cluster& cluster, const std::vector<NodeReport>& reports,
                                const std::string& owner, bool policy) {
  std::vector<std::vector<Finding>> ofEachNode(reports.size());
  controller::forEachInParallel(reports.size(), controller::OperatorOptions{}.workers, [&](std::size_t i) {
    if (reports[i].clusterId != cluster.id()) return;
    ofEachNode[i] = checkNode(reports[i], owner, policy);
    for (const plan::Incident& incident : startErrorsIn(cluster, reports[i])) {
      ofEachNode[i].push_back({Tone::Bad, fmt::format("pod {} cannot start: {}", incident.pod, incident.message)});
    }
  });
  std::vector<Finding> findings;
  for (const std::vector<Finding>& some : ofEachNode) findings.insert(findings.end(), some.begin(), some.end());
  return findings;
}

}  // namespace

void Checkup::checkEngines(const runtime::Inventory& inventory) {
  for (const auto& [name, engine] : inventory.engines()) {
    if (!engine) {
      fault(engine.error().message);
      continue;
    }
    const api::Host& host = (*engine)->host();
    sayStep(Tone::Good,
            fmt::format("engine {}: {}{}, {} CPUs, {} memory, cgroup v{}", name, host.product,
                        host.rootless ? " (rootless)" : "", host.cpuCount, roughly(host.memory), host.cgroupVersion));
    api::Limits everything{.cpus = api::CpuSet()};
    api::forEachLimit([&everything](const auto& limit) { limit.in(everything).emplace().value = 1; });
    const api::Checked<> controllers = plan::checkControllers(everything, host);
    sayStep(controllers ? Tone::Good : Tone::Waiting,
            controllers ? "controllers: cpu, cpuset, memory, swap and pids" : controllers.error().message);
  }
}

Result<> Checkup::checkCluster(controller::Manager& manager, const std::stop_token& stop) {
  manager.cancelOn(stop);
  const std::string version = TRY(manager.client.get("/version"))["gitVersion"].text();
  sayStep(Tone::Good, fmt::format("cluster {}: Kubernetes {}", manager.client.server(), version));
  TRY(checkPermissions(manager.client));
  TRY(manager.fill(TRY(checkCrds(manager.client)), stop));
  checkOperatorPods(manager.client);

  const std::vector<NodeReport> reports = examineNodes(manager, Identify::Every, stop);
  for (const auto& profile : manager.profiles.all()) checkProfile(manager, *profile);
  for (const auto& cluster : manager.clusters.inReach()) {
    const bool policy = TRY(checkPolicy(*cluster));
    for (const auto& [tone, text] : checkNodes(*cluster, reports, manager.owner, policy)) {
      if (tone == Tone::Bad) {
        fault(text);
      } else {
        sayStep(tone, text);
      }
    }
  }
  checkPools(manager, stop);
  return {};
}

void Checkup::checkPools(controller::Manager& manager, const std::stop_token& stop) {
  const std::vector<PoolReport> reports = examinePools(manager, stop);
  std::int64_t missing = 0;
  for (const PoolReport& report : reports) {
    const auto& [reason, message] = report.summary.condition;
    const std::string subject = "pool " + report.pool.meta.name;
    if (report.isFault()) fault(fmt::format("{}: {}: {}", subject, api::nameOf(reason), message));
    if (!report.isFault()) sayStep(toneOf(reason), fmt::format("{}: {}", subject, message));
    missing += std::max<std::int64_t>(report.pool.spec.mostReplicas() - report.summary.replicas, 0);
  }
  const auto kind = plan::kindClusterOf(manager.clusters.own().nodes(), manager.machines.all());
  if (missing == 0 || !kind) return;
  const api::Checked<> room = controller::observeHostRoom(manager.environment, *kind, missing);
  if (!room) fault("the pools cannot grow to their maximum: " + room.error().message);
}

void Checkup::fault(std::string_view text) {
  sayStep(Tone::Bad, text);
  ++faults_;
}

Result<> Checkup::conclude() const {
  if (faults_ > 0) return fail(ErrorKind::Failed, "found {}", counted(faults_, "problem"));
  say("No problems found.");
  return {};
}

Result<> Checkup::checkPermissions(kube::Client& client) {
  const MissingPermissions missing = TRY(findMissingPermissions(client));
  if (missing.needed.empty()) {
    sayStep(Tone::Good, "permissions: sufficient");
  } else {
    fault(fmt::format(
        "permissions: this user may not {}; use an admin's kubeconfig, or bind the roles in manifests/rbac.yaml",
        join(missing.needed, ", ")));
  }
  if (!missing.optional.empty()) {
    sayStep(Tone::Waiting,
            fmt::format("permissions: this user may not {}, which some commands need", join(missing.optional, ", ")));
  }
  return {};
}

Result<controller::Crds> Checkup::checkCrds(kube::Client& client) {
  const controller::Crds crds = TRY(controller::servedCrds(client));
  const bool served = crds != controller::Crds::None;
  const controller::CrdState state = TRY(controller::examineCrds(client));
  if (!state.beingDeleted.empty()) {
    fault(state.beingDeleted);
  } else if (!state.outdated.empty()) {
    sayStep(Tone::Waiting, state.outdated);
  } else {
    sayStep(served ? Tone::Good : Tone::Waiting,
            served ? "CRDs: installed" : "CRDs: not installed yet; the first command that sizes a node installs them");
  }
  return crds;
}

void Checkup::checkOperatorPods(kube::Client& client) {
  const Result<Value> pods = client.get("/api/v1/pods?labelSelector=" + http::escape("app.kubernetes.io/name=nodefit"));
  for (const Value& pod : pods.value_or(Value())["items"].items()) {
    const std::string trouble = troubleOf(pod);
    const std::string subject = "operator pod " + pod["metadata"]["name"].text();
    if (!trouble.empty()) fault(fmt::format("{}: {}", subject, trouble));
    if (trouble.empty() && !pod["metadata"]["deletionTimestamp"]) sayStep(Tone::Good, subject + ": ready");
  }
}

void Checkup::checkProfile(controller::Manager& manager, const api::Profile& profile) {
  const std::string& name = profile.meta.name;
  if (const auto cluster = manager.clusters.resolve(profile.spec.kubeConfig); !cluster) {
    fault(fmt::format("profile {}: {}", name, cluster.error().message));
  } else if (profile.meta.deletedAt) {
    fault(
        fmt::format("profile {0} is being deleted; if no operator runs, finish that with `nodefit delete {0}`", name));
  } else if (!profile.problems.empty()) {
    fault(fmt::format("profile {}: {}: {}", name, profile.problems.front().field, profile.problems.front().message));
  }
}

}  // namespace nodefit::commands
