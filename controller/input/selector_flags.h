#pragma once

#include "nodefit/plan/edit/set.h"

/// The flags that choose the nodes of `set`. Both also name the profile that stands for those nodes.
namespace nodefit::commands {

void selectRole(plan::SetRequest& request, std::string_view role);
/// Reads kubectl's syntax, such as "tier=a,zone in (b,c),!gpu".
Result<> selectByLabels(plan::SetRequest& request, std::string_view text);

}  // namespace nodefit::commands
