#!/bin/bash
# Installs what it needs on Debian 12, and runs the linters, the unit tests, the simulator and the end-to-end tests.
#
#   hack/test.sh [MODE] [PYTEST_ARGUMENT...]
#
#   --unit      all that needs no root and no cluster: the unit tests and a short simulation
#   --simulate  a long simulation, of HISTORIES (default 1000000) from FIRST_SEED (default 1)
#   --e2e       only the end-to-end tests; set KUBERNETES_VERSION=1.30.3 for the oldest supported release
#   --kind      only the tests on the real kind; set KIND_SUITE=trixie for Debian 13's older kind
#   --long      the end-to-end and kind tests that are too slow for every run
#   --release   builds the release, and runs the end-to-end tests on its binary, and the main job on arm64 under QEMU
#   --sweep     every case of the fault sweeps
#   --vm        the tests that need cgroup v2, swap, 4 CPUs or newer engines, in a QEMU guest; GUEST_SUITE=sid for the newest
#   --sanitize  the unit tests, a short simulation and the fault tests under ASan with UBSan, and under TSan
#   --fuzz      each parser under libFuzzer, for FUZZ_SECONDS (default 60)
set -euo pipefail
# shellcheck source=hack/environment.sh
source "$(dirname "$0")/environment.sh"
mode=all
case ${1:-} in
  -h | --help) usage && exit ;;
  --unit | --simulate | --e2e | --kind | --long | --release | --sweep | --vm | --sanitize | --fuzz) mode=${1#--} ;;
esac
[[ $mode == unit || $mode == simulate ]] || become_root "$@"
[[ $mode == all ]] || shift
cd "$ROOT"

checked_build() { build "$@" -DNODEFIT_TESTS=ON -DCMAKE_COMPILE_WARNING_AS_ERROR=ON; }
pytest() { hack/sandbox.sh run /usr/bin/python3 -B -m pytest -q "$@"; }
install_for_clusters() { hack/install.sh cluster kind test package; }

# unit_tests DIRECTORY HISTORIES
unit_tests() {
  "$1/tests/unit/unit_tests" --gtest_brief=1
  "$1/tests/sim/simulate" "$2"
}

# The kind tests need the whole machine, so the other clusters go first.
on_stand_ins_and_kind() {
  local status=0
  start_sandbox
  pytest tests/e2e "$@" || status=$?
  hack/sandbox.sh down
  wait_for_background
  hack/sandbox.sh up
  pytest tests/kind "$@" || status=$?
  return $status
}

# in_background NAME COMMAND...: its output is shown at its end.
in_background() {
  background_name=$1 background_log=$(mktemp)
  "${@:2}" &>"$background_log" &
  background_pid=$!
}

wait_for_background() {
  local status=0
  [[ -n ${background_pid:-} ]] || return 0
  wait "$background_pid" || status=$?
  background_pid=''
  step "$background_name"
  cat "$background_log"
  rm "$background_log"
  ((status == 0)) || die "failed: $background_name"
}

hack/install.sh build unit
case $mode in
  all)
    in_background "Installing the clusters' programs" hack/install.sh cluster kind test package
    step "Building, with warnings as errors"
    checked_build build
    step "Unit tests"
    build/tests/unit/unit_tests --gtest_brief=1
    wait_for_background
    in_background "The simulator and the linters" nice -n 19 sh -ec 'build/tests/sim/simulate 10000; hack/lint.sh'
    step "End-to-end tests"
    on_stand_ins_and_kind "$@"
    ;;
  unit)
    checked_build build
    unit_tests build 1000
    ;;
  simulate)
    checked_build build
    build/tests/sim/simulate "${HISTORIES:-1000000}" "${FIRST_SEED:-1}"
    ;;
  e2e | kind)
    install_for_clusters
    build build
    start_sandbox
    pytest "tests/$mode" "$@"
    ;;
  long)
    install_for_clusters
    hack/install.sh runtimes
    build build
    on_stand_ins_and_kind --long -m long "$@"
    ;;
  release)
    install_for_clusters
    hack/install.sh emulator
    use_release_binary
    hack/release.sh --tests linux_amd64 linux_arm64
    unit_tests build-release/linux_amd64 1000
    build build
    start_sandbox
    pytest tests/release tests/e2e "$@"
    ;;
  sweep)
    install_for_clusters
    build build
    start_sandbox
    pytest tests/e2e/test_faults.py tests/kind/test_pool_faults.py --full-sweep --long "$@"
    ;;
  vm)
    install_for_clusters
    hack/install.sh vm runtimes
    hack/vm.sh --prepare
    build build
    start_sandbox
    step "Booting the guest"
    hack/sandbox.sh run hack/vm.sh
    NODEFIT_PATIENCE=400 pytest tests/vm "$@"
    ;;
  sanitize)
    install_for_clusters
    hack/install.sh sanitize
    start_sandbox
    for sanitizers in address,undefined thread; do
      directory=build-${sanitizers%,*}
      step "With -fsanitize=$sanitizers"
      checked_build "$directory" -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=Debug -DNODEFIT_SANITIZE=$sanitizers
      unit_tests "$directory" 200
      TSAN_OPTIONS=halt_on_error=1 NODEFIT_BINARY=$ROOT/$directory/nodefit pytest tests/e2e/test_faults.py "$@"
    done
    ;;
  fuzz)
    hack/install.sh sanitize
    as_user cmake -S . -B build-fuzz -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=Debug -DNODEFIT_FUZZ=ON \
      -DCMAKE_CXX_FLAGS=-O1 -DNODEFIT_SANITIZE=address,undefined,fuzzer-no-link
    as_user cmake --build build-fuzz --target fuzz_parsers --parallel "$(nproc)"
    for parser in quantity cpuset objects kubeconfig wire agent record nodes mark; do
      step "Fuzzing $parser"
      mkdir -p build-fuzz/corpus/$parser
      FUZZ_PARSER=$parser build-fuzz/tests/fuzz/fuzz_parsers -max_total_time="${FUZZ_SECONDS:-60}" -verbosity=0 \
        -print_funcs=0 -print_final_stats=1 -timeout=10 -artifact_prefix=build-fuzz/ \
        build-fuzz/corpus/$parser examples tests/fuzz/seeds
    done
    ;;
esac
