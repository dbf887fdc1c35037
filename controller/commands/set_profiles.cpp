#include "commands/set_profiles.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "commands/spec_sizes.h"

namespace nodefit::commands {
namespace {

constexpr const char* kHostnameLabel = "kubernetes.io/hostname";
/// With "cpu" or "memory" after it. A limit that still has this label's value is a share of a total, and goes with
/// that.
constexpr const char* kShareLabel = "nodefit.dev/share-of-";
constexpr int kPriorityOfAll = 1000;
constexpr int kPriorityOfSelector = 2000;
constexpr int kPriorityOfNode = 3000;

Json selectorOf(const plan::Snapshot<api::Node>& nodes) {
  Json hostnames = Json::array();
  for (const auto& node : nodes) {
    const auto label = node->state.labels.find(kHostnameLabel);
    hostnames.push_back(label == node->state.labels.end() ? node->name : label->second);
  }
  return {{"matchExpressions", {{{"key", kHostnameLabel}, {"operator", "In"}, {"values", hostnames}}}}};
}

class ProfileEditor {
 public:
  ProfileEditor(const SetRequest& request, const SetContext& context) : request_(request), context_(context) {}

  Result<std::vector<ProfileFile>> run() {
    TRY(findTargets());
    TRY(decideAnew());
    for (const auto& node : context_.nodes) wanted_[node->name] = sizeOf(*node);
    const std::map<std::string, Json> before = wanted_;
    noteSharesKept();
    const std::map<std::string, SizeEdits> edits = TRY(editsByNode());
    for (const auto& node : targets_) editSize(wanted_[node->name], edits.at(node->name), takesEviction(*node));

    makeTotalsCeilings();
    editProfilesWithin(edits);
    if (request_.nodeNames.empty()) editGroup(before);
    // A node that gets a profile of its own changes the shares of the others.
    std::set<std::string> alone;
    for (std::size_t count = SIZE_MAX; std::exchange(count, alone.size()) != alone.size();) {
      TRY(decideAnew());
      for (const auto& node : targets_) {
        const bool hasIt = request_.nodeNames.empty() && isOurs(holderOf(*node)) && hasWantedSize(*node);
        if (hasIt || !alone.insert(node->name).second) continue;
        put("set-node-" + node->name, wanted_[node->name], selectorOf({node}), kPriorityOfNode);
      }
    }
    TRY(checkStaysUnderTotals());
    TRY(checkNoneIsOutranked());
    return files();
  }

 private:
  Result<> findTargets() {
    for (const std::string& name : std::set(request_.nodeNames.begin(), request_.nodeNames.end())) {
      const auto found = std::ranges::find_if(context_.nodes, [&name](const auto& node) { return node->name == name; });
      if (found == context_.nodes.end()) {
        return fail(ErrorKind::NotFound, "there is no Node {}; see `kubectl get nodes`", quote(name));
      }
      targets_.push_back(*found);
    }
    if (!request_.nodeNames.empty()) return {};
    const api::Selector selector =
        TRY(profileFrom(request_.groupName, {{"nodeSelector", groupSelector()}}, {})).profile.spec.nodeSelector;
    std::ranges::copy_if(context_.nodes, std::back_inserter(targets_),
                         [&selector](const auto& node) { return selector.matches(node->state.labels); });
    if (!targets_.empty()) return {};
    if (context_.nodes.size() == 1 && context_.nodes.front()->isControlPlane()) {
      return fail(ErrorKind::Invalid,
                  "no Node matches: the only node is a control plane; leave out --role and -l to size it");
    }
    return fail(ErrorKind::Invalid, "no Node matches; {}", plan::labelsText(selector, context_.nodes));
  }

  [[nodiscard]] Json groupSelector() const { return request_.selector ? request_.selector.json() : Json::object(); }

  [[nodiscard]] Result<std::vector<ProfileFile>> files() const {
    std::vector<ProfileFile> all;
    all.reserve(edited_.size());
    for (const auto& [name, spec] : edited_) {
      StringMap labels{{kMadeBy, "set"}};
      for (const auto& [resource, amount] : shares_) {
        if (Value(spec)["limits"][resource].scalar() == amount) labels[kShareLabel + resource] = amount;
      }
      all.push_back(TRY(profileFrom(name, spec, labels)));
    }
    return all;
  }

  Result<> decideAnew() {
    decision_ = context_.decide(TRY(files()));
    return {};
  }

  [[nodiscard]] api::Assignment assignmentOf(const api::Node& node) const {
    const auto found = decision_.bindings.find(api::bindingName(context_.clusterId, node.name));
    if (found == decision_.bindings.end() || found->second.empties) return {};
    // A node whose restore was interrupted is restored first, and then goes to the profile that awaits it.
    if (found->second.release) return {.profile = found->second.awaitedBy};
    api::Assignment assignment = found->second.assignment;
    assignment.size = found->second.finalSize.value_or(assignment.size);
    return assignment;
  }
  [[nodiscard]] std::string holderOf(const api::Node& node) const { return assignmentOf(node).profile; }

