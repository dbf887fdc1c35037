#pragma once

#include <functional>

#include "nodefit/agent/kernel.h"

/// What /proc tells of a node's processes and sockets.
namespace nodefit::agent {

std::vector<Pid> allProcesses(const Root& files);
/// Empty for a process that has ended.
Words commandOf(const Root& files, Pid process);
/// The kernel's name for a process, which it cuts to 15 characters.
std::string shortNameOf(const Root& files, Pid process);
/// The process that a file names, if it is alive.
std::optional<Pid> processIn(const System& node, std::string_view pidFile);
bool listensOn(const Root& files, int port);

/// Looks every 20 ms. False if the time runs out first.
bool waitUntil(Kernel& kernel, Duration patience, const std::function<bool()>& condition);

}  // namespace nodefit::agent
