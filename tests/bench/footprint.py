"""Memory, CPU, threads and descriptors."""

import os
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench.stand_in import StandInEngine
from bench.timing import apply_until_ready, report
from harness.cluster import NODES, Cluster
from harness.nodes import Engine, Node
from harness.operator import Operator
from harness.proxy import Proxy
from harness.sandbox import sandbox

# As kind's nodes have. The engine mounts it anew for each file that it copies.
WITH_VOLUME: dict[str, Any] = {"Mounts": [{"Type": "volume", "Target": "/var"}]}


def status_field(operator: Operator, name: str) -> int:
    return int(re.findall(rf"{name}:\s+(\d+)", Path(f"/proc/{operator.process.pid}/status").read_text())[0])


def resident(operator: Operator) -> str:
    return f"{status_field(operator, 'VmRSS') / 1024:.1f} MiB"


def cpu_seconds(operator: Operator) -> float:
    threads = Path(f"/proc/{operator.process.pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def start_with_kubelet(cluster: Cluster, name: str) -> Node:
    """On kind's own image, since the imitations' kubelets do not start on Kubernetes 1.35 and later."""
    sandbox("kind-image")
    return Node(cluster, name).start("kind-image")


def settled(cluster: Cluster, nodes: list[Node]) -> None:
    real = [start_with_kubelet(cluster, f"real-{index}") for index in range(3)]
    for node in real:
        node.wait_ready().label(light="true")
    operator = Operator(cluster.kubeconfig).wait_ready()
    try:
        for size in (500, 512), (1000, 1024):
            apply_until_ready(cluster, {"light": "true"}, *size)
        time.sleep(2)
        cpu = cpu_seconds(operator)
        with cluster.watching(real[0]) as reports:
            before = operator.metric("workqueue_adds_total")
            time.sleep(60)
        share = (cpu_seconds(operator) - cpu) / 60
        reconciles = operator.metric("workqueue_adds_total") - before
        report(
            f"Settled for 60 s, 3 kubelets reporting {len(reports) - 1} times each",
            f"{share:.2%} of a core, {reconciles:.0f} reconciles",
        )
        report(f"Resident with {len(nodes) + len(real)} nodes", resident(operator))
        cluster.delete("bench")
    finally:
        operator.stop()
    for node in real:
        node.remove()


def churn(cluster: Cluster, nodes: list[Node]) -> None:
    seeded = random.Random(0)
    operator = Operator(cluster.kubeconfig).wait_ready()
    started, rounds = time.monotonic(), 0
    try:
        for minute in 1, 2, 4, 6, 8, 10:
            while time.monotonic() - started < minute * 60:
                rounds += 1
                apply_until_ready(cluster, {"light": "true"}, 500 + rounds, seeded.randrange(256, 2048))
                seeded.choice(nodes).update(CpuQuota=20000)
                replaced = seeded.choice(nodes)
                replaced.remove()
                replaced.start_light(**WITH_VOLUME)
                time.sleep(1)
            descriptors = len(os.listdir(f"/proc/{operator.process.pid}/fd"))
            report(
                f"Churn, minute {minute}, {rounds} rounds",
                f"{resident(operator)}, {status_field(operator, 'Threads')} threads, {descriptors} descriptors",
            )
        cluster.delete("bench")
    finally:
        operator.stop()


def scale(cluster: Cluster, nodes: list[Node]) -> None:
    template = start_with_kubelet(cluster, "template").wait_ready()
    sample = template.object()
    template.remove()
    sample["status"]["images"] = [
        {"names": [f"example.test/image-{i}@sha256:{i:064}"], "sizeBytes": 10**8} for i in range(50)
    ]
    sample["status"]["nodeInfo"]["machineID"] = ""

    def register(index: int) -> None:
        name = f"many-{index}"
        labels = sample["metadata"]["labels"] | {"kubernetes.io/hostname": name, "many": "true"}
        cluster.call("POST", NODES, {"metadata": {"name": name, "labels": labels}, "status": sample["status"]})

    registered = 0
    for count in 60, 600, 5000 - len(nodes):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(register, range(registered, count)))
        registered = count
        proxy = Proxy(cluster, Engine())
        proxy.rule = StandInEngine([f"many-{index}" for index in range(min(count, 600))]).answer
        operator = Operator(cluster.kubeconfig, proxy.endpoint).wait_ready()
        try:
            if count > 600:
                report(
                    "Resident with 5,000 Node objects",
                    f"{resident(operator)}, at most {status_field(operator, 'VmHWM') / 1024:.1f} MiB",
                )
                continue
            first, second = (apply_until_ready(cluster, {"many": "true"}, *size) for size in ((500, 512), (1000, 1024)))
            report(
                f"{count} nodes on a stand-in engine",
                f"first apply {first:.1f} s, grow {second:.1f} s, {resident(operator)}",
            )
            cluster.delete("bench")
        finally:
            operator.stop()
            proxy.close()
