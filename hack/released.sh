#!/bin/bash
# Builds the first release from this repository's history, once, for the upgrade tests, and prints its path.
set -euo pipefail
# shellcheck source=hack/environment.sh
source "$(dirname "$0")/environment.sh"
readonly commit=3fda617
readonly home=$NODEFIT_CACHE/released-$commit

mkdir -p "$home"
exec 9<"$home"
flock 9
if [[ ! -x $home/nodefit ]]; then
  git -C "$ROOT" -c safe.directory='*' archive $commit | tar -x -C "$home" ||
    die "commit $commit is not in this clone; run git fetch --unshallow"
  cmake -S "$home" -B "$home/build" -DCMAKE_BUILD_TYPE=None --log-level=WARNING >&2
  cmake --build "$home/build" --parallel "$(nproc)" >/dev/null
  mv "$home/build/nodefit" "$home/nodefit"
fi
echo "$home/nodefit"
