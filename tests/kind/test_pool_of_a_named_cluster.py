"""A worker that is a copy of one of kind's own, in a cluster that is not called kind."""

import json

import pytest

from harness.kind import KindCluster
from harness.nodes import Engine, Node

CONTAINERD = '[plugins."io.containerd.grpc.v1.cri".registry]\n  config_path = "/etc/containerd/certs.d"'


@pytest.mark.long
def test_it_has_the_models_mounts_and_settings_needs_no_old_token_and_goes_with_the_cluster(tmp_path):
    (tmp_path / "note").write_text("of the host")
    mounts = [{"hostPath": str(tmp_path), "containerPath": path} for path in ("/data", "/etc/containerd/certs.d")]
    model = {"role": "worker", "labels": {"own": "yes"}, "extraMounts": [m | {"readOnly": True} for m in mounts]}
    config = {
        "apiVersion": "kind.x-k8s.io/v1alpha4",
        "kind": "Cluster",
        "containerdConfigPatches": [CONTAINERD],
        "nodes": [{"role": "control-plane"}, model],
    }
    volumes = Engine().cli("volume", "ls", "--quiet")
    cluster = KindCluster("--config", "-", config=json.dumps(config), name="my.dev")
    try:
        # As after a day.
        cluster.wait_settled().kubectl("delete", "secret/bootstrap-token-abcdef", "--namespace=kube-system")
        cluster.nodefit("set", "--role=worker", "--memory=1g")
        cluster.nodefit("scale", "w", "--replicas=1")
        worker = Node(cluster, "my.dev-w-1")
        cluster.run_container("reader", worker, {"/data": "/data"})
        assert cluster.in_pod("reader", "cat /data/note") == "of the host"
        assert "/etc/containerd/certs.d" in worker.sh("cat /etc/containerd/config.toml")
        assert ("own" in worker.object()["metadata"]["labels"], worker.shown()[1]) == (False, "1Gi")
    finally:
        cluster.remove()
    assert ("my.dev" in Engine().cli("ps", "--all"), Engine().cli("volume", "ls", "--quiet")) == (False, volumes)
