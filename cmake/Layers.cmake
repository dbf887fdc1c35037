# Makes src/NAME a library. Its include path holds only its own headers and those of the layers that it is ON,
# so an include that points the wrong way does not compile.
function(nodefit_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "ON;USES;DIRECTORIES")
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${name}/*.cpp")
  foreach(directory IN LISTS layer_DIRECTORIES)
    file(GLOB more CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${name}/${directory}/*.cpp")
    list(APPEND sources ${more})
  endforeach()
  set(headers "${PROJECT_BINARY_DIR}/layers/${name}")
  file(MAKE_DIRECTORY "${headers}/nodefit")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include/nodefit/${name}" "${headers}/nodefit/${name}" SYMBOLIC)
  list(TRANSFORM layer_ON PREPEND nodefit_)
  add_library(nodefit_${name} STATIC ${sources})
  target_include_directories(nodefit_${name} PUBLIC "${headers}")
  target_link_libraries(nodefit_${name} PUBLIC ${layer_ON} ${layer_USES})
endfunction()

# Offers the text of a file to a target as the string_view SYMBOL, in the header "embedded/SYMBOL.h".
function(nodefit_embed target symbol path)
  set(directory "${PROJECT_BINARY_DIR}/generated/${target}")
  file(READ "${PROJECT_SOURCE_DIR}/${path}" text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${path}")
  file(CONFIGURE OUTPUT "${directory}/embedded/${symbol}.h" @ONLY CONTENT
       "#pragma once\n#include <string_view>\ninline constexpr std::string_view @symbol@ = R\"embedded(@text@)embedded\";\n")
  target_include_directories(${target} SYSTEM PRIVATE "${directory}")
endfunction()
