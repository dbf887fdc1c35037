#include "nodefit/plan/edit/set.h"

#include <algorithm>

#include "draft.h"

namespace nodefit::plan {
namespace {

using Nodes = Snapshot<api::Node>;
using Action = FieldEdit::Action;

bool isOfTotal(const FieldEdit& edit) { return api::path::covers("total", edit.field); }

Result<Nodes> nodesMeantBy(const SetRequest& request, const Nodes& all) {
  Nodes meant = all;
  std::erase_if(meant, [&request](const auto& node) {
    return request.nodeNames.empty() ? !request.selector.matches(node->state.labels)
                                     : !request.nodeNames.contains(node->name);
  });
  for (const std::string& name : request.nodeNames) {
    if (std::ranges::count(meant, name, [](const auto& node) { return node->name; }) > 0) continue;
    return fail(ErrorKind::NotFound, "there is no Node {}; see `kubectl get nodes`", quote(name));
  }
  if (!meant.empty() || request.selector.requirements.empty()) return meant;
  if (all.size() == 1 && all.front()->isControlPlane()) {
    return fail(ErrorKind::Invalid,
                "no Node matches: the only node is a control plane; leave out --role and -l to size it");
  }
  return fail(ErrorKind::Invalid, "no Node matches; {}", labelsText(request.selector, all));
}

OwnProfile profileOfNode(const std::shared_ptr<const api::Node>& node) {
  return {"set-node-" + node->name, selectorOf({node}), kPriorityOfNode};
}

void editPinning(api::CpuPinning& pinning, std::string_view part, const FieldEdit& edit) {
  const bool gives = edit.action == Action::Give;
  const api::CpuPinning given = gives ? std::get<api::CpuPinning>(edit.value) : api::CpuPinning{};
  if (part == "cpus") pinning.pool = given.pool;
  if (part == "cpusPerNode") pinning.cpusPerNode = given.cpusPerNode;
  if (part == "whenExhausted") pinning.share = given.share;
}

class SetEditor {
 public:
  SetEditor(const SetRequest& request, const ClusterState& state, Nodes meant)
      : request_(request), state_(state), meant_(std::move(meant)), draft_(state) {}

  Result<Edit> run() && {
    TRY(checkNotSuspended());
    const FieldEdits edits = withWholePinning();
    for (const FieldEdit& edit : edits) {
      for (const auto& [own, nodes] : targetsOf(edit)) {
        edit_.subjects.insert(own.name);
        writeInto(own, nodes, edit);
      }
    }
    for (const auto& node : meant_) TRY(makeItWin(node, edits));
    TRY(dropLeftovers(edits));
    edit_.changes = TRY(draft_.changes());
    edit_.command = commandOn("set", edit_.subjects);
    std::erase_if(edit_.subjects,
                  [this](const auto& name) { return std::ranges::count(edit_.changes, name, &Change::name) == 0; });
    for (const auto& [profile, fields] : takenOut_) {
      edit_.notes.push_back(fmt::format("Taking {} out of profile {}.", join(fields, ", "), profile));
    }
    return std::move(edit_);
  }

 private:
  /// The profiles that an edit goes into, each with the nodes that it stands for.
  [[nodiscard]] std::vector<std::pair<OwnProfile, Nodes>> targetsOf(const FieldEdit& edit) const {
    if (request_.nodeNames.empty()) {
      const bool isForAll = request_.selector.requirements.empty();
      return {{{request_.groupName, request_.selector, isForAll ? kPriorityOfAll : request_.priority}, meant_}};
    }
    if (isOfTotal(edit)) return {{{profileNameFor(meant_), selectorOf(meant_), kPriorityOfNamedNodes}, meant_}};
    std::vector<std::pair<OwnProfile, Nodes>> targets;
    for (const auto& node : meant_) targets.emplace_back(profileOfNode(node), Nodes{node});
    return targets;
  }

  /// A suspended node of a group gets the change once it is resumed. A command that could change no node is refused.
  Result<> checkNotSuspended() {
    const auto resume = [](const std::string& profile) {
      return fmt::format(
          R"(resume that with `kubectl patch nrp {} --type merge -p '{{"spec": {{"suspend": false}}}}'`)", profile);
    };
    const api::Profile* group = request_.nodeNames.empty() ? state_.profile(request_.groupName) : nullptr;
    if (group != nullptr && group->spec.suspend) {
      return fail(ErrorKind::Invalid, "profile {} is suspended; {}", group->meta.name, resume(group->meta.name));
    }
    for (const auto& node : meant_) {
      std::set<std::string> names = state_.assignmentOf(*node).profiles();
      names.insert(profileOfNode(node).name);
      const auto isSuspended = [this](const std::string& name) {
        return state_.profile(name) != nullptr && state_.profile(name)->spec.suspend;
      };
      const auto suspended = std::ranges::find_if(names, isSuspended);
      if (suspended == names.end()) continue;
      edit_.warnings.push_back(fmt::format("node {} is left as it is while profile {} is suspended; {}", node->name,
                                           *suspended, resume(*suspended)));
    }
    const bool isRefused = !request_.nodeNames.empty() || edit_.warnings.size() == meant_.size();
    if (edit_.warnings.empty() || !isRefused) return {};
    return fail(ErrorKind::Invalid, "{}", edit_.warnings.front());
  }

