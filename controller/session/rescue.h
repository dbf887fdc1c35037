#pragma once

#include "session/options.h"

/// What the commands can do for a node through the engine alone.
namespace nodefit::commands {

Result<std::unique_ptr<runtime::Inventory>> listContainers(const controller::Target& target, bool matchUnlabeled,
                                                           const std::stop_token& stop);

/// The names of the containers that hold a record of ours, or a file in its place that cannot be read.
std::vector<std::string> sizedContainers(const std::vector<runtime::Located>& containers);

/// Gives each of these containers that is on trial the limits that it had before, and says so in a line for each.
/// With no IDs, it does so for every node container.
std::vector<std::string> abandonTrials(const controller::Target& target, const std::set<std::string>& containerIds);

/// The same for the nodes that an operator which has stopped was in the middle of.
std::vector<std::string> abandonOwnTrials(const controller::Operator& stopped, const controller::Target& target);

/// If the API server does not answer and it runs in a container that we sized, says so, with the way out.
std::string rescueAdvice(const controller::Target& target, const std::stop_token& stop);

}  // namespace nodefit::commands
