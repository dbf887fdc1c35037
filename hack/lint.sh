#!/bin/bash
# Checks the format of all code and lints it. Needs a build folder that was configured with the tests.
#
#   hack/lint.sh [--fix]    --fix only reformats
set -euo pipefail
# shellcheck source=hack/environment.sh
source "$(dirname "$0")/environment.sh"
cd "$ROOT"
mapfile -t cpp < <(find controller include src tests -name '*.cpp' -o -name '*.h')
mapfile -t shell < <(find .ci/run hack src/runtime -type f \( -name '*.sh' -o -perm -u+x \))

if [[ ${1:-} == --fix ]]; then
  clang-format-19 -i "${cpp[@]}"
  ruff check --no-cache --quiet --select I --fix .
  ruff format --no-cache --quiet .
  exit
fi

clang-format-19 --dry-run --Werror "${cpp[@]}"
shellcheck --external-sources "${shell[@]}"
# The scripts of a node are checked as they are joined.
for launcher in 'own-process systemd' 'busybox k3s' 'own-process busybox k0s'; do
  read -ra parts <<<"$launcher"
  parts=(basics machine kubelet-config pods-cgroup pod-view follower "${parts[@]/#/launchers/}" installed probe change)
  (cd src/capacity/node && cat "${parts[@]/%/.sh}") | shellcheck --shell dash -
done
ruff format --no-cache --check --quiet .
ruff check --no-cache --quiet .
/usr/bin/mypy --cache-dir=/dev/null
actionlint .github/workflows/*.yaml examples/ci/*.yaml
helm lint --quiet manifests/chart 2>&1 | { grep -v 'symbolic link' || true; }
promtool test rules tests/monitoring/alerts_test.yaml
# These come from cmake/Lint.cmake. The header filter in .clang-tidy takes in the files that they include.
printf '%s\n' build/CMakeFiles/lint_{program,tests}.dir/Unity/unity_0_cxx.cxx |
  xargs -n 1 -P "$(nproc)" clang-tidy-19 --quiet -p build --config-file .clang-tidy 2>&1 |
  { grep -v ' warnings generated' || true; }
