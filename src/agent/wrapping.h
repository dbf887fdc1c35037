#pragma once

#include "nodefit/agent/kernel.h"

/// The agent stands in front of a program by a mount over its file. So the file is untouched, and a restart of the
/// node undoes it. The program's whole directory stays in reach elsewhere, because runc runs itself again through an
/// overlay of the directory that it was started from.
namespace nodefit::agent {

Result<> wrap(const System& node, const std::string& program);
Result<> unwrap(const System& node, const std::string& program);
/// By the agent that is installed now.
bool isWrapped(const Root& files, const std::string& program);

/// The program itself, whether or not it is unwrapped in the meantime.
Program realProgram(const std::string& program, const Words& arguments);

}  // namespace nodefit::agent
