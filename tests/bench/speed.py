"""nodefit, a shell loop and the floor, doing the same resize."""

import io
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from json import dumps
from statistics import median

from bench.timing import apply_until_ready, report, summary, timed
from harness.cluster import Cluster
from harness.nodes import Node
from harness.operator import Operator
from harness.sandbox import MI, eventually

# Millicores and Mi. Going from one to the next is a shrink and a growth in turn.
SIZES = [(500, 512), (1000, 1024)]


def status_of(cpu: int, memory: int) -> dict[str, object]:
    figures = {"cpu": f"{cpu}m", "memory": f"{memory}Mi"}
    return {"status": {"capacity": figures, "allocatable": figures}}


def resize_directly(node: Node, cpu: int, memory: int) -> None:
    node.update(CpuQuota=cpu * 100, Memory=memory * MI, MemorySwap=memory * MI)
    node.cluster.patch(f"{node.path}/status", status_of(cpu, memory))


def resize_in_a_loop(nodes: list[Node], cpu: int, memory: int) -> None:
    for node in nodes:
        node.engine.cli(
            "update", f"--cpu-quota={cpu * 100}", f"--memory={memory}m", f"--memory-swap={memory}m", node.name
        )
        node.cluster.kubectl(
            "patch", "node", node.name, "--subresource=status", "--type=merge", "-p", dumps(status_of(cpu, memory))
        )


def look_for_and_store_a_file(node: Node) -> None:
    """What a first apply asks of the engine besides the resize, to keep the originals in the container."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(tarfile.TarInfo("lib/bench"))
    path = f"/containers/{node.container}/archive?path=/var"
    node.engine.find(f"{path}/lib/absent")
    connection = node.engine.connect()
    connection.request("PUT", path, archive.getvalue(), {"Content-Type": "application/x-tar"})
    assert connection.getresponse().status == 200
    connection.close()


def compare(cluster: Cluster, nodes: list[Node], labels: dict[str, str], rounds: int) -> tuple[float, float]:
    """Returns nodefit's median shrink and growth."""
    with ThreadPoolExecutor(8) as pool:

        def resize_all(cpu: int, memory: int) -> None:
            list(pool.map(lambda node: resize_directly(node, cpu, memory), nodes))

        floor = [timed(resize_all, *size) for size in SIZES * (rounds + 1)][2:]
        storing = [timed(lambda: list(pool.map(look_for_and_store_a_file, nodes))) for _ in range(3)]
    what = f"{len(nodes)} nodes" if len(nodes) > 1 else "One node"
    report(f"{what}: floor", summary(floor))
    report(f"{what}: the engine looking for a file and storing one", summary(storing))
    report(f"{what}: nodefit, first apply", summary([apply_until_ready(cluster, labels, 2000, 2048)]))
    times = []
    for size in SIZES * rounds:
        time.sleep(0.2)  # Lets the last round's Events drain.
        times.append(apply_until_ready(cluster, labels, *size))
    for name, some in ("shrink", times[0::2]), ("grow", times[1::2]):
        report(f"{what}: nodefit, {name}", f"{summary(some)}, {median(some) / median(floor):.1f}× the floor")
    return median(times[0::2]), median(times[1::2])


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
        compare(cluster, nodes[:1], {"kubernetes.io/hostname": nodes[0].name}, 15)
        repair(nodes[0])
        cluster.delete("bench")
        slower = max(compare(cluster, nodes, {"light": "true"}, 5))
        report("60 nodes: nodefit against the loop", f"{median(loop) / slower:.1f}× faster")
        cluster.delete("bench")
    finally:
        operator.stop()
