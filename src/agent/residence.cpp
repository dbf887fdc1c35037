#include "residence.h"

#include <algorithm>

#include "paths.h"

namespace nodefit::agent {
namespace {

bool isSized(const Root& files) {
  return !files.read(api::kRecordPath).empty() || !files.read(path::kSettings).empty();
}

bool isTemporary(std::string_view agent) { return agent.contains(api::kTemporaryInfix); }

Words answeringAgents(const Root& files) {
  Words agents = files.list(directoryOf(api::kAgentPathPrefix));
  std::erase_if(agents, [](const std::string& entry) { return !entry.starts_with(api::kAgentPathPrefix); });
  return agents;
}

}  // namespace

Result<> arrive(Root& files, const std::string& ownPath) {
  if (!isTemporary(ownPath)) return {};
  if (!isSized(files)) return files.remove(ownPath);
  const std::string home = ownPath.substr(0, ownPath.find(api::kTemporaryInfix));
  TRY(files.rename(ownPath, home));
  for (const std::string& agent : answeringAgents(files)) {
    if (agent != home && !isTemporary(agent)) TRY(files.remove(agent));
  }
  return {};
}

Result<> leaveUnlessSized(const System& node) {
  const bool stays = isSized(node.files);
  const Words agents = answeringAgents(node.files);
  // Nobody sends a temporary agent while there is an installed one, so those that it finds when it leaves were never
  // run.
  const bool installedOneLeaves = !stays && !std::ranges::all_of(agents, isTemporary);
  for (const std::string& agent : agents) {
    // A temporary agent is about to be run, unless its sender has given up and blanked it, or was killed first.
    const bool isOld = node.files.modified(agent) < node.kernel.now() - std::chrono::minutes(5);
    const bool isAbandoned = isOld || !node.files.isExecutable(agent);
    if (installedOneLeaves || (isTemporary(agent) && isAbandoned)) TRY(node.files.remove(agent));
  }
  return {};
}

}  // namespace nodefit::agent
