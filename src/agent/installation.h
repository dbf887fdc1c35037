#pragma once

#include "launcher.h"

/// The files that keep a node at its size. A change of them can stop at any step and leave a working node: nothing
/// names the installed agent before it is there, or after it has gone.
namespace nodefit::agent {

/// A copy of the running agent, or the absence of one.
OwnFile agentAt(const Root& files, const std::string& file, bool wanted);
/// Gives whether anything changed.
Result<bool> putFile(Root& files, const OwnFile& file);

/// Brings the agent, the settings and the hooks to these settings. Empty ones leave the agent for `uninstall`.
/// After an interruption it is not known whether the launcher has heard of its hooks.
Result<> install(const System& node, Launcher& launcher, const api::KubeletSettings& settings, bool wasInterrupted);
/// Whether `install` would write anything but the settings.
bool isOutdated(const Root& files, Launcher& launcher, const api::KubeletSettings& settings);

/// The last step of a restore.
Result<> uninstall(const System& node, Launcher& launcher);
/// For a hook that starts in a node which was restored before this start.
Result<> removeAfterRestore(const System& node, Launcher& launcher);

}  // namespace nodefit::agent
