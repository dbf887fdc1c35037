#include "api_client.h"

#include "invariants.h"

namespace nodefit::sim {
namespace {

constexpr Calls::To kApi = Calls::To::ApiServer;

void noteWaivers(Model& model, const api::Assignment& assignment) {
  Machine& machine = model.machines.at(assignment.nodeName);
  machine.overcommitted |= assignment.shrinkPolicy == api::ShrinkPolicy::Force;
  machine.overridesCpu |= assignment.size.capacity.contains(api::kCpu);
}

void putFinalizer(api::Meta& meta, bool present) {
  meta.finalizers.assign(present ? 1 : 0, std::string(api::kFinalizer));
}

}  // namespace

ApiClient::ApiClient(Model& model, Calls& calls, const std::function<void(const std::string&)>& wake)
    : model_(model),
      calls_(calls),
      profiles_(model.profiles, [wake](const auto&, const auto*, const auto*) { wake(""); }),
      bindings_(model.bindings, [wake](const std::string& name, const auto* before,
                                       const auto* after) { wake(plan::needsALook(before, after) ? name : ""); }),
      nodes_(model.nodes, [wake](const std::string& name, const api::Node* before, const api::Node* after) {
        if (before == nullptr || after == nullptr || before->state != after->state) {
          wake(api::bindingName(kClusterId, name));
        }
      }) {
  profiles_.list();
  bindings_.list();
  nodes_.list();
}

void ApiClient::deliver(Dice& dice, bool everything) {
  const auto some = [&] { return everything ? SIZE_MAX : dice.among<std::size_t>({0, 1, 3, SIZE_MAX}); };
  if (!model_.apiServerAnswers()) return;
  profiles_.deliver(some());
  bindings_.deliver(some());
  nodes_.deliver(some());
}

bool ApiClient::isUpToDate() const { return profiles_.isUpToDate() && bindings_.isUpToDate() && nodes_.isUpToDate(); }

template <class T>
Result<std::shared_ptr<const T>> ApiClient::update(Table<T>& table, LaggingCache<T>& cache, const T& seen,
                                                   Precondition precondition, const std::string& what,
                                                   const auto& change) {
  const std::string& name = seen.meta.name;
  auto written =
      TRY(calls_.write(kApi, "action: update an object", name + ": " + what, [&]() -> Result<std::shared_ptr<const T>> {
        const auto stored = table.find(name);
        const bool isSame =
            stored && stored->meta.uid == seen.meta.uid &&
            (precondition == Precondition::Uid || stored->meta.resourceVersion == seen.meta.resourceVersion);
        if (!isSame) return fail(ErrorKind::Conflict, "it has changed");
        T object = *stored;
        change(object);
        return save(table, std::move(object));
      }));
  cache.remember(name);
  return written;
}

Result<> ApiClient::refreshBinding(const std::string& name) {
  TRY(calls_.read(kApi));
  if (model_.bindings.find(name)) bindings_.remember(name);
  return {};
}

Result<> ApiClient::create(const std::string& name, const api::Assignment& assignment) {
  TRY(calls_.write(kApi, "action: create a binding", fmt::format("{}: created with {}", name, assignment.size.text()),
                   [&]() -> Result<> {
                     if (model_.bindings.find(name)) return fail(ErrorKind::Conflict, "it exists");
                     api::Binding binding{.meta = {name, fmt::format("binding-{}", ++model_.serial), "", 1},
                                          .assignment = assignment};
                     putFinalizer(binding.meta, true);
                     noteWaivers(model_, assignment);
                     save(model_.bindings, std::move(binding));
                     return {};
                   }));
  bindings_.remember(name);
  return {};
}

Result<> ApiClient::assign(const api::Binding& binding, const api::Assignment& assignment) {
  const std::string what = fmt::format("assigned {} by {}", assignment.size.text(), quote(assignment.profile));
  TRY(update(model_.bindings, bindings_, binding, Precondition::Uid, what, [&](api::Binding& stored) {
    noteWaivers(model_, assignment);
    stored.meta.generation += std::exchange(stored.assignment, assignment) == assignment ? 0 : 1;
  }));
  return {};
}

Result<> ApiClient::remove(const api::Binding& binding) {
  TRY(update(model_.bindings, bindings_, binding, Precondition::Uid, "deleted", [](api::Binding& stored) {
    stored.meta.generation += std::exchange(stored.meta.deletedAt, WallTime()) ? 0 : 1;
  }));
  return {};
}

Result<> ApiClient::writeStatus(const api::Profile& profile, const plan::Summary& summary) {
  const std::string what(api::nameOf(summary.condition.reason));
  TRY(update(model_.profiles, profiles_, profile, Precondition::Uid, what, [&](api::Profile& stored) {
    stored.conditions = {profile.meta.generation, summary.condition};
    stored.nodes = summary.nodes;
    model_.reached.insert("reason: " + what);
  }));
  return {};
}

Result<> ApiClient::writeStatus(const api::Binding& binding, const api::BindingStatus& status,
                                const api::Condition& condition) {
  const std::string what = fmt::format("{}: {}", api::nameOf(condition.reason), condition.message);
  TRY(update(model_.bindings, bindings_, binding, Precondition::Uid, what, [&](api::Binding& stored) {
    stored.conditions = {binding.meta.generation, condition};
    stored.status = status;
    model_.reached.insert(fmt::format("reason: {}", api::nameOf(condition.reason)));
    checkReportedReady(model_, stored);
  }));
  return {};
}

Result<controller::ProfilePointer> ApiClient::setFinalizer(const api::Profile& profile, bool present) {
  return update(model_.profiles, profiles_, profile, Precondition::Version, present ? "finalizer on" : "finalizer off",
                [present](api::Profile& stored) { putFinalizer(stored.meta, present); });
}

Result<controller::BindingPointer> ApiClient::setFinalizer(const api::Binding& binding, bool present) {
  const auto change = [present](api::Binding& stored) { putFinalizer(stored.meta, present); };
  return update(model_.bindings, bindings_, binding, Precondition::Version, present ? "finalizer on" : "finalizer off",
                change);
}

Result<controller::BindingPointer> ApiClient::writeOriginals(const api::Binding& binding,
                                                             const std::vector<api::Originals>& originals) {
  return update(model_.bindings, bindings_, binding, Precondition::Version, "originals stored",
                [&](api::Binding& stored) {
                  stored.originals = originals;
                  ++stored.meta.generation;
                });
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
                                       api::encodeMark(target.mark.empty() ? "nobody" : "us", target.figures));
  auto written = TRY(calls_.write(kApi, "action: write a Node", what, [&]() -> Result<controller::NodePointer> {
    const controller::NodePointer stored = model_.nodes.find(node.name);
    if (!stored) return fail(ErrorKind::NotFound, "no such Node");
    const bool claimsAStaleOne = node.state.mark.empty() && stored->resourceVersion != node.resourceVersion;
    if (stored->state.uid != node.state.uid || claimsAStaleOne) return fail(ErrorKind::Conflict, "it has changed");
    const AdvertisingCheck check(model_, model_.machines.at(node.name));
    api::Node next = *stored;
    next.state.mark = target.mark;
    for (const auto& [figure, amount] : target.figures) next.state.figures[figure] = amount;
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
