file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(unit_tests ${sources} ../fuzz/parsers.cpp)
target_link_libraries(unit_tests PRIVATE nodefit_commands nodefit_sim nodefit_agent GTest::gmock_main rapidcheck ${CIVETWEB})
# Optimising the tests themselves would only slow the build.
target_compile_options(unit_tests PRIVATE -O0)
add_test(NAME unit COMMAND unit_tests)
