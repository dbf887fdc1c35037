"""A cluster that waits for its user to install a network plugin, as for Calico or Cilium."""

import time
from datetime import datetime

import pytest

from harness.kind import KindCluster
from harness.sandbox import eventually

CONFIG = "{kind: Cluster, apiVersion: kind.x-k8s.io/v1alpha4, networking: {disableDefaultCNI: true}}"


@pytest.mark.long
def test_a_node_that_was_never_ready_is_sized_with_a_note():
    cluster = KindCluster("--config", "-", config=CONFIG)
    try:
        conditions = cluster.control_plane.object()["status"]["conditions"]
        since = next(datetime.fromisoformat(c["lastTransitionTime"]) for c in conditions if c["type"] == "Ready")
        eventually(lambda: time.time() > since.timestamp() + 65, period=1)
        assert "was not Ready before" in cluster.nodefit("set", "--memory=4g").stdout
        cluster.nodefit("status", "--check")
        cluster.nodefit("undo")
    finally:
        cluster.remove()
