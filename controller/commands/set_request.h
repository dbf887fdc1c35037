#pragma once

#include "commands/size_flags.h"

namespace nodefit::commands {

/// What `nodefit set` was asked, as the command line has read it.
struct SetRequest {
  /// The nodes that are meant: those that are named, or else those of the selector, or else all.
  std::vector<std::string> nodeNames;
  std::string groupName = "set-all";
  Value selector;
  std::string like;      ///< The file of a Node to copy.
  std::string likeNode;  ///< Its name, where the file has several.
  SizeEdits edits;
};

/// Both also name the profile that stands for those nodes.
Result<> selectRole(SetRequest& request, std::string_view role);
Result<> selectByLabels(SetRequest& request, const std::string& selector);

}  // namespace nodefit::commands
