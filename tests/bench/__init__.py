"""The benchmark behind hack/bench.sh."""
