#pragma once

#include "nodefit/plan/edit/edit.h"

namespace nodefit::plan {

/// The priorities of the profiles that commands make.
inline constexpr int kPriorityOfNode = 3000;
inline constexpr int kPriorityOfNamedNodes = 2900;  ///< For a total that some named nodes share.
inline constexpr int kPriorityOfPool = 2500;
inline constexpr int kPriorityOfSelector = 2000;
inline constexpr int kPriorityOfAll = 1000;
inline constexpr int kPriorityOfMirror = 500;

/// What one flag asks of one field. The parts of cpuPinning count as fields here.
struct FieldEdit {
  enum class Action : std::uint8_t {
    Give,
    None,     ///< The nodes are to have no such field. It may be a whole section, and likewise for Inherit.
    Inherit,  ///< The profile is no longer to speak of it.
  };

  std::string field;
  Action action = Action::Give;
  api::FieldValue value;

  static FieldEdit give(std::string field, api::FieldValue value) {
    return {std::move(field), Action::Give, std::move(value)};
  }
  static FieldEdit none(std::string field) { return {std::move(field), Action::None}; }
};

using FieldEdits = std::vector<FieldEdit>;

struct SetRequest {
  /// The nodes that are meant: those that are named, or else those of the selector.
  std::set<std::string> nodeNames;
  api::Selector selector;
  std::string groupName = "set-all";  ///< Of the selector's profile.
  int priority = kPriorityOfSelector;
  FieldEdits edits;
};

Result<Edit> set(const SetRequest& request, const ClusterState& state);

/// Such as "limits.cpu 2, limits.memory none".
std::string editsText(const FieldEdits& edits);

api::Selector selectorOf(const Snapshot<api::Node>& nodes);
/// Of the profile for a total that these nodes share.
std::string profileNameFor(const Snapshot<api::Node>& nodes);

}  // namespace nodefit::plan
