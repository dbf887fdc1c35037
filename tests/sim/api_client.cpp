#include "api_client.h"

#include "invariants.h"

namespace nodefit::sim {
namespace {

constexpr Calls::To kApi = Calls::To::ApiServer;

}  // namespace

ApiClient::ApiClient(Model& model, Calls& calls, const controller::Enqueue& enqueue)
    : profiles(model, model.profiles, calls, [this](const auto&, const auto*, const auto*) { triggers.onProfile(); }),
      bindings(model, model.bindings, calls,
               [this](const auto&, const auto* before, const auto* after) { triggers.onBinding(before, after); }),
      pools(model, model.pools, calls, [this](const auto&, const auto*, const auto*) { triggers.onPool(); }),
      machines(model, model.poolMachines, calls,
               [this](const auto&, const auto*, const auto* after) { triggers.onMachine(after); }),
      journals(model, model.journals, calls, [](const auto&, const auto*, const auto*) {}),
      triggers(bindings, machines, enqueue),
      model_(model),
      calls_(calls),
      nodes_(model.nodes, [this](const std::string& name, const api::Node* before, const api::Node* after) {
        if (before == nullptr || after == nullptr || before->state != after->state) triggers.onNode(kClusterId, name);
      }) {
  profiles.cache.list();
  bindings.cache.list();
  pools.cache.list();
  machines.cache.list();
  nodes_.list();
}

void ApiClient::deliver(Dice& dice, bool everything) {
  const auto some = [&] { return everything ? SIZE_MAX : dice.among<std::size_t>({0, 1, 3, SIZE_MAX}); };
  if (!model_.apiServerAnswers()) return;
  profiles.cache.deliver(some());
  bindings.cache.deliver(some());
  nodes_.deliver(some());
  if (!model_.isKind) return;
  pools.cache.deliver(some());
  machines.cache.deliver(some());
}

bool ApiClient::isUpToDate() const {
  return profiles.cache.isUpToDate() && bindings.cache.isUpToDate() && nodes_.isUpToDate() &&
         pools.cache.isUpToDate() && machines.cache.isUpToDate();
}

Result<> ApiClient::refresh(const std::string& nodeName) {
  TRY(calls_.read(kApi));
  if (!model_.nodes.find(nodeName)) return fail(ErrorKind::NotFound, "no such Node");
  nodes_.remember(nodeName);
  return {};
}

Result<api::Pods> ApiClient::pods(const std::string& nodeName) {
  TRY(calls_.read(kApi));
  return model_.machines.contains(nodeName) ? model_.machines.at(nodeName).pods : api::Pods();
}

Result<controller::NodePointer> ApiClient::write(const api::Node& node, const plan::NodeUpdate& target) {
  const std::string what = fmt::format("Node {} shows {}", node.name,
                                       api::encodeMark(target.mark.empty() ? "nobody" : "us", target.resources));
  auto written = TRY(calls_.write(kApi, "action: write a Node", what, [&]() -> Result<controller::NodePointer> {
    const controller::NodePointer stored = model_.nodes.find(node.name);
    if (!stored) return fail(ErrorKind::NotFound, "no such Node");
    const bool claimsAStaleOne = node.state.mark.empty() && stored->resourceVersion != node.resourceVersion;
    if (stored->state.uid != node.state.uid || claimsAStaleOne) return fail(ErrorKind::Conflict, "it has changed");
    const AdvertisingCheck check(model_, model_.machines.at(node.name));
    api::Node next = *stored;
    next.state.mark = target.mark;
    for (const auto& [nodeResource, amount] : target.resources) next.state.resources[nodeResource] = amount;
    controller::NodePointer after = model_.writeStatus(std::move(next));
    check.verify();
    return after;
  }));
  nodes_.remember(node.name);
  return written;
}

Result<controller::NodePointer> ApiClient::relabel(const api::Node& node, const api::Node::Labelling& labelling) {
  auto written = TRY(
      calls_.write(kApi, "action: label a Node", node.name + " is labelled", [&]() -> Result<controller::NodePointer> {
        const controller::NodePointer stored = model_.nodes.find(node.name);
        const bool isSame = stored && stored->resourceVersion == node.resourceVersion;
        if (!isSame) return fail(ErrorKind::Conflict, "it has changed");
        api::Node next = *stored;
        next.state.labelling = labelling;
        return model_.writeStatus(std::move(next));
      }));
  nodes_.remember(node.name);
  return written;
}

Result<> ApiClient::removeUnsizedTaint(const std::string& nodeName) {
  TRY(calls_.write(kApi, "action: remove the taint", nodeName + " loses its taint", [&]() -> Result<> {
    const controller::NodePointer stored = model_.nodes.find(nodeName);
    if (!stored) return fail(ErrorKind::NotFound, "no such Node");
    api::Node next = *stored;
    next.state.unsizedTaint = false;
    model_.writeStatus(std::move(next));
    return {};
  }));
  nodes_.remember(nodeName);
  return {};
}

Result<std::vector<api::Volume>> ApiClient::volumes() {
  TRY(calls_.read(kApi));
  return model_.volumes;
}

Result<> ApiClient::cordon(const api::Node& node) {
  TRY(calls_.write(kApi, "action: cordon a Node", node.name + " is cordoned", [&]() -> Result<> {
    const controller::NodePointer stored = model_.nodes.find(node.name);
    if (!stored) return fail(ErrorKind::NotFound, "no such Node");
    api::Node next = *stored;
    next.state.isCordoned = true;
    model_.writeStatus(std::move(next));
    return {};
  }));
  nodes_.remember(node.name);
  return {};
}

Result<> ApiClient::evict(const api::Pod& pod) {
  if (model_.budgetForbids) return fail(ErrorKind::Unavailable, "a disruption budget forbids it");
  return calls_.write(kApi, "action: evict a pod", pod.name + " is evicted", [&]() -> Result<> {
    std::erase_if(model_.machines.at(pod.nodeName).pods, [&pod](const api::Pod& one) { return one.uid == pod.uid; });
    return {};
  });
}

Result<> ApiClient::remove(const api::Node& node) {
  return calls_.write(kApi, "action: delete a Node", "Node " + node.name + " is deleted", [&]() -> Result<> {
    require(!model_.machines.at(node.name).madeFor.empty(), "{} is kind's own, and its Node is deleted", node.name);
    model_.nodes.erase(node.name);
    return {};
  });
}

api::Checked<std::shared_ptr<controller::Cluster>> ApiClient::resolve(
    const std::optional<api::KubeConfigRef>& /*ref*/) {
  if (clusterIsOut) return api::refuse(api::Reason::ClusterUnreachable, "out of reach");
  return std::shared_ptr<Cluster>(std::shared_ptr<void>(), this);
}

}  // namespace nodefit::sim