  [[nodiscard]] plan::Snapshot<api::Node> nodesOf(const std::string& profile) const {
    plan::Snapshot<api::Node> held = context_.nodes;
    std::erase_if(held, [&](const auto& node) { return holderOf(*node) != profile; });
    return held;
  }

  [[nodiscard]] Value specOf(const std::string& profile) const {
    if (edited_.contains(profile)) return Value(edited_.at(profile));
    const bool isLive =
        context_.stored.contains(profile) && !context_.stored.at(profile)["metadata"]["deletionTimestamp"];
    return isLive ? Value(lastingSpecOf(context_.stored.at(profile))) : Value();
  }

  [[nodiscard]] bool isOurs(const std::string& profile) const {
    return edited_.contains(profile) || (context_.stored.contains(profile) && isMadeBySet(context_.stored.at(profile)));
  }

  /// A node's own size: its profile's, with its share in place of a total.
  [[nodiscard]] Json sizeOf(const api::Node& node) const {
    const api::Assignment assignment = assignmentOf(node);
    const Value spec = specOf(assignment.profile);
    if (!spec) return sizeOfOrphan(assignment);
    Json size = sizeIn(spec);
    for (const std::string& resource : totalledIn(spec)) {
      size["limits"][resource] = shareOf(assignment.size.limits, resource).json();
    }
    size.erase("total");
    return size;
  }

  /// Shares are rounded down, so what is left of a total can give a node a little more.
  [[nodiscard]] bool hasWantedSize(const api::Node& node) {
    Json size = sizeOf(node);
    for (const std::string& resource : totalledIn(specOf(holderOf(node)))) {
      const auto isLimit = [&resource](const SizeEdit& one) {
        return one.section == "limits" && one.field == resource;
      };
      if (std::ranges::none_of(editsFor(true), isLimit)) {
        size["limits"][resource] = wanted_[node.name]["limits"][resource];
      }
    }
    return size == wanted_[node.name];
  }

  [[nodiscard]] bool takesEviction(const api::Node& node) const {
    return !context_.withoutEviction.contains(node.name);
  }

  [[nodiscard]] SizeEdits editsFor(bool withEviction) const {
    SizeEdits edits;
    if (context_.likeness) edits = withEviction ? context_.likeness->edits : context_.likeness->editsWithoutEviction;
    edits.insert(edits.end(), request_.edits.begin(), request_.edits.end());
    return edits;
  }

  [[nodiscard]] bool hasShare(const api::Node& node, const std::string& resource) const {
    const std::string holder = holderOf(node);
    const Value spec = specOf(holder);
    if (!spec) return false;
    const Value label = context_.stored.at(holder)["metadata"]["labels"][kShareLabel + resource];
    return spec["total"][resource] || (label && label.text() == spec["limits"][resource].scalar());
  }

  /// Removing a total takes away the shares of it, and no limit of a node's own.
  [[nodiscard]] SizeEdits editsThatApplyTo(const api::Node& node) const {
    SizeEdits edits = editsFor(takesEviction(node));
    std::erase_if(
        edits, [&](const SizeEdit& one) { return one.section == "total" && !one.value && !hasShare(node, one.field); });
    return edits;
  }

  /// A node that gets a profile of its own takes its share along, as a limit.
  void noteSharesKept() {
    for (const auto& node : targets_) {
      for (const std::string resource : {"cpu", "memory"}) {
        const bool isGiven = std::ranges::count(editsFor(true), resource, &SizeEdit::field) > 0;
        if (isGiven || !hasShare(*node, resource)) continue;
        shares_.emplace(resource, Value(sizeOf(*node))["limits"][resource].scalar());
      }
    }
  }

  /// The request's edits as they come out for each node, with its share in place of a total.
  Result<std::map<std::string, SizeEdits>> editsByNode() {
    Json budget{{"nodeSelector", request_.nodeNames.empty() ? groupSelector() : selectorOf(targets_)},
                {"priority", INT32_MAX}};
    for (const auto& [section, field, value] : request_.edits) {
      if (section == "total" && value) budget["total"][field] = value.json();
    }
    std::map<std::string, SizeEdits> byNode;
    for (const auto& node : targets_) byNode[node->name] = editsThatApplyTo(*node);
    const plan::Decision now = decision_;
    if (budget.contains("total")) decision_ = context_.decide({TRY(profileFrom(request_.groupName, budget, {}))});
    for (const auto& node : targets_) {
      const api::Assignment assignment = assignmentOf(*node);
      if (budget.contains("total") && assignment.refusal) {
        return fail(ErrorKind::Invalid, "{}", assignment.refusal->message);
      }
      for (SizeEdit& one : byNode[node->name]) {
        if (one.section != "total") continue;
        one = {"limits", one.field, one.value ? shareOf(assignment.size.limits, one.field) : Value()};
        if (one.value) shares_.emplace(one.field, one.value.scalar());
      }
    }
    decision_ = now;
    return byNode;
  }

