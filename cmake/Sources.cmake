# The source of each library, as Debian 13 has it: a path in Debian's pool, and its SHA-256. When Debian moves to
# another upstream version the old file goes, and `apt-get source --print-uris NAME` on Debian 13 prints the new line.
set(source_of_CLI11 c/cli11/cli11_2.4.1+ds.orig.tar.xz
    0b8fbf2398875f15f30a675c7f412123a2aaa38df2863e991de72004fd5f1292)
set(source_of_civetweb c/civetweb/civetweb_1.16+dfsg.orig.tar.xz
    41dbfd68cd3b914ce440a5813f21058813b61a972600cc04fb8233a0d2d04fe4)
set(source_of_curl c/curl/curl_8.14.1.orig.tar.gz
    6766ada7101d292b42b8b15681120acd68effa4a9660935853cf6d61f0d984d4)
set(source_of_fmt f/fmtlib/fmtlib_10.1.1+ds1.orig.tar.gz
    7000f214d2628f04174822f8048c573f1608194408d7931121595a03f1c18a17)
set(source_of_googletest g/googletest/googletest_1.16.0.orig.tar.gz
    2f54382b5d13d6cd0be2afc524f1e510d37f8ba78c2d439c5bea64ef37e30d01)
set(source_of_nlohmann_json n/nlohmann-json3/nlohmann-json3_3.11.3.orig.tar.gz
    0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406)
set(source_of_openssl o/openssl/openssl_3.5.7.orig.tar.gz
    a8c0d28a529ca480f9f36cf5792e2cd21984552a3c8e4aa11a24aa31aeac98e8)
set(source_of_prometheus-cpp p/prometheus-cpp/prometheus-cpp_1.0.2.orig.tar.gz
    65838fed64c4667140a574b78eb9f5c995bab80d575b082c9c677c6795c3c607)
set(source_of_rapidcheck r/rapidcheck/rapidcheck_0~1048-a5724ea.orig.tar.xz
    a56df6c2fc91ae1a49092666e8115e71801fc2976543b822a616561c8b49a4b7)
set(source_of_spdlog s/spdlog/spdlog_1.15.2+ds.orig.tar.xz
    47c34d1efd947b6b81fe514dc772a8fb7c3a781050f7b19c09099575c16f6d5f)
set(source_of_tomlplusplus t/tomlplusplus/tomlplusplus_3.4.0+ds.orig.tar.xz
    0ae736e13a49cc8a0aa7799705cf18bd93f5f56624613e6aa554b65fe2d72768)
set(source_of_yaml-cpp y/yaml-cpp/yaml-cpp_0.8.0+dfsg.orig.tar.xz
    32c85a5f36633a9005b20261b35fccb0d8ec69e9ef16c67de7d5d007944e3709)

set(NODEFIT_DEBIAN_MIRROR "$ENV{NODEFIT_DEBIAN_MIRROR}" CACHE STRING "Where to fetch sources; default: apt's mirror")
set(NODEFIT_SOURCES "${PROJECT_BINARY_DIR}/sources" CACHE PATH "Where to keep fetched sources")

function(nodefit_find_mirror name)
  set(mirror "${NODEFIT_DEBIAN_MIRROR}")
  if(NOT mirror)
    execute_process(COMMAND apt-get indextargets --no-release-info --format "$(REPO_URI)" OUTPUT_VARIABLE mirrors)
    string(REGEX MATCH "https?://[^\n]*/debian/\n" mirror "${mirrors}")
  endif()
  if(NOT mirror)
    message(FATAL_ERROR "This system lacks ${name}. Install it, or set NODEFIT_DEBIAN_MIRROR to the address of a "
                        "Debian mirror, from which its source is then fetched.")
  endif()
  string(REGEX REPLACE "[/\n]+$" "" mirror "${mirror}")
  set(mirror "${mirror}" PARENT_SCOPE)
endfunction()

# Fetches and unpacks a library's source, once, and sets `source` to its directory.
function(nodefit_fetch name)
  list(GET source_of_${name} 0 path)
  list(GET source_of_${name} 1 checksum)
  string(SUBSTRING "${checksum}" 0 8 short)
  set(directory "${NODEFIT_SOURCES}/${name}-${short}")
  set(source "${directory}" PARENT_SCOPE)
  if(EXISTS "${directory}")
    return()
  endif()
  nodefit_find_mirror(${name})
  message(STATUS "Fetching ${name} from ${mirror}")
  string(REPLACE "+" "%2b" path "${path}")
  file(DOWNLOAD "${mirror}/pool/main/${path}" "${directory}.tar" STATUS status)
  file(SHA256 "${directory}.tar" found)
  if(NOT found STREQUAL checksum)
    message(FATAL_ERROR "${mirror}/pool/main/${path} is missing or not the pinned file (${status}). Install ${name}, "
                        "or update cmake/Sources.cmake.")
  endif()
  file(ARCHIVE_EXTRACT INPUT "${directory}.tar" DESTINATION "${directory}.new")
  file(GLOB top "${directory}.new/*")
  if(NOT IS_DIRECTORY "${top}") # The archive has no directory around its files.
    set(top "${directory}.new")
  endif()
  file(RENAME "${top}" "${directory}")
  file(REMOVE_RECURSE "${directory}.tar" "${directory}.new")
endfunction()