  /// cpuPinning is one field. The parts that are not given keep their value, where the nodes agree on it.
  [[nodiscard]] FieldEdits withWholePinning() const {
    std::vector<api::CpuPinning> present;
    for (const auto& node : meant_) {
      present.push_back(api::settingsOf(draft_.mergedOn(*node).fields).pinning.value_or(api::CpuPinning{}));
    }
    const bool nodesAgree = !present.empty() && std::ranges::count(present, present.front()) == std::ssize(present);
    const api::Profile* group = request_.nodeNames.empty() ? state_.profile(request_.groupName) : nullptr;
    api::CpuPinning pinning = nodesAgree ? present.front() : api::CpuPinning{};
    if (!nodesAgree && group != nullptr) pinning = api::settingsOf(group->spec.fields).pinning.value_or(pinning);

    FieldEdits edits;
    std::optional<Action> action;
    for (const FieldEdit& edit : request_.edits) {
      if (!api::path::covers(api::path::kPinning, edit.field)) {
        edits.push_back(edit);
        continue;
      }
      editPinning(pinning, cut(edit.field, '.').second, edit);
      if (action != Action::Give) action = edit.action;
    }
    if (action == Action::None && (pinning.pool || pinning.cpusPerNode)) action = Action::Give;
    if (action) edits.push_back({api::path::kPinning, *action, pinning});
    return edits;
  }

  /// Also takes the field out of our own profiles that outrank this one and select no node but these.
  void writeInto(const OwnProfile& own, const Nodes& nodes, const FieldEdit& edit) {
    draft_.write(own, edit);
    if (edit.action == Action::Inherit) return;
    const api::Profile& target = draft_.open(own);
    for (const api::Profile* other : draft_.profiles()) {
      const bool isNarrower = outranks(*other, target) && selectsOnly(*other, own, nodes);
      if (isNarrower && makerOf(*other) == "set") takeOut(other->meta.name, edit.field);
    }
    if (request_.nodeNames.empty() || !isOfTotal(edit) || edit.action != Action::Give) return;
    for (const auto& node : nodes) takeOut(profileOfNode(node).name, api::path::limit(cut(edit.field, '.').second));
  }

  void takeOut(const std::string& profile, const std::string& field) {
    if (draft_.takeOut(profile, field)) takenOut_[profile].push_back(field);
  }

  [[nodiscard]] bool selectsOnly(const api::Profile& profile, const OwnProfile& own, const Nodes& nodes) const {
    Nodes selected = state_.nodes();
    std::erase_if(selected, [&](const auto& node) { return !profile.spec.nodeSelector.matches(node->state.labels); });
    if (selected.empty()) return own.selector.requirements.empty();
    return std::ranges::all_of(selected, [&nodes](const auto& node) { return std::ranges::count(nodes, node) > 0; });
  }

  /// The field that keeps a node from having what an edit asks, if one does. `edits` may give parts of a section.
  static std::optional<std::string> obstacleTo(const FieldEdit& edit, const FieldEdits& edits, const Merged& merged) {
    const auto isLastWord = [&](const std::string& field) {
      const auto covers = [&field](const FieldEdit& one) { return api::path::covers(one.field, field); };
      return &*std::ranges::find_if(edits.rbegin(), edits.rend(), covers) == &edit;
    };
    if (edit.action == Action::Inherit || isOfTotal(edit)) return std::nullopt;
    if (edit.action == Action::Give) {
      const auto found = merged.fields.find(edit.field);
      const bool isMet =
          found == merged.fields.end() ? api::isDefault(edit.field, edit.value) : found->second == edit.value;
      return isMet || !isLastWord(edit.field) ? std::nullopt : std::optional(edit.field);
    }
    for (const auto& [field, value] : merged.fields) {
      if (api::path::covers(edit.field, field) && isLastWord(field)) return field;
    }
    return std::nullopt;
  }

