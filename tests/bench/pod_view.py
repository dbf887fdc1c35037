"""What the pod view adds to the start of a container."""

from bench.timing import compare, report, summary
from harness.cluster import PODS
from harness.kind import KindCluster
from harness.nodes import Node
from harness.sandbox import BUSYBOX, equals


def time_a_start(kind: KindCluster, node: Node, name: str) -> float:
    before = seconds_starting(kind, node)
    container = {"name": "main", "image": BUSYBOX, "command": ["true"]}
    spec = {"containers": [container], "restartPolicy": "Never", "nodeName": node.name}
    kind.call("POST", PODS, {"metadata": {"name": name}, "spec": spec})
    equals(lambda: kind.pod(name)["phase"], "Succeeded")
    return seconds_starting(kind, node) - before


def measure(kind: KindCluster) -> None:
    """Pods start in turns, on a node with the view and on one without. Halfway the two change places."""
    kind.nodefit("set", "--role=worker", "--cpus=2", "--memory=4g")
    without, with_view = [], []
    for plain, viewed in kind.workers, reversed(kind.workers):
        kind.nodefit("set", plain.name, "--pod-view=host")
        kind.nodefit("set", viewed.name, "--pod-view=node")
        for index in range(15):
            without.append(time_a_start(kind, plain, f"plain-{index}"))
            with_view.append(time_a_start(kind, viewed, f"viewed-{index}"))
        kind.delete_pods()
    report("kind: starting a container", summary(without))
    compare("kind: with the pod view, against that", with_view, without)
    kind.nodefit("uninstall")


def seconds_starting(kind: KindCluster, node: Node) -> float:
    """In all the kubelet's calls of StartContainer so far."""
    page = kind.kubectl("get", f"--raw={node.path}/proxy/metrics").stdout
    series = 'kubelet_runtime_operations_duration_seconds_sum{operation_type="start_container"} '
    return float(page.split(series)[1].split()[0]) if series in page else 0
