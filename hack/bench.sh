#!/bin/bash
# Measures nodefit beside a shell loop and beside the floor, in a sandbox of its own, and prints a table.
#
#   hack/bench.sh [PART...]    mirror, commands, pod-view, pools, ten-nodes, resize, first-apply, request-times,
#                              calls, settled, scale or churn; all by default
#
# It measures the release binary, which it builds, unless NODEFIT_BINARY names another. KUBERNETES_VERSION chooses the
# clusters' version, and ROUNDS (default 3) how often the commands are timed.
set -euo pipefail
export NODEFIT_SANDBOX=${NODEFIT_SANDBOX:-nodefit-bench}
# shellcheck source=hack/environment.sh
source "$(dirname "$0")/environment.sh"
[[ ${1:-} != -* ]] || { usage && exit; }
become_root "$@"
cd "$ROOT"

hack/install.sh cluster kind test
[[ -n ${NODEFIT_BINARY:-} ]] || use_release_binary
start_sandbox
PYTHONPATH=tests hack/sandbox.sh run /usr/bin/python3 -B -m bench "$@"