  /// Where a node would still take a field from elsewhere, its own profile gets the value.
  Result<> makeItWin(const std::shared_ptr<const api::Node>& node, const FieldEdits& edits) {
    for (const FieldEdit& edit : edits) {
      if (node->isExpected || !obstacleTo(edit, edits, draft_.mergedOn(*node))) continue;
      draft_.write(profileOfNode(node), edit);
      edit_.subjects.insert(profileOfNode(node).name);
      edit_.notes.push_back(fmt::format("Writing {} into profile {} too, since a profile above gives node {} another.",
                                        edit.field, profileOfNode(node).name, node->name));
    }
    const Merged merged = draft_.mergedOn(*node);
    for (const FieldEdit& edit : edits) {
      if (const std::optional<std::string> field = obstacleTo(edit, edits, merged)) {
        return refuse(*node, *field, merged);
      }
      const auto [section, resource] = cut(edit.field, '.');
      if (section != "total" && section != "limits") continue;
      const std::string limit = api::path::limit(resource);
      const bool isSized = merged.fields.contains(limit) || merged.hasShareOf(resource);
      // A node with no limit would make a ceiling mean nothing.
      if (isOfTotal(edit) && edit.action == Action::Give && !isSized) return refuse(*node, limit, merged);
      if (edit.action == Action::None && merged.hasShareOf(resource)) {
        edit_.notes.push_back(fmt::format("Node {} gets a share of the total.{} of profile {}.", node->name, resource,
                                          merged.sourceOf(limit)));
      }
    }
    return {};
  }

  static Result<> refuse(const api::Node& node, const std::string& field, const Merged& merged) {
    std::string winner = merged.sourceOf(field);
    if (winner.empty() && !merged.read.empty()) winner = merged.read.back()->meta.name;
    return fail(ErrorKind::Invalid,
                "node {} takes {} from profile {}, which outranks those of set; edit that, or remove it with `nodefit "
                "delete {}`",
                node.name, field, winner, winner);
  }

  /// The fields that a node has, and that have lost their meaning by these edits.
  [[nodiscard]] std::set<std::string> leftoversOn(const api::Node& node, const FieldEdits& edits) const {
    const api::Fields fields = draft_.mergedOn(node).fields;
    const auto isEdited = [&edits](const std::string& field) {
      return std::ranges::count(edits, field, &FieldEdit::field) > 0;
    };
    std::set<std::string> leftovers;
    for (const api::FieldConflict& conflict : api::conflictsIn(fields)) {
      if (conflict.isIncidental) leftovers.insert(conflict.field);
    }
    // An allocatable was worked out for the capacity beside it.
    for (const std::string_view resource : {api::kCpu, api::kMemory}) {
      const std::string allocatable = api::path::of("allocatable", resource);
      if (fields.contains(allocatable) && isEdited(api::path::of("capacity", resource))) leftovers.insert(allocatable);
    }
    std::erase_if(leftovers, isEdited);
    return leftovers;
  }

  Result<> dropLeftovers(const FieldEdits& edits) {
    std::map<std::string, Nodes> leftovers;
    for (const auto& node : meant_) {
      for (const std::string& field : leftoversOn(*node, edits)) leftovers[field].push_back(node);
    }
    for (const auto& [field, nodes] : leftovers) {
      edit_.notes.push_back(fmt::format("Removing {} too, which has lost its meaning.", field));
      const auto hasIt = [this, name = field](const auto& node) {
        return draft_.mergedOn(*node).fields.contains(name);
      };
      // It stays in the group's profile while some node has a use for it.
      const bool isOfAll = std::ranges::count_if(meant_, hasIt) == std::ssize(nodes);
      for (const auto& [own, group] : isOfAll ? targetsOf({field}) : decltype(targetsOf({}))()) {
        writeInto(own, group, FieldEdit::none(field));
        draft_.takeOut(own.name, field);
        if (std::ranges::any_of(group, hasIt)) draft_.write(own, FieldEdit::none(field));
      }
      for (const auto& node : nodes) TRY(makeItWin(node, {FieldEdit::none(field)}));
    }
    return {};
  }

  const SetRequest& request_;
  const ClusterState& state_;
  const Nodes meant_;
  Draft draft_;
  Edit edit_;
  std::map<std::string, std::vector<std::string>> takenOut_;  ///< By profile.
};

}  // namespace

Result<Edit> set(const SetRequest& request, const ClusterState& state) {
  return SetEditor(request, state, TRY(nodesMeantBy(request, state.nodes()))).run();
}

std::string editsText(const FieldEdits& edits) {
  std::vector<std::string> parts;
  for (const auto& [field, action, value] : edits) {
    const char* word = action == Action::None ? "none" : "inherit";
    parts.push_back(fmt::format("{} {}", field, action == Action::Give ? api::valueText(field, value) : word));
  }
  return join(parts, ", ");
}

api::Selector selectorOf(const Snapshot<api::Node>& nodes) {
  api::Selector::Requirement hostnames{std::string(api::kHostnameLabel)};
  for (const auto& node : nodes) {
    const auto label = node->state.labels.find(api::kHostnameLabel);
    hostnames.values.push_back(label == node->state.labels.end() ? node->name : label->second);
  }
  return {{hostnames}};
}

std::string profileNameFor(const Snapshot<api::Node>& nodes) {
  const std::string names = join(selectorOf(nodes).requirements.front().values, " ");
  return fmt::format("set-nodes-{}-{}", asNamePart(names.substr(0, 40)), shortHash(names));
}

}  // namespace nodefit::plan
