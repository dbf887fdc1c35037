"""Ways for a node to run out, for any node with systemd."""

import json
import socket
import threading
import time
from typing import Any

from harness.cluster import Cluster
from harness.nodes import Node
from harness.sandbox import BUSYBOX, PATIENCE, equals, eventually, run

FILL = "while dd if=/dev/zero of=/data/$RANDOM$RANDOM bs=1M count=50; do :; done 2>/dev/null; sleep inf"
# A shell ends when it cannot fork, so the one that lives on only waits.
FORK = "sh -c 'while :; do sleep 600 & done'; exec sleep inf"


def has_condition(node: Node, kind: str) -> bool:
    return any(c["type"] == kind and c["status"] == "True" for c in node.object()["status"]["conditions"])


def run_with_empty_dir(cluster: Cluster, name: str, node: Node, script: str, restart: str = "Always") -> None:
    mounts = [{"name": "data", "mountPath": "/data"}]
    container = {"name": "main", "image": BUSYBOX, "command": ["sh", "-c", script], "volumeMounts": mounts}
    spec: dict[str, Any] = {
        "containers": [container],
        "volumes": [{"name": "data", "emptyDir": {}}],
        "nodeName": node.name,
    }
    spec |= {"restartPolicy": restart, "terminationGracePeriodSeconds": 1}
    cluster.call("POST", "/api/v1/namespaces/default/pods", {"metadata": {"name": name}, "spec": spec})


def expect_eviction(cluster: Cluster, name: str, node: Node, condition: str) -> None:
    equals(lambda: (cluster.pod(name).get("reason"), has_condition(node, condition)), ("Evicted", True), 2 * PATIENCE)


def exceed_both_memory_limits(cluster: Cluster, node: Node) -> None:
    """The pod `own` is killed by its own limit, and `large` by that of a node with less than 900Mi."""
    hog = "dd if=/dev/zero of=/dev/null bs={}M count=1"
    cluster.create_pod("own", node, hog.format(100), limits={"memory": "32Mi"})
    equals(lambda: str(cluster.pod("own")["phase"]), "Failed")
    cluster.create_pod("large", node, hog.format(900))
    equals(lambda: str(cluster.pod("large")["phase"]), "Failed")


def end_pressure(cluster: Cluster, node: Node, condition: str) -> None:
    """A kubelet holds a condition for five minutes, unless it starts anew."""
    cluster.delete_pods()
    node.sh("systemctl restart kubelet")
    eventually(lambda: not has_condition(node, condition) and not node.object()["spec"].get("taints"))


def top(cluster: Cluster, node: Node) -> Any:
    return json.loads(cluster.nodefit("top", node.name, "-o=json", f"--runtime-endpoint={node.engine.address}").stdout)[
        "nodes"
    ][0]


def route_to_pod(cluster: Cluster, pod: str, node: Node) -> str:
    """Returns the address at which the pod then reaches this process."""
    network = next(iter(node.inspect()["NetworkSettings"]["Networks"].values()))
    run("ip", "route", "replace", cluster.pod(pod)["podIP"], "via", network["IPAddress"])
    return str(network["Gateway"])


def megabits_a_second(cluster: Cluster, pod: str, gateway: str, inwards: bool, seconds: float = 4) -> float:
    """Between a pod and this process, at the receiver, after a second in which TCP finds its pace."""
    with socket.create_server((gateway, 0)) as server:
        client = f"nc {gateway} {server.getsockname()[1]}"
        script = f"sleep {seconds + 1.5} | {client} >/dev/null" if inwards else f"{client} </dev/zero"
        thread = threading.Thread(
            target=cluster.kubectl,
            args=("exec", pod, "--", "timeout", int(seconds) + 4, "sh", "-c", script),
            kwargs={"status": None},
        )
        thread.start()
        server.settimeout(30)
        with server.accept()[0] as connection:
            # What waits in a large buffer would count as sent.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 128 << 10)
            block, moved, began = bytes(16 << 10), 0, time.monotonic() + 1
            while (now := time.monotonic()) < began + seconds:
                count = connection.send(block) if inwards else len(connection.recv(1 << 20))
                moved += count if now >= began else 0
        thread.join()
    print(f"{moved * 8 / seconds / 1e6:.1f} Mbit/s")
    return moved * 8 / seconds / 1e6
