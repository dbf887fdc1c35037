# Builds the agent as a static Linux program for each architecture, and offers it to nodefit_runtime as bytes. It is
# compiled apart from all else, because the compiler of nodefit itself may be for another system.
set(NODEFIT_AGENT_ARCHITECTURES "amd64;arm64" CACHE STRING "The nodes' architectures that nodefit carries an agent for")
find_program(NODEFIT_ZIG zig DOC "Compiles the agent for an architecture that no g++ here is for")
set(agent_home "${PROJECT_BINARY_DIR}/agent")

# The libraries' headers alone, since their neighbours in /usr/include are for this machine's C library.
function(nodefit_lend_headers target directory header)
  get_target_property(hints ${target} INTERFACE_INCLUDE_DIRECTORIES)
  find_path(found "${directory}/${header}" HINTS ${hints} NO_CACHE REQUIRED)
  file(MAKE_DIRECTORY "${agent_home}/include")
  file(CREATE_LINK "${found}/${directory}" "${agent_home}/include/${directory}" SYMBOLIC)
endfunction()

# Sets `compiler` to the first command that can link a static program for this processor, if there is one.
function(nodefit_find_agent_compiler processor)
  # zig turns the old std::unexpected() back on, which hides the class of that name.
  set(with_zig "${NODEFIT_ZIG}" c++ -target ${processor}-linux-musl -U_LIBCPP_ENABLE_CXX17_REMOVED_UNEXPECTED_FUNCTIONS
               -DFMT_CONSTEVAL=)
  set(with_gcc ${processor}-linux-gnu-g++ -Wno-psabi)
  set(ways with_gcc with_zig)
  if(NODEFIT_BUNDLE)
    list(REVERSE ways)
  endif()
  if(CMAKE_SYSTEM_NAME STREQUAL Linux AND CMAKE_SYSTEM_PROCESSOR STREQUAL processor)
    set(with_own "${CMAKE_CXX_COMPILER}")
    list(APPEND ways with_own)
  endif()
  file(WRITE "${agent_home}/trial.cpp" "int main() { delete new int; }\n")
  foreach(way IN LISTS ways)
    execute_process(COMMAND ${${way}} -static trial.cpp -o trial WORKING_DIRECTORY "${agent_home}"
                    RESULT_VARIABLE failure OUTPUT_QUIET ERROR_QUIET)
    if(NOT failure)
      set(compiler "${${way}}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
  set(compiler "" PARENT_SCOPE)
endfunction()

nodefit_lend_headers(fmt::fmt fmt core.h)
nodefit_lend_headers(nlohmann_json::nlohmann_json nlohmann json.hpp)
nodefit_lend_headers(toml::toml toml++ toml.h)
file(GLOB agent_sources CONFIGURE_DEPENDS src/agent/*.cpp src/agent/linux/*.cpp)
foreach(shared error/error document/file document/text document/value api/agent api/cgroup_text api/command_line api/images
               api/cpuset api/kubelet_settings api/quantity api/units plan/node/kubelet_start plan/node/meminfo plan/node/oom_score)
  list(APPEND agent_sources "${PROJECT_SOURCE_DIR}/src/${shared}.cpp")
endforeach()
list(TRANSFORM agent_sources REPLACE "(.+)" "#include \"\\1\"\n")
list(JOIN agent_sources "" agent_unit)
file(CONFIGURE OUTPUT "${agent_home}/agent.cpp" CONTENT "${agent_unit}")

set(agents "")
set(processor_of_amd64 x86_64)
set(processor_of_arm64 aarch64)
foreach(architecture IN LISTS NODEFIT_AGENT_ARCHITECTURES)
  nodefit_find_agent_compiler(${processor_of_${architecture}})
  if(NOT compiler)
    message(STATUS "No agent for ${architecture} nodes: neither ${processor_of_${architecture}}-linux-gnu-g++ nor zig is here")
    continue()
  endif()
  set(agent "${agent_home}/nodefit-agent-${architecture}")
  add_custom_command(OUTPUT "${agent}" DEPFILE "${agent}.d" DEPENDS "${agent_home}/agent.cpp" VERBATIM
    COMMENT "Building the agent for ${architecture}"
    COMMAND ${compiler} -std=c++2b -Os -DNDEBUG -DFMT_HEADER_ONLY -fstack-protector-strong -ffunction-sections
            -fdata-sections -I "${PROJECT_SOURCE_DIR}/include" -isystem "${agent_home}/include"
            -MD -MF "${agent}.d" -MT "${agent}" -c "${agent_home}/agent.cpp" -o "${agent}.o"
    COMMAND ${compiler} -static -s -Wl,--gc-sections "${agent}.o" -o "${agent}")
  list(APPEND agents "${agent}")
endforeach()
if(NOT agents)
  message(FATAL_ERROR "No compiler here can make a static Linux program. Install zig, or the static C and C++ libraries.")
endif()

add_custom_command(OUTPUT "${agent_home}/programs.cpp" DEPENDS ${agents} cmake/EmbedAgents.cmake VERBATIM
  COMMAND "${CMAKE_COMMAND}" "-DAGENTS=${agents}" "-DOUTPUT=${agent_home}/programs.cpp"
          -P "${PROJECT_SOURCE_DIR}/cmake/EmbedAgents.cmake")
add_library(nodefit_agent_programs STATIC "${agent_home}/programs.cpp")
target_include_directories(nodefit_agent_programs PRIVATE src/runtime)
target_link_libraries(nodefit_runtime PRIVATE nodefit_agent_programs)
