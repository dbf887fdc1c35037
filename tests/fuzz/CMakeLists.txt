add_executable(fuzz_parsers parsers.cpp)
target_link_libraries(fuzz_parsers PRIVATE nodefit_kube nodefit_plan nodefit_runtime)
target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)
