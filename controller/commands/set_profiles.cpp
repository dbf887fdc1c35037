#include "commands/set_profiles.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace nodefit::commands {
namespace {

constexpr const char* kMadeBy = "nodefit.dev/made-by";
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
  if (spec["podView"].text() == "Node") size["podView"] = "Node";
  if (spec["cpuPinning"] && !size.contains("cpuPinning")) size["cpuPinning"] = {{"whenExhausted", "Refuse"}};
  return size;
}

Value shareOf(const api::Limits& limits, std::string_view resource, std::int64_t times = 1) {
  if (resource == api::kCpu) {
    return Value(Json(api::MilliCpu{limits.cpu.value_or(api::MilliCpu{}).value * times}.text()));
  }
  return Value(Json(api::Bytes{limits.memory.value_or(api::Bytes{}).value * times}.text()));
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
    for (const auto& node : targets_) edit(wanted_[node->name], edits.at(node->name));

    editProfilesWithin(edits);
    if (request_.nodeNames.empty()) editGroup(before);
    TRY(keepShares());
    for (const auto& node : targets_) {
      const bool isNamed = !request_.nodeNames.empty();
      if (!isNamed && sizeOf(*node) == wanted_[node->name] && isOurs(holderOf(*node))) continue;
      put("set-node-" + node->name, wanted_[node->name], selectorOf({node}), kPriorityOfNode);
    }
    TRY(keepShares());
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
    return fail(ErrorKind::Invalid, "no Node matches; see `kubectl get nodes --show-labels`");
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
    if (found == decision_.bindings.end() || found->second.release) return {};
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
    return context_.stored.contains(profile) ? context_.stored.at(profile)["spec"] : Value();
  }

  [[nodiscard]] bool isOurs(const std::string& profile) const {
    return edited_.contains(profile) || (context_.stored.contains(profile) && isMadeBySet(context_.stored.at(profile)));
  }

  /// A node's own size: its profile's, with its share in place of a total. An orphan has only its binding's.
  [[nodiscard]] Json sizeOf(const api::Node& node) const {
    api::Assignment assignment = assignmentOf(node);
    const Value spec = specOf(assignment.profile);
    if (!spec) {
      api::Limits& limits = assignment.size.limits;
      limits.cpu = limits.usableCpu();
      limits.cpus.reset();
      Json size = sizeIn(Value(api::encodeAssignment(assignment))["size"]);
      if (limits.pids) size["limits"]["pids"] = limits.pids->value;
      return size;
    }
    Json size = sizeIn(spec);
    for (const auto& [resource, budget] : spec["total"].members()) {
      size["limits"][resource] = shareOf(assignment.size.limits, resource).json();
    }
    size.erase("total");
    return size;
  }

  /// The request's edits as they come out for each node, with its share in place of a total.
  Result<std::map<std::string, SizeEdits>> editsByNode() {
    Json budget{{"nodeSelector", request_.nodeNames.empty() ? groupSelector() : selectorOf(targets_)},
                {"priority", INT32_MAX}};
    for (const auto& [section, field, value] : request_.edits) {
      if (section == "total" && value) budget["total"][field] = value.json();
    }
    const plan::Decision now = decision_;
    if (budget.contains("total")) decision_ = context_.decide({TRY(profileFrom(request_.groupName, budget, {}))});
    std::map<std::string, SizeEdits> byNode;
    for (const auto& node : targets_) {
      const api::Assignment assignment = assignmentOf(*node);
      if (budget.contains("total") && assignment.refusal) {
        return fail(ErrorKind::Invalid, "{}", assignment.refusal->message);
      }
      for (SizeEdit& one : byNode[node->name] = request_.edits) {
        if (one.section == "total" && one.value) {
          one = {"limits", one.field, shareOf(assignment.size.limits, one.field)};
        }
      }
    }
    decision_ = now;
    return byNode;
  }

  void edit(Json& size, SizeEdits edits) const {
    const auto givesMemory = [](const SizeEdit& one) {
      return (one.section == "limits" || one.section == "total") && one.field == api::kMemory && one.value;
    };
    const bool namesEviction = std::ranges::count(edits, "evictionMemory", &SizeEdit::field) > 0;
    const bool lacksEviction = !namesEviction && !Value(size)["kubelet"]["evictionMemory"];
    if (request_.impliesEviction && lacksEviction && std::ranges::any_of(edits, givesMemory)) {
      size["kubelet"]["evictionMemory"] = "100Mi";
    }
    applyEdits(size, edits);
  }

  void put(const std::string& name, Json size, const Json& selector, std::int64_t priority) {
    size["nodeSelector"] = selector;
    size["priority"] = priority;
    if (request_.force) size["shrinkPolicy"] = "Force";
    edited_[name] = std::move(size);
  }

  /// A profile of ours whose nodes are all meant is edited, so that it goes on covering those that join later.
  void editProfilesWithin(const std::map<std::string, SizeEdits>& edits) {
    for (const auto& [name, profile] : context_.stored) {
      const plan::Snapshot<api::Node> held = nodesOf(name);
      const bool allAreMeant = std::ranges::all_of(held, [&](const auto& node) { return edits.contains(node->name); });
      if (!isOurs(name) || held.empty() || !allAreMeant || !request_.nodeNames.empty()) continue;
      if (profile["spec"]["priority"].integer() < groupPriority() || name == request_.groupName) continue;
      Json size = sizeIn(profile["spec"]);
      edit(size, edits.at(held.front()->name));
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
    edit(size, request_.edits);
    put(request_.groupName, size, groupSelector(), groupPriority());
  }

  /// A node that leaves a total of ours takes its share along, so that the others keep theirs.
  Result<> keepShares() {
    TRY(decideAnew());
    for (const auto& node : context_.nodes) {
      const std::string name = holderOf(*node);
      const Value spec = specOf(name);
      for (const auto& [resource, budget] : isOurs(name) ? spec["total"].members() : Value().members()) {
        const Value share = Value(wanted_[node->name])["limits"][resource];
        const api::Quantity amount = api::Quantity::parse(share.scalar()).value_or(api::Quantity());
        const api::Limits limits{api::MilliCpu::of(amount), api::Bytes::of(amount)};
        const bool isKept =
            shareOf(limits, resource).json() == shareOf(assignmentOf(*node).size.limits, resource).json();
        if (isKept || !share || node != nodesOf(name).front()) continue;
        edited_.try_emplace(name, spec.json()).first->second["total"][resource] =
            shareOf(limits, resource, std::ssize(nodesOf(name))).json();
      }
    }
    return decideAnew();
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

bool isMadeBySet(const Value& profile) { return profile["metadata"]["labels"][kMadeBy].text() == "set"; }

Result<std::vector<ProfileFile>> profilesFor(const SetRequest& request, const SetContext& context) {
  return ProfileEditor(request, context).run();
}

}  // namespace nodefit::commands
