#pragma once

#include <string>

#include "operator/manager.h"

/// A command that a message advises must work as it is printed, and so reach the same cluster and engines.
namespace nodefit::commands {

std::string shellWord(const std::string& word);

/// "nodefit WORDS", with the flags of this target.
std::string commandFor(const std::string& words, const controller::Target& target);

/// Sets the target whose flags `withTargetFlags` adds. Call before any thread starts.
void adviseFor(const controller::Target& target);
/// Adds them to each command of nodefit's or kubectl's that stands between backquotes.
std::string withTargetFlags(std::string_view message);

}  // namespace nodefit::commands
