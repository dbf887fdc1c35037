#include <nlohmann/json.hpp>

#include "commands/advice.h"
#include "commands/commands.h"
#include "commands/terminal.h"
#include "nodefit/capacity/kubelet_sync.h"
#include "nodefit/plan/observation.h"
#include "operator/resources.h"

namespace nodefit::commands {
namespace {

struct Permission {
  const char* verb;
  const char* group;
  const char* resource;
  const char* subresource = "";
  const char* inNamespace = "";
  const char* name = "";
};

constexpr auto kPermissions = std::to_array<Permission>(
    {{"watch", "", "nodes"},
     {"patch", "", "nodes"},
     {"patch", "", "nodes", "status"},
     {"list", "", "pods"},
     {"patch", "nodefit.dev", "noderesourceprofiles"},
     {"create", "nodefit.dev", "noderesourcebindings"},
     {"create", "coordination.k8s.io", "leases", "", "kube-system"},
     {"patch", "admissionregistration.k8s.io", "mutatingadmissionpolicies", "", "", "nodefit-hold-capacity"},
     {"create", "events.k8s.io", "events", "", "default"}});

class Checkup {
 public:
  void checkEngines(const runtime::Inventory& inventory) {
    for (const auto& [name, engine] : inventory.engines()) {
      if (!engine) {
        fault(engine.error().message);
        continue;
      }
      const api::Host& host = (*engine)->host();
      sayStep(Tone::Good,
              fmt::format("engine {}: {}{}, {} CPUs, {} memory, cgroup v{}", name, host.product,
                          host.rootless ? " (rootless)" : "", host.cpuCount, roughly(host.memory), host.cgroupVersion));
      const api::Limits everything{api::MilliCpu{1}, api::Bytes{1}, api::Bytes{1}, api::Processes{1}, api::CpuSet()};
      const api::Judged<> controllers = plan::checkControllers(everything, host);
      sayStep(controllers ? Tone::Good : Tone::Waiting,
              controllers ? "controllers: cpu, cpuset, memory, swap and pids" : controllers.error().message);
    }
  }

  Result<> checkCluster(controller::World& world, const std::stop_token& stop) {
    const std::string version = TRY(world.client.get("/version"))["gitVersion"].text();
    sayStep(Tone::Good, fmt::format("cluster {}: Kubernetes {}", world.client.server(), version));
    TRY(checkPermissions(world.client));
    const bool crds = TRY(controller::crdsAreServed(world.client));
    sayStep(crds ? Tone::Good : Tone::Waiting,
            crds ? "CRDs: installed" : "CRDs: not installed yet; `nodefit apply` installs them");
    TRY(world.fill(crds, stop));

    const plan::Fleet fleet = world.settledFleet(world.profiles.all(), stop);
    std::set<std::shared_ptr<controller::Cluster>> clusters{world.clusters.resolve(std::nullopt).value_or(nullptr)};
    for (const auto& profile : fleet.profiles) {
      const auto cluster = world.clusters.resolve(profile->spec.kubeConfig);
      if (!cluster) fault(fmt::format("profile {}: {}", profile->meta.name, cluster.error().message));
      clusters.insert(cluster.value_or(nullptr));
    }
    clusters.erase(nullptr);
    for (const auto& cluster : clusters) {
      const std::string policy = TRY(capacity::servedPolicyVersion(cluster->client));
      sayStep(policy.empty() ? Tone::Waiting : Tone::Good,
              fmt::format("admission policy on {}: {}", cluster->client.server(),
                          policy.empty() ? "not served" : "served at " + policy));
      const auto nodes = cluster->nodes.all();
      if (policy.empty() && !nodes.empty()) {
        say("  To have it, " + capacity::policyAdvice(nodes.front()->state.kubeletMinor) + ".");
      }
      for (const auto& node : nodes) {
        const auto checked = checkNode(
            world, *node, world.bindings.find(api::bindingName(cluster->id, node->name)).get(), !policy.empty());
        if (!checked) {
          fault(
              fmt::format("node {}: {}: {}", node->name, api::nameOf(checked.error().reason), checked.error().message));
        }
      }
    }
    return {};
  }

  void fault(std::string_view text) {
    sayStep(Tone::Bad, text);
    ++faults_;
  }

  [[nodiscard]] Result<> conclude() const {
    if (faults_ > 0) return fail(ErrorKind::Failed, "found {}", counted(faults_, "problem"));
    say("No problems found.");
    return {};
  }

 private:
  Result<> checkPermissions(kube::Client& client) {
    std::vector<std::string> missing;
    for (const auto& [verb, group, resource, subresource, inNamespace, name] : kPermissions) {
      const Json attributes{{"verb", verb},
                            {"group", group},
                            {"resource", resource},
                            {"subresource", subresource},
                            {"namespace", inNamespace},
                            {"name", name}};
      const Value review = TRY(client.create({"/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"},
                                             {{"spec", {{"resourceAttributes", attributes}}}}));
      if (!review["status"]["allowed"].isTrue()) {
        missing.push_back(fmt::format("{} {}{}{}", verb, resource, *subresource == '\0' ? "" : "/", subresource));
      }
    }
    if (missing.empty()) {
      sayStep(Tone::Good, "permissions: sufficient");
    } else {
      fault(fmt::format(
          "permissions: this user may not {}; use an admin's kubeconfig, or bind the roles in manifests/rbac.yaml",
          join(missing, ", ")));
    }
    return {};
  }

  static api::Judged<> checkNode(controller::World& world, const api::Node& node, const api::Binding* binding,
                                 bool policy) {
    TRY(plan::checkOwner(node, world.owner));
    const runtime::NodeContainer found = TRY(world.inventory.locate(node));
    const api::KubeletState kubelet =
        TRY(api::blame(api::Reason::RuntimeUnavailable, capacity::probeKubelet(found, node.state.kubeletMinor)));
    const bool syncs = kubelet.obstacle.empty();
    if (!policy && !syncs) {
      return api::refuse(api::Reason::CapacityNotHeld,
                         "nothing would hold its size, because {}; turn the admission policy on", kubelet.obstacle);
    }
    if (binding != nullptr && api::isFault(binding->currentVerdict().reason)) {
      return std::unexpected(binding->currentVerdict());
    }
    sayStep(Tone::Good,
            fmt::format("node {}: {} container {}, held by {}{}{}", node.name, nameOf(found.container->tool),
                        found.container->name, policy ? "the admission policy" : "", policy && syncs ? " and " : "",
                        syncs ? "kubelet sync" : ""));
    if (binding == nullptr) return {};
    if (const auto memory = suggestedReservation(binding->assignment.size, found)) {
      sayStep(Tone::Waiting, reservationAdvice(binding->assignment.profile, *memory));
    }
    return {};
  }

  std::size_t faults_ = 0;
};

}  // namespace

Result<> doctor(const Options& options, const std::stop_token& stop) {
  Checkup checkup;
  {
    // The engines are checked on their own, so that a cluster that is down does not hide them.
    runtime::Inventory inventory(TRY(runtime::resolveEndpoints(options.target.runtimeEndpoints)), false,
                                 [](const runtime::Container* /*container*/) {});
    inventory.awaitFirstContact(stop);
    checkup.checkEngines(inventory);
  }
  const auto world = controller::World::connect(options.target, stop);
  const Result<> cluster = world ? checkup.checkCluster(**world, stop) : std::unexpected(world.error());
  if (!cluster) {
    checkup.fault(
        fmt::format("cluster: {}; check --kubeconfig and --context with `kubectl get nodes`", cluster.error().message));
  }
  return checkup.conclude();
}

}  // namespace nodefit::commands
