# shellcheck shell=bash
# Sourced by the other scripts: where things are kept, and which versions are used.
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export ROOT
export KUBERNETES_VERSION=${KUBERNETES_VERSION:-1.34.3}
KUBERNETES_MINOR=$(cut -d . -f 2 <<<"$KUBERNETES_VERSION")
export KUBERNETES_MINOR
export NODEFIT_CACHE=${NODEFIT_CACHE:-/var/cache/nodefit}
export NODEFIT_SANDBOX=${NODEFIT_SANDBOX:-nodefit-test}
export SANDBOX_HOME=$NODEFIT_CACHE/sandboxes/$NODEFIT_SANDBOX
export SANDBOX_STATE=$SANDBOX_HOME/state
export KUBERNETES_BIN=$NODEFIT_CACHE/kubernetes-$KUBERNETES_VERSION/bin
export PATH=$KUBERNETES_BIN:$NODEFIT_CACHE/tools/bin:$NODEFIT_CACHE/unpacked/usr/bin:$NODEFIT_CACHE/unpacked/usr/sbin:$PATH:/usr/sbin:/sbin
# A root's number rises when its packages change.
export OLDER_ROOT=$NODEFIT_CACHE/node-root-2.tar
export CURRENT_ROOT=$NODEFIT_CACHE/current-root-1.tar
export KIND_SUITE=${KIND_SUITE:-sid}
export KIND_PARTS=$NODEFIT_CACHE/kind-$KIND_SUITE
export ZIG_HOME=$NODEFIT_CACHE/zig-0.15.2
export BUSYBOX=$NODEFIT_CACHE/unpacked/bin/busybox

step() { printf '\n==> %s\n' "$*"; }

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Runs the calling script again as root, with these arguments.
become_root() {
  ((EUID != 0)) || return 0
  echo "${0##*/} installs packages and makes a network namespace, so it runs itself with sudo."
  exec sudo --preserve-env=PATH,KUBERNETES_VERSION,KUBERNETES_RELEASES,KIND_SUITE,GUEST_SUITE,NODEFIT_CACHE,NODEFIT_SANDBOX,FUZZ_SECONDS "$0" "$@"
}

# Prints the comment at the top of the calling script.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "$0"; }

# Runs a command as the user who called sudo, so that the build directory stays theirs.
as_user() {
  if ((EUID == 0)) && [[ -n ${SUDO_USER:-} ]]; then runuser --user "$SUDO_USER" -- "$@"; else "$@"; fi
}

# build DIRECTORY [CMAKE_OPTION...]
build() {
  local directory=$ROOT/$1
  shift
  as_user cmake -S "$ROOT" -B "$directory" --log-level=WARNING "$@"
  as_user cmake --build "$directory" --parallel "$(nproc)"
}

# Builds the release for this machine, and has the tests run that.
use_release_binary() {
  local platform
  platform=linux_$(dpkg --print-architecture)
  "$ROOT/hack/release.sh" "$platform"
  export NODEFIT_BINARY=$ROOT/build-release/$platform/nodefit
}

# Starts a sandbox, and takes it down however the calling script ends.
start_sandbox() {
  [[ ! -e /run/netns/$NODEFIT_SANDBOX ]] ||
    die "a sandbox is already up; run NODEFIT_SANDBOX=$NODEFIT_SANDBOX hack/sandbox.sh down"
  trap '"$ROOT/hack/sandbox.sh" down' EXIT
  trap 'exit 130' INT TERM HUP
  "$ROOT/hack/sandbox.sh" up
}
