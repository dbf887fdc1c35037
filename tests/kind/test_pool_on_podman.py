"""A pool in a cluster that kind made with Podman."""

import os

import pytest

from harness.kind import KindCluster
from harness.nodes import Engine, Node
from harness.sandbox import GI, run, sandbox


@pytest.fixture
def podman(monkeypatch):
    engine = Engine("podman")
    if not os.path.exists(engine.socket):
        sandbox("podman")
    run("bash", "-o", "pipefail", "-c", 'docker save "$(hack/sandbox.sh kind-image)" | podman load --quiet')
    engine.cli("network", "create", "--subnet=10.89.0.0/24", "kind")
    monkeypatch.setenv("KIND_EXPERIMENTAL_PROVIDER", "podman")
    monkeypatch.setenv("DOCKER_HOST", engine.address)
    yield engine
    engine.cli("network", "rm", "kind")


@pytest.mark.long
def test_a_worker_joins_at_its_size_stops_starts_and_leaves_nothing(podman):
    volumes = podman.cli("volume", "ls", "--quiet")
    cluster = KindCluster()
    try:
        cluster.wait_settled().nodefit("scale", "w", "--replicas=2", "--memory=1g", "--cpus=1")
        worker = Node(cluster, "kind-w-1", podman)
        assert (worker.limits()["memory"], worker.limits()["cpu"], worker.shown("allocatable")) == (
            GI,
            1000,
            ("1", "924Mi"),
        )
        cluster.run_container("reader", worker, {})
        assert cluster.in_pod("reader", "echo runs") == "runs"

        cluster.nodefit("stop", worker.name)
        cluster.nodefit("start")
        cluster.nodefit("status", "--check")

        cluster.nodefit("scale", "w", "--replicas=1")
        assert "kind-w-2" not in podman.cli("volume", "ls") + podman.cli("ps", "--all")
    finally:
        cluster.remove()
    assert (podman.cli("volume", "ls", "--quiet"), "kind-w" in podman.cli("ps", "--all")) == (volumes, False)
