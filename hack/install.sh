#!/bin/bash
# Installs what is missing on Debian 12, and says so first. It removes and replaces nothing.
#
#   hack/install.sh GROUP...    build, unit, cluster, kind, runtimes, test, package, release, emulator, sanitize or vm
set -euo pipefail
shopt -s extglob
# shellcheck source=hack/environment.sh
source "$(dirname "$0")/environment.sh"
(($# > 0)) || { usage && exit 2; }
# The packages that a build needs are usually there, and then this needs no root.
[[ $* == ?(build)?( )?(unit) ]] || become_root "$@"
readonly groups=("$@")
ARCH=$(dpkg --print-architecture)

refresh_lists() {
  [[ -v refreshed ]] || apt-get update -qq
  refreshed=1
}

debian() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  become_root "${groups[@]}"
  step "Installing Debian packages: ${missing[*]}"
  refresh_lists
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-remove --no-install-recommends "${missing[@]}" >/dev/null
}

# unpack PACKAGE PROGRAM: installing these would start a system service or clash with the user's own Docker.
unpack() {
  [[ ! -x $NODEFIT_CACHE/unpacked/$2 ]] || return 0
  step "Unpacking Debian's $1 into $NODEFIT_CACHE"
  refresh_lists
  (cd "$scratch" && apt-get -qq -o APT::Sandbox::User=root download "$1" && dpkg-deb -x "$1"_*.deb "$NODEFIT_CACHE/unpacked")
}

# apt_in SUITE ARGUMENT...: apt-get for another Debian release, with lists of its own, run in the scratch directory.
apt_in() {
  local home=$scratch/apt-$1 mirror
  local options=(-qq -o APT::Sandbox::User=root -o Dir::Etc::SourceParts=- -o "Dir::Etc::SourceList=$home.list"
    -o "Dir::State::Lists=$home" -o "Dir::Cache=$home")
  if [[ ! -d $home ]]; then
    refresh_lists
    # shellcheck disable=SC2016 # apt fills this in.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
    mkdir -p "$home/partial"
    printf '%s\n' {deb,deb-src}" $mirror $1 main" >"$home.list"
    apt-get "${options[@]}" update
  fi
  (cd "$scratch" && apt-get "${options[@]}" "${@:2}")
}

# download URL CHECKSUM_URL: saves a file in the scratch directory. The checksums may be one, or a list by name.
download() {
  local name=${1##*/} sum
  debian curl ca-certificates
  curl -fsSL --retry 3 -o "$scratch/$name" "$1"
  sum=$(curl -fsSL --retry 3 "$2" | awk -v name="$name" 'NF == 1 || $2 == name || $2 == "*" name { print $1 }')
  sha256sum --check --quiet <<<"$sum  $scratch/$name"
}

conda() {
  local prefix=$1
  shift
  step "Installing from conda-forge into $prefix: $*"
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >/dev/null
}

kubernetes() {
  local program url programs=(kube-apiserver kube-scheduler kube-controller-manager kube-proxy kubeadm kubelet kubectl)
  [[ ! -x $KUBERNETES_BIN/kubectl ]] || return 0
  if command -v micromamba >/dev/null; then
    conda "${KUBERNETES_BIN%/bin}" kubernetes-{server,node,client}="$KUBERNETES_VERSION"
    return
  fi
  step "Downloading Kubernetes $KUBERNETES_VERSION into $KUBERNETES_BIN"
  for program in "${programs[@]}"; do
    url=${KUBERNETES_RELEASES:-https://dl.k8s.io/release}/v$KUBERNETES_VERSION/bin/linux/$ARCH/$program
    download "$url" "$url.sha256"
    install -D "$scratch/$program" "$KUBERNETES_BIN/$program"
  done
}

linters() {
  local bin=$NODEFIT_CACHE/tools/bin ruff=0.16.9 actionlint=1.7.12 helm=4.2.0 url
  [[ ! -x $bin/helm ]] || return 0
  if command -v micromamba >/dev/null; then
    conda "$NODEFIT_CACHE/conda-tools" ruff=$ruff actionlint=$actionlint kubernetes-helm=$helm
    mkdir -p "$bin"
    ln -sf "$NODEFIT_CACHE"/conda-tools/bin/{ruff,actionlint,helm} "$bin"
    return
  fi
  step "Downloading ruff, actionlint and helm into $bin"
  url=https://github.com/astral-sh/ruff/releases/download/$ruff/ruff-$(uname -m)-unknown-linux-gnu.tar.gz
  download "$url" "$url.sha256"
  url=https://github.com/rhysd/actionlint/releases/download/v$actionlint/actionlint_$actionlint
  download "${url}_linux_$ARCH.tar.gz" "${url}_checksums.txt"
  url=https://get.helm.sh/helm-v$helm-linux-$ARCH.tar.gz
  download "$url" "$url.sha256sum"
  for url in "$scratch"/*.tar.gz; do tar -xf "$url" -C "$scratch"; done
  install -D -t "$bin" "$scratch"/ruff-*/ruff "$scratch/actionlint" "$scratch/linux-$ARCH/helm"
}

zig() {
  local version=${ZIG_HOME##*-} name
  [[ ! -x $ZIG_HOME/bin/zig ]] || return 0
  if command -v micromamba >/dev/null; then
    conda "$ZIG_HOME" zig="$version"
    return
  fi
  step "Downloading zig $version into $ZIG_HOME"
  debian curl jq
  name=$(uname -m)-linux
  curl -fsSL --retry 3 https://ziglang.org/download/index.json | jq -r ".[\"$version\"][\"$name\"].shasum" >"$scratch/sum"
  download "https://ziglang.org/download/$version/zig-$name-$version.tar.xz" "file://$scratch/sum"
  tar -xf "$scratch"/zig-*.tar.xz -C "$scratch"
  mkdir -p "$ZIG_HOME"/{bin,lib}
  mv "$scratch/zig-$name-$version/lib" "$ZIG_HOME/lib/zig"
  mv "$scratch/zig-$name-$version/zig" "$ZIG_HOME/bin"
}

# The nodes' root file systems are made here, because the sandbox uses no image registry.
# This one is an older node: Debian 12, with containerd 1.6, runc 1.1 and dbus.
older_root() {
  [[ ! -f $OLDER_ROOT ]] || return 0
  step "Making a Debian 12 root for the older nodes in $NODEFIT_CACHE"
  mmdebstrap --quiet --variant=minbase bookworm "$scratch/root.tar" \
    --include=systemd,dbus,containerd,runc,containernetworking-plugins,iptables,iproute2,procps,mount,conntrack,kmod
  mv "$scratch/root.tar" "$OLDER_ROOT"
}

# A node as kind publishes it today: Debian 13 with no dbus, and the newest containerd and runc. Those come from Debian
# unstable, whose own systemd no longer starts on a cgroup v1 host.
current_root() {
  local package
  [[ ! -f $CURRENT_ROOT ]] || return 0
  step "Making a Debian 13 root with containerd 2 in $NODEFIT_CACHE"
  apt_in sid download containerd runc
  for package in "$scratch"/{containerd,runc}_*.deb; do dpkg-deb -x "$package" "$scratch/runtime"; done
  mmdebstrap --quiet --variant=minbase trixie "$scratch/root.tar" --customize-hook="sync-in $scratch/runtime/usr /usr" \
    --include=systemd,libseccomp2,containernetworking-plugins,iptables,iproute2,procps,mount,conntrack,kmod,e2fsprogs,ethtool
  mv "$scratch/root.tar" "$CURRENT_ROOT"
}

# The root of the pods that run Java and Node.js. It is Debian 13, since the Node.js of 12 cannot read cgroup v2.
runtimes_root() {
  [[ ! -f $NODEFIT_CACHE/runtimes-trixie.tar ]] || return 0
  step "Making a Debian root with Java and Node.js in $NODEFIT_CACHE"
  mmdebstrap --quiet --variant=extract --include=openjdk-21-jre-headless,nodejs,dash,coreutils,procps,util-linux \
    trixie "$scratch/runtimes.tar"
  mv "$scratch/runtimes.tar" "$NODEFIT_CACHE/runtimes-trixie.tar"
}

# The kind program, the files of its node image, and the two system pods that Kubernetes does not build itself.
kind_parts() {
  local parts=$scratch/kind coredns=1.8.4 url
  [[ ! -d $KIND_PARTS ]] || return 0
  step "Unpacking kind from Debian $KIND_SUITE, its node files and etcd from trixie, and CoreDNS, into $KIND_PARTS"
  apt_in "$KIND_SUITE" download kind
  apt_in trixie download etcd-server
  apt_in trixie source --download-only --tar-only kind
  for url in "$scratch"/{kind,etcd-server}_*.deb; do dpkg-deb -x "$url" "$parts"; done
  tar -xf "$scratch"/kind_*.orig.tar.* -C "$parts" --strip-components=3 --wildcards '*/images/base/files'
  if command -v micromamba >/dev/null; then
    conda "$scratch/conda" coredns=$coredns
    cp "$scratch/conda/bin/coredns" "$parts/usr/bin"
  else
    url=https://github.com/coredns/coredns/releases/download/v$coredns/coredns_${coredns}_linux_$ARCH.tgz
    download "$url" "$url.sha256"
    tar -xf "$scratch/${url##*/}" -C "$parts/usr/bin"
  fi
  mv "$parts" "$KIND_PARTS"
}

if ((EUID == 0)); then
  mkdir -p "$NODEFIT_CACHE"
  scratch=$(mktemp -d "$NODEFIT_CACHE/scratch.XXXXXX")
  trap 'rm -rf "$scratch"' EXIT
fi
for group; do
  case $group in
    build)
      debian g++ cmake make libcurl4-openssl-dev libssl-dev nlohmann-json3-dev libtomlplusplus-dev libyaml-cpp-dev libspdlog-dev \
        libfmt-dev prometheus-cpp-dev libcivetweb-dev zlib1g-dev libcli11-dev ca-certificates
      # The agent is built for the nodes of both architectures.
      if [[ $ARCH == amd64 ]]; then debian g++-aarch64-linux-gnu; else debian g++-x86-64-linux-gnu; fi
      ;;
    cluster)
      debian iproute2 iptables mmdebstrap openssl procps libdevmapper1.02.1 libseccomp2
      unpack docker.io usr/sbin/dockerd
      unpack containerd usr/bin/containerd
      unpack runc usr/sbin/runc
      unpack busybox-static bin/busybox
      unpack tini usr/bin/tini-static
      unpack etcd-server usr/bin/etcd
      kubernetes
      older_root
      current_root
      ;;
    kind) kind_parts ;;
    runtimes) runtimes_root ;;
    unit) debian libgtest-dev libgmock-dev librapidcheck-dev ;;
    test)
      debian clang-format-19 clang-tidy-19 shellcheck mypy python3-pytest \
        python3-yaml git lua5.1 containernetworking-plugins
      command -v podman >/dev/null || debian podman
      unpack prometheus usr/bin/promtool
      linters
      ;;
    package) debian dpkg-dev file ;;
    release)
      debian cmake make perl ca-certificates xz-utils
      zig
      ;;
    emulator) unpack qemu-user-static usr/bin/qemu-aarch64-static ;;
    sanitize) debian clang-19 libclang-rt-19-dev ;;
    vm) debian qemu-system-x86 e2fsprogs ;;
    *) usage && exit 2 ;;
  esac
done
