# The reconcilers see only src/plan and their own interfaces, so the simulator can run them as they are.
file(GLOB reconcile_sources CONFIGURE_DEPENDS reconcile/*.cpp)
add_library(nodefit_reconcile STATIC ${reconcile_sources})
target_include_directories(nodefit_reconcile PUBLIC .)
target_link_libraries(nodefit_reconcile PUBLIC nodefit_plan)

file(GLOB operator_sources CONFIGURE_DEPENDS operator/*.cpp)
add_library(nodefit_operator STATIC ${operator_sources})
target_link_libraries(nodefit_operator PUBLIC nodefit_capacity nodefit_reconcile)
nodefit_embed(nodefit_operator kProfileCrd crds/noderesourceprofiles.yaml)
nodefit_embed(nodefit_operator kBindingCrd crds/noderesourcebindings.yaml)

file(GLOB command_sources CONFIGURE_DEPENDS commands/*.cpp)
add_library(nodefit_commands STATIC ${command_sources})
target_link_libraries(nodefit_commands PUBLIC nodefit_operator)
nodefit_embed(nodefit_commands kRbacYaml manifests/rbac.yaml)

add_executable(nodefit main.cpp command_line.cpp completion.cpp)
target_link_libraries(nodefit PRIVATE nodefit_commands CLI11::CLI11)
set_target_properties(nodefit PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
foreach(target nodefit nodefit_commands)
  target_compile_definitions(${target} PRIVATE NODEFIT_VERSION="${PROJECT_VERSION}")
endforeach()
