# A script that writes the programs in AGENTS to OUTPUT, as the definition of runtime::agentPrograms.
set(largest 2097152)
set(entries "")
foreach(agent IN LISTS AGENTS)
  file(SIZE "${agent}" size)
  if(size GREATER_EQUAL largest)
    message(FATAL_ERROR "${agent} has ${size} bytes. It is sent into every node, and must stay under 2 MiB.")
  endif()
  string(REGEX MATCH "[^-]+$" architecture "${agent}")
  file(SHA256 "${agent}" digest)
  string(SUBSTRING "${digest}" 0 12 digest)
  file(READ "${agent}" bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND entries "{\"${architecture}\", \"${digest}\", {\"${bytes}\", ${size}}},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"agent_programs.h\"
std::span<const nodefit::runtime::AgentProgram> nodefit::runtime::agentPrograms() {
  static constexpr AgentProgram kPrograms[]{${entries}};
  return kPrograms;
}
")
