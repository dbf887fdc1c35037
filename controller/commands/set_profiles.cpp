#include "commands/set_profiles.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace nodefit::commands {
namespace {

constexpr const char* kHostnameLabel = "kubernetes.io/hostname";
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

/// The size in a spec, without the defaults that the API server fills in.
Json sizeIn(const Value& spec) {
  Json size = Json::object();
  for (const SizeFlag& flag : sizeFlags()) {
    for (const auto& [field, value] : spec[flag.section].members()) {
      const bool isDefault = value.text() == "WhenSupported" || value.text() == "Refuse";
      if (value && !isDefault) size[flag.section][field] = value.json();
    }
  }
  for (const char* whole : {"labels", "taints", "allocatable"}) {
    if (spec[whole]) size[whole] = spec[whole].json();
  }
  if (spec["podView"].text() == "Node") size["podView"] = "Node";
  if (spec["cpuPinning"] && !size.contains("cpuPinning")) size["cpuPinning"] = {{"whenExhausted", "Refuse"}};
  return size;
}

Json sizeOfOrphan(api::Assignment assignment) {
  api::Limits& limits = assignment.size.limits;
  const std::optional<api::CpuSet> cpus = std::exchange(limits.cpus, std::nullopt);
  Json size = sizeIn(Value(api::encodeAssignment(assignment))["size"]);
  if (limits.pids) size["limits"]["pids"] = limits.pids->value;
  // A node keeps the slice that it has, out of any pool that holds it.
  const bool isSlice = !assignment.engineId.empty();
  if (cpus) size["cpuPinning"] = isSlice ? Json{{"cpusPerNode", cpus->size()}} : Json{{"cpus", cpus->text()}};
  return size;
}

Value shareOf(const api::Limits& limits, std::string_view resource) {
  if (resource == api::kCpu) return Value(Json(limits.cpu.value_or(api::MilliCpu{}).text()));
  return Value(Json(limits.memory.value_or(api::Bytes{}).text()));
}

/// Those of cpu and memory that a spec has a total for.
std::vector<std::string> totalledIn(const Value& spec) {
  std::vector<std::string> resources{"cpu", "memory"};
  std::erase_if(resources, [&spec](const std::string& resource) { return !spec["total"][resource]; });
  return resources;
}

class ProfileEditor {
 public:
  ProfileEditor(const SetRequest& request, const SetContext& context) : request_(request), context_(context) {}

  Result<std::vector<ProfileFile>> run() {
    TRY(findTargets());
    TRY(decideAnew());
    for (const auto& node : context_.nodes) wanted_[node->name] = sizeOf(*node);
    const std::map<std::string, Json> before = wanted_;
    const std::map<std::string, SizeEdits> edits = TRY(editsByNode());
    for (const auto& node : targets_) edit(wanted_[node->name], edits.at(node->name), takesEviction(*node));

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
    for (const auto& [name, spec] : edited_) all.push_back(TRY(profileFrom(name, spec, {{kMadeBy, "set"}})));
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

  /// The request's edits as they come out for each node, with its share in place of a total.
  Result<std::map<std::string, SizeEdits>> editsByNode() {
    Json budget{{"nodeSelector", request_.nodeNames.empty() ? groupSelector() : selectorOf(targets_)},
                {"priority", INT32_MAX}};
    for (const auto& [section, field, value] : request_.edits) {
      if (section == "total" && value) budget["total"][field] = value.json();
    }
    std::map<std::string, Value> totals;
    for (const auto& node : targets_) totals[node->name] = specOf(holderOf(*node))["total"];
    const plan::Decision now = decision_;
    if (budget.contains("total")) decision_ = context_.decide({TRY(profileFrom(request_.groupName, budget, {}))});
    std::map<std::string, SizeEdits> byNode;
    for (const auto& node : targets_) {
      const api::Assignment assignment = assignmentOf(*node);
      if (budget.contains("total") && assignment.refusal) {
        return fail(ErrorKind::Invalid, "{}", assignment.refusal->message);
      }
      SizeEdits& edits = byNode[node->name] = editsFor(takesEviction(*node));
      // Removing a total takes away the shares of it, and no limit of a node's own.
      const Value total = totals.at(node->name);
      std::erase_if(edits,
                    [&](const SizeEdit& one) { return one.section == "total" && !one.value && !total[one.field]; });
      for (SizeEdit& one : edits) {
        if (one.section == "total") {
          one = {"limits", one.field, one.value ? shareOf(assignment.size.limits, one.field) : Value()};
        }
      }
    }
    decision_ = now;
    return byNode;
  }

  static void edit(Json& size, SizeEdits edits, bool withEviction) {
    // Nothing but its own flag changes a total. A limit beside it goes to each node, under that ceiling.
    const auto removesTotal = [&edits](const std::string& field) {
      return std::ranges::any_of(edits,
                                 [&](const SizeEdit& one) { return one.section == "total" && one.field == field; });
    };
    std::set<std::string> kept;
    for (const std::string& resource : totalledIn(Value(size))) {
      if (!removesTotal(resource)) kept.insert(resource);
    }
    std::erase_if(edits, [&kept](const SizeEdit& one) { return one.section == "limits" && kept.contains(one.field); });
    const auto givesMemory = [](const SizeEdit& one) {
      return (one.section == "limits" || one.section == "total") && one.field == api::kMemory && one.value;
    };
    const bool namesEviction = std::ranges::count(edits, "evictionMemory", &SizeEdit::field) > 0;
    const bool lacksEviction = !namesEviction && !Value(size)["kubelet"]["evictionMemory"];
    if (withEviction && lacksEviction && std::ranges::any_of(edits, givesMemory)) {
      size["kubelet"]["evictionMemory"] = "100Mi";
    }
    applyEdits(size, edits);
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
      edit(size, edits.at(held.front()->name), takesEviction(*held.front()));
      put(name, size, profile["spec"]["nodeSelector"].json(), profile["spec"]["priority"].integer());
    }
  }

  [[nodiscard]] int groupPriority() const { return request_.selector ? kPriorityOfSelector : kPriorityOfAll; }

  /// A new group starts from the size that most of its nodes have, and of two such from the plainer.
  void editGroup(const std::map<std::string, Json>& before) {
    const auto commonness = [&](const auto& node) {
      const Json& size = before.at(node->name);
      const auto count =
          std::ranges::count_if(targets_, [&](const auto& other) { return before.at(other->name) == size; });
      return std::pair(count, -std::ssize(size.dump()));
    };
    const Value stored = specOf(request_.groupName);
    Json size = stored ? sizeIn(stored) : before.at(std::ranges::max(targets_, {}, commonness)->name);
    const bool withEviction = std::ranges::any_of(targets_, [this](const auto& node) { return takesEviction(*node); });
    edit(size, editsFor(withEviction), withEviction);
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
  std::map<std::string, Json> wanted_;  ///< Each node's own size, as it is to be.
  std::map<std::string, Json> edited_;  ///< Specs, by profile.
};

}  // namespace

Result<std::vector<ProfileFile>> profilesFor(const SetRequest& request, const SetContext& context) {
  return ProfileEditor(request, context).run();
}

}  // namespace nodefit::commands
