#!/bin/bash
# Builds a release from this repository's history, once, for the upgrade tests and the benchmarks, and prints its path.
#
#   hack/released.sh [--check] first|second|third    --check only says, by its status, whether this clone has that commit
set -euo pipefail
# shellcheck source=hack/environment.sh
source "$(dirname "$0")/environment.sh"
declare -rA commits=([first]=3fda617 [second]=f924731 [third]=e6ee30d)
[[ -v commits[${*: -1}] ]] || { usage && exit 2; }
readonly commit=${commits[${*: -1}]}
readonly home=$NODEFIT_CACHE/released-$commit

in_clone() { git -C "$ROOT" -c safe.directory='*' "$@"; }
if [[ ${1:-} == --check ]]; then
  in_clone cat-file -e "$commit^{commit}"
  exit
fi

mkdir -p "$home"
exec 9<"$home"
flock 9
if [[ ! -x $home/nodefit ]]; then
  in_clone archive "$commit" | tar -x -C "$home" ||
    die "commit $commit is not in this clone; run git fetch --unshallow"
  cmake -S "$home" -B "$home/build" --log-level=WARNING >&2
  cmake --build "$home/build" --parallel "$(nproc)" >/dev/null
  mv "$home/build/nodefit" "$home/nodefit"
fi
echo "$home/nodefit"
