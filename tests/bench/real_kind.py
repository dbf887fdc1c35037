"""Whole commands on a real kind cluster of three nodes, beside the same work sent by hand."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from bench.timing import report, summary, timed
from harness.kind import KindCluster
from harness.nodes import Node

ROUNDS = 3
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


def compare(name: str, ours: list[float], theirs: list[float]) -> None:
    report(name, f"{summary(ours)}, {median(ours) / median(theirs):.2f}×")


def price_status(kind: KindCluster) -> None:
    """What `status` asks about each node, beyond the lists that it reads once."""
    node = kind.workers[0]
    calls = {
        "its machine ID": lambda: node.engine.get(f"/containers/{node.container}/archive?path=/etc/machine-id"),
        "its container": node.inspect,
        "its kubelet's CPU use": lambda: kind.get(f"{node.path}/proxy/stats/summary?only_cpu_and_memory=true"),
    }
    for name, send in calls.items():
        report(f"kind: reading {name}, for one node", summary([timed(send) for _ in range(20)]))


def measure(kind: KindCluster) -> None:
    nodes = [kind.control_plane, *kind.workers]
    by_hand, recovered, first, grow, shrink, workers = [], [], [], [], [], []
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
        pairs = [(timed(kind.nodefit, "status"), timed(kind.kubectl, "get", "nodes")) for _ in range(20)]
        kind.nodefit("uninstall")
    report("kind: updates and kubelet restarts by hand", summary(by_hand))
    compare("kind: the first set, against that", first, by_hand)
    compare("kind: the first set of the workers alone, against that", workers, by_hand)
    report("kind: by hand, until the system pods are ready again", summary(recovered))
    compare("kind: the first set, against that", first, recovered)
    compare("kind: the next set, growing, against the first", grow, first)
    compare("kind: the next set, shrinking, against the first", shrink, first)
    report("kind: kubectl get nodes", summary([theirs for _, theirs in pairs]))
    compare("kind: status, against that", [ours for ours, _ in pairs], [theirs for _, theirs in pairs])


def run() -> None:
    kind = KindCluster("--config=examples/clusters/kind.yaml")
    try:
        kind.turn_policy_on()
        measure(kind.wait_settled())
        price_status(kind)
    finally:
        kind.remove()
