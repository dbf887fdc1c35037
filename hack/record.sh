#!/bin/bash
# Makes docs/demo.svg again from a real run, on a kind cluster in a sandbox of its own. Needs build/nodefit.
set -euo pipefail
export NODEFIT_SANDBOX=${NODEFIT_SANDBOX:-nodefit-record}
# shellcheck source=hack/environment.sh
source "$(dirname "$0")/environment.sh"
become_root "$@"
cd "$ROOT"

hack/install.sh cluster kind test
start_sandbox
PYTHONPATH=tests hack/sandbox.sh run /usr/bin/python3 -B hack/record.py docs/demo.svg
