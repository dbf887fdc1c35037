file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "main.cpp$")
add_library(nodefit_sim STATIC ${sources})
target_include_directories(nodefit_sim PUBLIC ..)
target_link_libraries(nodefit_sim PUBLIC nodefit_change nodefit_input)

add_executable(simulate main.cpp)
target_link_libraries(simulate PRIVATE nodefit_sim)
add_test(NAME simulation COMMAND simulate 1000)
