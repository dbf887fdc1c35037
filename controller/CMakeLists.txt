# Makes these directories one library.
function(nodefit_controller_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "" "DIRECTORIES;ON")
  list(TRANSFORM library_DIRECTORIES APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${library_DIRECTORIES})
  add_library(nodefit_${name} STATIC ${sources})
  target_include_directories(nodefit_${name} PUBLIC .)
  list(TRANSFORM library_ON PREPEND nodefit_)
  target_link_libraries(nodefit_${name} PUBLIC ${library_ON})
endfunction()

# These two see only src/plan and their own interfaces, so the simulator can run them as they are.
nodefit_controller_library(reconcile DIRECTORIES reconcile ON plan)
nodefit_controller_library(change DIRECTORIES change ON reconcile)

nodefit_controller_library(operator DIRECTORIES operator ON capacity provision reconcile)
nodefit_embed(nodefit_operator kProfileCrd crds/noderesourceprofiles.yaml)
nodefit_embed(nodefit_operator kBindingCrd crds/noderesourcebindings.yaml)
nodefit_embed(nodefit_operator kPoolCrd crds/machinesets.yaml)
nodefit_embed(nodefit_operator kMachineCrd crds/machines.yaml)

nodefit_controller_library(input DIRECTORIES input ON plan)
nodefit_controller_library(commands DIRECTORIES commands inspect output session ON change input operator)
nodefit_embed(nodefit_commands kRbacYaml manifests/rbac.yaml)

file(GLOB parser CONFIGURE_DEPENDS cli/*.cpp)
add_executable(nodefit main.cpp ${parser})
target_link_libraries(nodefit PRIVATE nodefit_commands CLI11::CLI11)
set_target_properties(nodefit PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
foreach(target nodefit nodefit_commands)
  target_compile_definitions(${target} PRIVATE NODEFIT_VERSION="${PROJECT_VERSION}")
endforeach()