  /// What somebody has given a stored profile beside its size stays.
  void put(const std::string& name, const Json& size, const Json& selector, std::int64_t priority) {
    Json spec = size;
    spec["nodeSelector"] = selector;
    spec["priority"] = priority;
    const Value stored = specOf(name);
    for (const char* field : {"nodeSelector", "priority", "suspend", "shrinkPolicy", "deletionPolicy", "kubeConfig"}) {
      const bool isDefault =
          stored[field].json() == false || stored[field].text() == "Safe" || stored[field].text() == "Restore";
      if (stored[field] && !isDefault) spec[field] = stored[field].json();
    }
    edited_[name] = std::move(spec);
  }

  /// The second release wrote totals with no scope, and took the share of a node that left out of them.
  void makeTotalsCeilings() {
    for (const auto& target : targets_) {
      const std::string name = holderOf(*target);
      const Value spec = specOf(name);
      if (!isOurs(name) || !spec["total"] || spec["total"]["scope"]) continue;
      Json ceiling = spec.json();
      ceiling["total"]["scope"] = "Selected";
      const api::Selector selector = api::decodeProfile(context_.stored.at(name)).spec.nodeSelector;
      for (const std::string& resource : totalledIn(spec)) {
        const Result<api::Quantity> own = api::Quantity::parse(spec["total"][resource].scalar());
        if (!own) continue;
        api::Quantity sum = *own;
        for (const auto& node : context_.nodes) {
          if (holderOf(*node) == name || !selector.matches(node->state.labels)) continue;
          sum = sum + api::amountOf(api::Size{assignmentOf(*node).size.limits}.advertisedCapacity(), resource);
        }
        ceiling["total"][resource] = api::exactText(resource, sum);
      }
      edited_[name] = std::move(ceiling);
    }
  }

  /// A profile of ours whose nodes are all meant is edited, so that it goes on covering those that join later.
  void editProfilesWithin(const std::map<std::string, SizeEdits>& edits) {
    for (const auto& [name, profile] : context_.stored) {
      const plan::Snapshot<api::Node> held = nodesOf(name);
      const bool allAreMeant = std::ranges::all_of(held, [&](const auto& node) { return edits.contains(node->name); });
      if (!isOurs(name) || held.empty() || !allAreMeant || !request_.nodeNames.empty()) continue;
      if (profile["spec"]["priority"].integer() < groupPriority() || name == request_.groupName) continue;
      Json size = sizeIn(specOf(name));
      editSize(size, edits.at(held.front()->name), takesEviction(*held.front()));
      put(name, size, profile["spec"]["nodeSelector"].json(), profile["spec"]["priority"].integer());
    }
  }

  [[nodiscard]] int groupPriority() const { return request_.selector ? kPriorityOfSelector : kPriorityOfAll; }

  /// A new group starts from what all its nodes have, so that none could get anything else from it.
  void editGroup(const std::map<std::string, Json>& before) {
    Json common = before.at(targets_.front()->name);
    for (const auto& node : targets_) common = commonPartOf(common, before.at(node->name));
    const Value stored = specOf(request_.groupName);
    Json size = stored ? sizeIn(stored) : common;
    const bool withEviction = std::ranges::any_of(targets_, [this](const auto& node) { return takesEviction(*node); });
    editSize(size, editsFor(withEviction), withEviction);
    put(request_.groupName, size, groupSelector(), groupPriority());
  }

  /// A node with no limit would make a ceiling mean nothing.
  [[nodiscard]] Result<> checkStaysUnderTotals() const {
    for (const auto& [name, stored] : context_.stored) {
      if (!isOurs(name)) continue;
      const api::Selector selector = api::decodeProfile(stored).spec.nodeSelector;
      for (const std::string& resource : totalledIn(specOf(name))) {
        for (const auto& node : targets_) {
          const Value spec = specOf(holderOf(*node));
          if (!selector.matches(node->state.labels) || spec["limits"][resource] || spec["total"][resource]) continue;
          return fail(ErrorKind::Invalid,
                      "node {} would have no {} limit under the total of profile {}; remove that total first, with "
                      "--total-{} none",
                      node->name, resource, name, resource == "cpu" ? "cpus" : resource);
        }
      }
    }
    return {};
  }

  [[nodiscard]] Result<> checkNoneIsOutranked() const {
    for (const auto& node : targets_) {
      if (isOurs(holderOf(*node))) continue;
      return fail(ErrorKind::Invalid,
                  "node {} stays with profile {}, which is suspended or has a priority above {}; edit or delete that",
                  node->name, holderOf(*node), kPriorityOfNode);
    }
    return {};
  }

  const SetRequest& request_;
  const SetContext& context_;
  plan::Snapshot<api::Node> targets_;
  plan::Decision decision_;
  std::map<std::string, Json> wanted_;                    ///< Each node's own size, as it is to be.
  std::map<std::string, Json> edited_;                    ///< Specs, by profile.
  std::set<std::pair<std::string, std::string>> shares_;  ///< The resources and amounts of those that are shares.
};

}  // namespace

Result<std::vector<ProfileFile>> profilesFor(const SetRequest& request, const SetContext& context) {
  return ProfileEditor(request, context).run();
}

}  // namespace nodefit::commands
