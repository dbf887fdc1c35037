#!/bin/bash
# Builds a release into dist/, on Debian: an archive for each platform, and a .deb and an image for each Linux one.
# zig compiles for all of them, from the pinned sources of cmake/Sources.cmake.
#
#   hack/release.sh [--tests] [PLATFORM...]    default: linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
#
# --tests also leaves the unit tests and the simulator in build-release/PLATFORM, to be run on that platform.
# With GITHUB_SERVER_URL and GITHUB_REPOSITORY set, as in a workflow, it writes the krew and Homebrew manifests too.
set -euo pipefail
# shellcheck source=hack/environment.sh
source "$(dirname "$0")/environment.sh"
# shellcheck source=hack/release/packages.sh
source "$ROOT/hack/release/packages.sh"
cd "$ROOT"
VERSION=$(sed -n 's/^project(nodefit VERSION \([^ ]*\).*/\1/p' CMakeLists.txt)
readonly VERSION WORK=$ROOT/build-release DIST=$ROOT/dist
declare -rA zig_target=([linux_amd64]=x86_64-linux-musl [linux_arm64]=aarch64-linux-musl
  [darwin_amd64]=x86_64-macos [darwin_arm64]=aarch64-macos)
declare -rA openssl_target=([linux_amd64]=linux-x86_64 [linux_arm64]=linux-aarch64
  [darwin_amd64]=darwin64-x86_64 [darwin_arm64]=darwin64-arm64)

# zig_tool FILE WORD...: CMake and OpenSSL want each tool as one program.
zig_tool() {
  printf '#!/bin/sh\nexec %q %s "$@"\n' "$ZIG_HOME/bin/zig" "${*:2}" >"$1"
  chmod +x "$1"
}

compile() {
  local directory=$WORK/$1 system=${1%_*} target=${zig_target[$1]} unused=-Wl,--gc-sections
  [[ $system != darwin ]] || unused=-Wl,-dead_strip
  mkdir -p "$directory"
  zig_tool "$directory/cc" cc -target "$target" -g0 -fno-sanitize=undefined
  # zig turns the old std::unexpected() back on, which hides the class of that name.
  zig_tool "$directory/c++" c++ -target "$target" -g0 -fno-sanitize=undefined \
    -U_LIBCPP_ENABLE_CXX17_REMOVED_UNEXPECTED_FUNCTIONS
  zig_tool "$directory/ar" ar
  zig_tool "$directory/ranlib" ranlib
  cmake -S . -B "$directory" --log-level=WARNING -DNODEFIT_BUNDLE=ON -DNODEFIT_TESTS="$tests" \
    -DNODEFIT_ZIG="$ZIG_HOME/bin/zig" \
    -DNODEFIT_SOURCES="$WORK/sources" -DNODEFIT_OPENSSL_TARGET="${openssl_target[$1]}" -DCMAKE_SYSTEM_NAME="${system^}" \
    -DCMAKE_C_COMPILER="$directory/cc" -DCMAKE_CXX_COMPILER="$directory/c++" -DCMAKE_AR="$directory/ar" \
    -DCMAKE_RANLIB="$directory/ranlib" -DCMAKE_EXE_LINKER_FLAGS="-s $unused" -DCMAKE_LINK_DEPENDS_USE_LINKER=OFF
  cmake --build "$directory" --parallel "$(nproc)"
}

tests=OFF
case ${1:-} in
  -h | --help) usage && exit ;;
  --tests) tests=ON && shift ;;
esac
(($# > 0)) || set -- linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
for platform; do
  [[ -v zig_target[$platform] ]] || die "$platform is not a platform; choose from ${!zig_target[*]}"
done
[[ ${GITHUB_REF_TYPE:-} != tag || $GITHUB_REF_NAME == "v$VERSION" ]] ||
  die "the tag is $GITHUB_REF_NAME, but CMakeLists.txt has version $VERSION; make them agree"

hack/install.sh release
rm -rf "$DIST"
mkdir -p "$DIST"
for platform; do
  step "Building for $platform"
  compile "$platform"
  pack_archive "$platform"
  [[ $platform == linux_* ]] || continue
  pack_deb "$platform"
  pack_image "$platform"
done
(cd "$DIST" && sha256sum nodefit* >SHA256SUMS)
[[ -z ${GITHUB_REPOSITORY:-} ]] || hack/release/manifests.sh "$DIST" "$VERSION" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
step "Written to $DIST"
ls -1 "$DIST"
