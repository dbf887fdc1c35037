#pragma once

#include "nodefit/agent/kernel.h"

/// The agent that answers requests is sent into a node as a temporary agent. It stays only in a node that is sized,
/// which spares the sending next time.
namespace nodefit::agent {

/// A temporary agent moves in, in the place of any other release's agent, or removes its own file at once.
Result<> arrive(Root& files, const std::string& ownPath);
Result<> leaveUnlessSized(const System& node);

}  // namespace nodefit::agent
