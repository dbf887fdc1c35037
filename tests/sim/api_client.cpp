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
      journals(model, model.journals, calls, [](const auto&, const auto*, const auto*) {}),
      triggers(bindings, enqueue),
      model_(model),
      calls_(calls),
      nodes_(model.nodes, [this](const std::string& name, const api::Node* before, const api::Node* after) {
        if (before == nullptr || after == nullptr || before->state != after->state) triggers.onNode(kClusterId, name);
      }) {
  profiles.cache.list();
  bindings.cache.list();
  nodes_.list();
}

void ApiClient::deliver(Dice& dice, bool everything) {
  const auto some = [&] { return everything ? SIZE_MAX : dice.among<std::size_t>({0, 1, 3, SIZE_MAX}); };
  if (!model_.apiServerAnswers()) return;
  profiles.cache.deliver(some());
  bindings.cache.deliver(some());
  nodes_.deliver(some());
}

bool ApiClient::isUpToDate() const {
  return profiles.cache.isUpToDate() && bindings.cache.isUpToDate() && nodes_.isUpToDate();
}

Result<> ApiClient::refresh(const std::string& nodeName) {
  TRY(calls_.read(kApi));
  if (!model_.nodes.find(nodeName)) return fail(ErrorKind::NotFound, "no such Node");
  nodes_.remember(nodeName);
  return {};
}

Result<api::Pods> ApiClient::pods(const std::string& nodeName) {
  TRY(calls_.read(kApi));
  return model_.machines.at(nodeName).pods;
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

api::Checked<std::shared_ptr<controller::Cluster>> ApiClient::resolve(
    const std::optional<api::KubeConfigRef>& /*ref*/) {
  if (clusterIsOut) return api::refuse(api::Reason::ClusterUnreachable, "out of reach");
  return std::shared_ptr<Cluster>(std::shared_ptr<void>(), this);
}

}  // namespace nodefit::sim
