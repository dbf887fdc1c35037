# For hack/lint.sh alone; neither target is built. clang-tidy spends most of its time on the libraries' headers, so it
# is given the program as one translation unit, and the tests as another.
file(GLOB_RECURSE program CONFIGURE_DEPENDS src/*.cpp controller/*.cpp)
file(GLOB_RECURSE tests CONFIGURE_DEPENDS tests/*.cpp)
foreach(part program tests)
  add_library(lint_${part} OBJECT EXCLUDE_FROM_ALL ${${part}})
  target_link_libraries(lint_${part} PRIVATE nodefit_commands nodefit_sim)
endforeach()
file(GLOB embedded ${PROJECT_BINARY_DIR}/generated/*)
target_include_directories(lint_program SYSTEM PRIVATE ${embedded})
target_compile_definitions(lint_program PRIVATE NODEFIT_VERSION="${PROJECT_VERSION}")
