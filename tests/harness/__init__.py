"""Drives a sandbox (hack/sandbox.sh) for the end-to-end tests and the benchmark. It runs inside that sandbox."""
