"""nodefit, a shell loop and the floor, doing the same resize."""

import time
from concurrent.futures import ThreadPoolExecutor
from json import dumps
from statistics import median

from bench.timing import apply_until_ready, report, summary, timed
from harness.cluster import Cluster
from harness.nodes import Node
from harness.operator import Operator
from harness.sandbox import MI, NODEFIT, eventually, released_binary

# Millicores and Mi. Going from one to the next is a shrink and a growth in turn.
SIZES = [(500, 512), (1000, 1024)]


def status_of(cpu: int, memory: int) -> dict[str, object]:
    figures = {"cpu": f"{cpu}m", "memory": f"{memory}Mi"}
    return {"status": {"capacity": figures, "allocatable": figures}}


def resize_directly(node: Node, cpu: int, memory: int) -> None:
    node.update(CpuQuota=cpu * 100, Memory=memory * MI, MemorySwap=memory * MI)
    node.cluster.patch(f"{node.path}/status", status_of(cpu, memory))


def lift_directly(node: Node) -> None:
    node.update(CpuQuota=-1, Memory=1 << 61, MemorySwap=1 << 62)
    node.cluster.patch(f"{node.path}/status", status_of(64_000, 65_536))


def resize_in_a_loop(nodes: list[Node], cpu: int, memory: int) -> None:
    for node in nodes:
        node.engine.cli(
            "update", f"--cpu-quota={cpu * 100}", f"--memory={memory}m", f"--memory-swap={memory}m", node.name
        )
        node.cluster.kubectl(
            "patch", "node", node.name, "--subresource=status", "--type=merge", "-p", dumps(status_of(cpu, memory))
        )


def compare(cluster: Cluster, nodes: list[Node], labels: dict[str, str], rounds: int) -> float:
    """Returns the slower of nodefit's median shrink and growth. The floor is taken between nodefit's own runs."""
    times: dict[str, list[float]] = {"floor": [], "first apply": [], "shrink": [], "grow": []}
    with ThreadPoolExecutor(8) as pool:

        def resize_all(cpu: int, memory: int) -> None:
            list(pool.map(lambda node: resize_directly(node, cpu, memory), nodes))

        for _ in range(rounds):
            times["floor"] += [timed(resize_all, *size) for size in SIZES]
            list(pool.map(lift_directly, nodes))
            for name, size in ("first apply", (2000, 2048)), ("shrink", SIZES[0]), ("grow", SIZES[1]):
                time.sleep(0.3)  # Lets the last change's Events drain.
                times[name].append(apply_until_ready(cluster, labels, *size))
            cluster.delete("bench")
            time.sleep(1)
    what = f"{len(nodes)} nodes" if len(nodes) > 1 else "One node"
    for name, some in times.items():
        report(f"{what}: {name}", f"{summary(some)}, {median(some) / median(times['floor']):.2f}× the floor")
    return max(median(times["shrink"]), median(times["grow"]))


def repair(node: Node) -> None:
    updates, repairs = [], []
    for _ in range(30):
        time.sleep(0.2)
        updates.append(timed(lambda: node.update(CpuQuota=30000)))
        repairs.append(timed(eventually, lambda: node.limits()["cpu"] == 1000, 10, 0.002))
    report("One engine update", summary(updates))
    report("A CPU limit repaired", f"{summary(repairs)}, {median(repairs) / median(updates):.1f}× one update")


def resize(cluster: Cluster, nodes: list[Node]) -> None:
    loop = [timed(resize_in_a_loop, nodes, *size) for size in [*SIZES, SIZES[0]]]
    report("60 nodes: a loop of docker update and kubectl patch", summary(loop))
    operator = Operator(cluster.kubeconfig).wait_ready()
    try:
        apply_until_ready(cluster, {"kubernetes.io/hostname": nodes[1].name}, *SIZES[0])  # Installs the policy.
        cluster.delete("bench")
        first = {"kubernetes.io/hostname": nodes[0].name}
        compare(cluster, nodes[:1], first, 15)
        apply_until_ready(cluster, first, *SIZES[1])
        repair(nodes[0])
        cluster.delete("bench")
        slower = compare(cluster, nodes, {"light": "true"}, 5)
        report("60 nodes: nodefit against the loop", f"{median(loop) / slower:.1f}× faster")
    finally:
        operator.stop()


def first_apply(cluster: Cluster, nodes: list[Node]) -> None:
    """Beside commit f924731, which had no agent and no record to read back. 300Mi puts each node on trial."""
    earlier = released_binary("second")
    for memory in 2048, 300:
        times: dict[str, list[float]] = {earlier: [], NODEFIT: []}
        for binary in earlier, NODEFIT, NODEFIT, earlier:
            operator = Operator(cluster.kubeconfig, binary=binary).wait_ready()
            try:
                times[binary].append(apply_until_ready(cluster, {"light": "true"}, 2000, memory))
                cluster.delete("bench")
            finally:
                operator.stop()
        what = f"{len(nodes)} nodes: the first apply of {memory}Mi"
        report(f"{what}, at f924731", summary(times[earlier]))
        report(what, f"{summary(times[NODEFIT])}, {median(times[NODEFIT]) / median(times[earlier]):.2f}×")
