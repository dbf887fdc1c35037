#pragma once

#include <span>
#include <string_view>

namespace nodefit::runtime {

struct AgentProgram {
  std::string_view architecture;
  std::string_view digest;
  std::string_view bytes;
};

/// The agents that this build carries. cmake/EmbedAgents.cmake writes the definition.
std::span<const AgentProgram> agentPrograms();

}  // namespace nodefit::runtime
