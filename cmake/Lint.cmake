# For hack/lint.sh alone; no target here is built. clang-tidy spends most of its time on the libraries' headers, so it
# is given nodefit as one translation unit, the agent as another, and the tests as a third.
file(GLOB_RECURSE program CONFIGURE_DEPENDS src/*.cpp controller/*.cpp)
file(GLOB_RECURSE agent CONFIGURE_DEPENDS src/agent/*.cpp)
list(REMOVE_ITEM program ${agent})
file(GLOB_RECURSE tests CONFIGURE_DEPENDS tests/*.cpp)
foreach(part program agent tests)
  add_library(lint_${part} OBJECT EXCLUDE_FROM_ALL ${${part}})
  target_link_libraries(lint_${part} PRIVATE nodefit_commands nodefit_sim nodefit_agent)
endforeach()
file(GLOB embedded ${PROJECT_BINARY_DIR}/generated/*)
target_include_directories(lint_program SYSTEM PRIVATE ${embedded})
target_compile_definitions(lint_program PRIVATE NODEFIT_VERSION="${PROJECT_VERSION}")
