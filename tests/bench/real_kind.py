"""Whole commands on a real kind cluster of three nodes, beside the same work sent by hand."""

import time
from concurrent.futures import ThreadPoolExecutor

from bench import pools
from bench.timing import ROUNDS, compare, report, summary, timed
from harness.cluster import PODS
from harness.kind import KindCluster
from harness.nodes import Node
from harness.sandbox import BUSYBOX, NODEFIT, equals, released_binary
from harness.sandbox import run as run_command

PROBES_SETTLE = 25  # Seconds. CoreDNS is probed every 10.
AWAIT_KUBELET = "until (exec 3<>/dev/tcp/127.0.0.1/10248) 2>/dev/null; do sleep 0.05; done"


def size_by_hand(node: Node) -> None:
    node.engine.cli("update", "--cpu-quota=200000", "--memory=4g", "--memory-swap=4g", node.name)
    node.engine.cli("exec", node.name, "bash", "-c", f"systemctl restart kubelet; {AWAIT_KUBELET}")


def last_unready(kind: KindCluster) -> float:
    """Seconds from now until the last moment at which a system pod is unready."""
    started, last = time.perf_counter(), 0.0
    while (waited := time.perf_counter() - started) < PROBES_SETTLE:
        if not kind.system_pods_are_ready():
            last = waited
        time.sleep(0.2)
    return last


def time_next_sets(kind: KindCluster, program: str) -> list[float]:
    def size(memory: str) -> None:
        run_command(program, "set", "--cpus=2", f"--memory={memory}", env={"KUBECONFIG": str(kind.kubeconfig)})

    size("4g")
    times = [timed(size, memory) for _ in range(6) for memory in ("5g", "4g")]
    kind.nodefit("uninstall")
    return times


def compare_releases(kind: KindCluster) -> None:
    """The next `set`, by this release and by the last. They take turns, because the machine's own speed drifts."""
    ours, theirs = [], []
    for _ in range(ROUNDS):
        theirs += time_next_sets(kind, released_binary("second"))
        ours += time_next_sets(kind, NODEFIT)
    report("kind: the next set of the last release, growing and shrinking", summary(theirs))
    compare("kind: that of this one, against that", ours, theirs)


def time_a_start(kind: KindCluster, node: Node, name: str) -> float:
    before = seconds_starting(kind, node)
    container = {"name": "main", "image": BUSYBOX, "command": ["true"]}
    spec = {"containers": [container], "restartPolicy": "Never", "nodeName": node.name}
    kind.call("POST", PODS, {"metadata": {"name": name}, "spec": spec})
    equals(lambda: kind.pod(name)["phase"], "Succeeded")
    return seconds_starting(kind, node) - before


def price_pod_view(kind: KindCluster) -> None:
    """Pods start in turns, on a node with the view and on one without. Halfway the two change places."""
    kind.nodefit("set", "--role=worker", "--cpus=2", "--memory=4g")
    without, with_view = [], []
    for plain, viewed in kind.workers, reversed(kind.workers):
        kind.nodefit("set", plain.name, "--pod-view=host")
        kind.nodefit("set", viewed.name, "--pod-view=node")
        for index in range(50):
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


def measure(kind: KindCluster) -> None:
    nodes = [kind.control_plane, *kind.workers]
    by_hand, recovered, first, grow, shrink, workers, tops = [], [], [], [], [], [], []
    for _ in range(ROUNDS):
        with ThreadPoolExecutor() as pool:
            by_hand.append(timed(lambda: list(pool.map(size_by_hand, nodes))))
        recovered.append(by_hand[-1] + last_unready(kind))
        for node in nodes:
            node.update(CpuQuota=-1, Memory=1 << 61, MemorySwap=1 << 62)
        workers.append(timed(kind.wait_settled().nodefit, "set", "--role=worker", "--cpus=2", "--memory=4g"))
        kind.nodefit("uninstall")
        first.append(timed(kind.wait_settled().nodefit, "set", "--cpus=2", "--memory=4g"))
        for _ in range(3):
            grow.append(timed(kind.nodefit, "set", "--memory=5g"))
            shrink.append(timed(kind.nodefit, "set", "--memory=4g"))
        tops += [timed(kind.nodefit, "top") for _ in range(5)]
        pairs = [(timed(kind.nodefit, "status"), timed(kind.kubectl, "get", "nodes")) for _ in range(20)]
        kind.nodefit("uninstall")
    report("kind: updates and kubelet restarts by hand", summary(by_hand))
    compare("kind: the first set, against that", first, by_hand)
    compare("kind: the first set of the workers alone, against that", workers, by_hand)
    report("kind: by hand, until the system pods are ready again", summary(recovered))
    compare("kind: the first set, against that", first, recovered)
    compare("kind: the next set, growing, against the first", grow, first)
    compare("kind: the next set, shrinking, against the first", shrink, first)
    report("kind: top", summary(tops))
    report("kind: kubectl get nodes", summary([theirs for _, theirs in pairs]))
    compare("kind: status, against that", [ours for ours, _ in pairs], [theirs for _, theirs in pairs])


PARTS = {"kind": measure, "releases": compare_releases, "pod-view": price_pod_view, "pools": pools.measure}


def run(names: list[str]) -> None:
    kind = KindCluster("--config=examples/clusters/kind.yaml")
    try:
        kind.turn_policy_on()
        for name in names:
            PARTS[name](kind.wait_settled())
    finally:
        kind.remove()
