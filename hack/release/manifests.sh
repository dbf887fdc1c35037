#!/bin/bash
# Writes the krew manifest and the Homebrew formula of a release, from its checksums.
#
#   hack/release/manifests.sh DIRECTORY VERSION REPOSITORY_URL
set -euo pipefail
readonly directory=$1 version=$2 repository=$3
readonly summary='Gives kind, k3d and minikube nodes a size'
declare -rA in_ruby=([linux]='OS.linux?' [darwin]='OS.mac?' [amd64]='Hardware::CPU.intel?' [arm64]='Hardware::CPU.arm?')
platforms='' downloads=''

while read -r checksum file; do
  [[ $file =~ _(linux|darwin)_(amd64|arm64)\.tar\.gz$ ]] || continue
  os=${BASH_REMATCH[1]} arch=${BASH_REMATCH[2]} url=$repository/releases/download/v$version/$file
  platforms+="
    - selector: {matchLabels: {os: $os, arch: $arch}}
      uri: $url
      sha256: \"$checksum\"
      bin: nodefit
      files: [{from: nodefit, to: .}, {from: LICENSE, to: .}, {from: licenses, to: .}]"
  downloads+="
  if ${in_ruby[$os]} && ${in_ruby[$arch]}
    url \"$url\"
    sha256 \"$checksum\"
  end"
done <"$directory/SHA256SUMS"

cat >"$directory/nodefit.yaml" <<YAML
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: nodefit
spec:
  version: v$version
  homepage: $repository
  shortDescription: $summary
  platforms:$platforms
YAML

cat >"$directory/nodefit.rb" <<RUBY
class Nodefit < Formula
  desc "$summary"
  homepage "$repository"
  version "$version"
  license "Apache-2.0"
$downloads

  def install
    bin.install "nodefit", "kubectl-nodefit"
    doc.install "licenses"
    generate_completions_from_executable(bin/"nodefit", "completion")
  end

  test do
    assert_match version.to_s, shell_output("#{bin}/nodefit --version")
  end
end
RUBY
