#!/bin/bash
# Installs what it needs on Debian 12, and runs the linters, the unit tests and the end-to-end tests.
#
#   hack/test.sh [MODE] [PYTEST_ARGUMENT...]
#
#   --e2e       only the end-to-end tests; set KUBERNETES_VERSION=1.30.3 for the oldest supported release
#   --sweep     every case of the fault sweeps
#   --vm        the tests that need cgroup v2, swap, 4 CPUs or newer engines, in a QEMU guest
#   --sanitize  the unit and fault tests under ASan with UBSan, and under TSan
#   --fuzz      each parser under libFuzzer, for FUZZ_SECONDS (default 60)
set -euo pipefail
# shellcheck source=hack/environment.sh
source "$(dirname "$0")/environment.sh"
mode=all
case ${1:-} in
  -h | --help) usage && exit ;;
  --e2e | --sweep | --vm | --sanitize | --fuzz) mode=${1#--} ;;
esac
become_root "$@"
[[ $mode == all ]] || shift
cd "$ROOT"

checked_build() { build "$@" -DNODEFIT_TESTS=ON -DCMAKE_COMPILE_WARNING_AS_ERROR=ON; }
unit_tests() { "$1/tests/unit/unit_tests" --gtest_brief=1; }
pytest() { hack/sandbox.sh run /usr/bin/python3 -B -m pytest -q "$@"; }

hack/install.sh build cluster test package
case $mode in
  all)
    step "Building, with warnings as errors"
    checked_build build
    step "Unit tests"
    unit_tests build
    step "Linters"
    hack/lint.sh
    step "End-to-end tests"
    start_sandbox
    pytest tests/e2e "$@"
    ;;
  e2e)
    build build
    start_sandbox
    pytest tests/e2e "$@"
    ;;
  sweep)
    build build
    start_sandbox
    pytest tests/e2e/test_faults.py --full-sweep "$@"
    ;;
  vm)
    hack/install.sh vm
    hack/vm.sh --prepare
    build build
    start_sandbox
    step "Booting the guest"
    hack/sandbox.sh run hack/vm.sh
    NODEFIT_PATIENCE=400 pytest tests/vm "$@"
    ;;
  sanitize)
    hack/install.sh sanitize
    start_sandbox
    for sanitizers in address,undefined thread; do
      folder=build-${sanitizers%,*}
      step "With -fsanitize=$sanitizers"
      checked_build "$folder" -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=Debug -DNODEFIT_SANITIZE=$sanitizers
      unit_tests "$folder"
      TSAN_OPTIONS=halt_on_error=1 NODEFIT_BINARY=$ROOT/$folder/nodefit pytest tests/e2e/test_faults.py "$@"
    done
    ;;
  fuzz)
    hack/install.sh sanitize
    as_user cmake -S . -B build-fuzz -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=Debug -DNODEFIT_FUZZ=ON \
      -DCMAKE_CXX_FLAGS=-O1 -DNODEFIT_SANITIZE=address,undefined,fuzzer-no-link
    as_user cmake --build build-fuzz --target fuzz_parsers --parallel "$(nproc)"
    for parser in quantity cpuset objects kubeconfig wire mark; do
      step "Fuzzing $parser"
      mkdir -p build-fuzz/corpus/$parser
      FUZZ_PARSER=$parser build-fuzz/tests/fuzz/fuzz_parsers -max_total_time="${FUZZ_SECONDS:-60}" -verbosity=0 \
        -print_funcs=0 -print_final_stats=1 -timeout=10 -artifact_prefix=build-fuzz/ \
        build-fuzz/corpus/$parser examples tests/fuzz/seeds
    done
    ;;
esac
