# Builds OpenSSL and libcurl, static, with only what nodefit uses: HTTP/1.1, TLS, proxies and Unix sockets.
include(ExternalProject)
set(prefix "${PROJECT_BINARY_DIR}/bundled")
set(small_code -Os -ffunction-sections -fdata-sections)
file(MAKE_DIRECTORY "${prefix}/include")

set(NODEFIT_OPENSSL_TARGET "" CACHE STRING "OpenSSL's name for the platform, when cross-compiling")
set(unused apps tests docs shared module dso engine legacy deprecated async autoload-config comp quic dtls ssl3 cms cmp
    ct ts srp srtp ocsp aria bf blake2 camellia cast idea md4 mdc2 rc2 rc4 rmd160 seed sm2 sm3 sm4 whirlpool siphash
    siv ocb ec2m dsa slh-dsa ml-dsa argon2 gost ui-console secure-memory afalgeng thread-pool)
list(TRANSFORM unused PREPEND no-)
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
nodefit_fetch(openssl)
ExternalProject_Add(bundled_openssl SOURCE_DIR "${source}" LOG_CONFIGURE ON LOG_BUILD ON LOG_INSTALL ON LOG_OUTPUT_ON_FAILURE ON
  CONFIGURE_COMMAND perl "${source}/Configure" ${NODEFIT_OPENSSL_TARGET} ${unused} ${small_code}
                    -DOPENSSL_NO_APPLE_CRYPTO_RANDOM "--prefix=${prefix}" --libdir=lib --openssldir=/etc/ssl
                    "CC=${CMAKE_C_COMPILER}" "AR=${CMAKE_AR}" "RANLIB=${CMAKE_RANLIB}"
  BUILD_COMMAND make -j${cores} build_libs
  INSTALL_COMMAND make install_dev
  BUILD_BYPRODUCTS "${prefix}/lib/libssl.a" "${prefix}/lib/libcrypto.a")

set(options -DHTTP_ONLY=ON -DCURL_USE_OPENSSL=ON -DCURL_CA_BUNDLE=none -DCURL_CA_PATH=none -DCURL_DISABLE_NTLM=ON)
foreach(unused BUILD_SHARED_LIBS BUILD_CURL_EXE BUILD_TESTING BUILD_EXAMPLES BUILD_LIBCURL_DOCS BUILD_MISC_DOCS
        CURL_ZLIB CURL_BROTLI CURL_ZSTD CURL_USE_LIBPSL CURL_USE_LIBSSH2 CURL_USE_PKGCONFIG USE_LIBIDN2 USE_NGHTTP2
        PICKY_COMPILER)
  list(APPEND options -D${unused}=OFF)
endforeach()
if(CMAKE_CROSSCOMPILING)
  list(APPEND options -DCMAKE_SYSTEM_NAME=${CMAKE_SYSTEM_NAME})
endif()
if(APPLE) # With IPv6 it needs frameworks that only Apple's own kit has.
  list(APPEND options -DENABLE_IPV6=OFF)
endif()
list(JOIN small_code " " flags)
nodefit_fetch(curl)
ExternalProject_Add(bundled_curl SOURCE_DIR "${source}" DEPENDS bundled_openssl
  LOG_CONFIGURE ON LOG_BUILD ON LOG_INSTALL ON LOG_OUTPUT_ON_FAILURE ON
  CMAKE_ARGS ${options} "-DCMAKE_INSTALL_PREFIX=${prefix}" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_UNITY_BUILD=ON
             "-DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}" "-DCMAKE_AR=${CMAKE_AR}" "-DCMAKE_RANLIB=${CMAKE_RANLIB}"
             "-DCMAKE_C_FLAGS=${flags}" "-DOPENSSL_INCLUDE_DIR=${prefix}/include"
             "-DOPENSSL_SSL_LIBRARY=${prefix}/lib/libssl.a" "-DOPENSSL_CRYPTO_LIBRARY=${prefix}/lib/libcrypto.a"
  BUILD_BYPRODUCTS "${prefix}/lib/libcurl.a")

add_library(bundled_tls INTERFACE)
add_dependencies(bundled_tls bundled_curl)
target_include_directories(bundled_tls SYSTEM INTERFACE "${prefix}/include")
target_link_libraries(bundled_tls INTERFACE "${prefix}/lib/libcurl.a" "${prefix}/lib/libssl.a"
                      "${prefix}/lib/libcrypto.a" Threads::Threads)
set(CURL bundled_tls)
set(CRYPTO bundled_tls)
