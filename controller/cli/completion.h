#pragma once

#include <string>
#include <vector>

namespace nodefit {

struct CommandWords {
  std::string name;
  std::vector<std::string> flags;
  std::string takes;  ///< "nodes", "profiles" or "": what `nodefit names` lists for its arguments.
};

/// `shell` is bash, zsh or fish.
std::string completionScript(const std::vector<CommandWords>& commands, const std::string& shell);

}  // namespace nodefit
