#!/bin/bash
# Checks the format of all code and lints it. Needs a build directory that was configured with the tests.
#
#   hack/lint.sh [--fix]    --fix only reformats, and renews the chart's copies
set -euo pipefail
# shellcheck source=hack/environment.sh
source "$(dirname "$0")/environment.sh"
cd "$ROOT"
mapfile -t cpp < <(find controller include src tests -name '*.cpp' -o -name '*.h')
mapfile -t shell < <(find .ci/run hack -type f \( -name '*.sh' -o -perm -u+x \))

if [[ ${1:-} == --fix ]]; then
  clang-format-19 -i "${cpp[@]}"
  ruff check --no-cache --quiet --select I --fix .
  ruff format --no-cache --quiet .
  cp --remove-destination crds/{noderesource,machine}*.yaml manifests/chart/crds
  cp --remove-destination manifests/{deployment,rbac}.yaml manifests/chart/files
  exit
fi

clang-format-19 --dry-run --Werror "${cpp[@]}"
shellcheck --external-sources "${shell[@]}"
ruff format --no-cache --check --quiet .
ruff check --no-cache --quiet .
/usr/bin/mypy --cache-dir=/dev/null
actionlint .github/workflows/*.yaml examples/ci/*.yaml
helm lint --quiet manifests/chart
# The chart has copies, since Flux leaves symbolic links out when it packs a source.
for copy in manifests/chart/{crds,files}/*; do
  original=${copy/manifests\/chart\/crds/crds}
  original=${original/chart\/files\//}
  if [[ -L $copy ]] || ! cmp "$original" "$copy"; then die "$copy must be a copy of $original; run hack/lint.sh --fix"; fi
done
promtool test rules tests/monitoring/alerts_test.yaml
# These come from cmake/Lint.cmake. The header filter in .clang-tidy takes in the files that they include.
printf '%s\n' build/CMakeFiles/lint_{program,tests,agent}.dir/Unity/unity_0_cxx.cxx |
  xargs -n 1 -P "$(nproc)" clang-tidy-19 --quiet -p build --config-file .clang-tidy 2>&1 |
  { grep -v ' warnings generated' || true; }
