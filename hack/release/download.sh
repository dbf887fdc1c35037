#!/bin/bash
# Downloads a release for this machine, checks it, and unpacks it into a directory.
#
#   hack/release/download.sh REPOSITORY_URL VERSION DIRECTORY
set -euo pipefail
readonly version=${2#v} directory=$3
readonly release=$1/releases/download/v$version
[[ $version =~ ^[0-9][0-9A-Za-z.-]*$ ]] || { echo "$2 is not a version of nodefit; write one such as 0.2.0" >&2 && exit 1; }
arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
archive=nodefit_${version}_$(uname -s | tr '[:upper:]' '[:lower:]')_$arch.tar.gz

mkdir -p "$directory"
cd "$directory"
curl -fsSL --retry 3 -O "$release/$archive" -O "$release/SHA256SUMS" --fail-early
grep -F " $archive" SHA256SUMS | shasum --algorithm 256 --check --quiet
tar -xzf "$archive"
