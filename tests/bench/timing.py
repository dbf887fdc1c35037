import json
import os
import statistics
import time
from collections.abc import Callable
from typing import Any

from harness.cluster import PROFILES, Cluster, profile, ready_condition

ROUNDS = int(os.environ.get("ROUNDS", "3"))


def timed(action: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def summary(seconds: list[float]) -> str:
    median, least, most = (value * 1000 for value in (statistics.median(seconds), min(seconds), max(seconds)))
    return f"{median:.0f} ms ({least:.0f}–{most:.0f}, n={len(seconds)})"


def report(measure: str, result: str) -> None:
    print(f"| {measure} | {result} |", flush=True)


def compare(name: str, ours: list[float], theirs: list[float]) -> None:
    report(name, f"{summary(ours)}, {statistics.median(ours) / statistics.median(theirs):.2f}×")


def apply_until_ready(cluster: Cluster, labels: dict[str, str], cpu: int, memory: int, **spec: Any) -> float:
    """Seconds from sending a profile, with millicores and Mi, until a watch shows it Ready at that size."""
    limits = {"cpu": f"{cpu}m", "memory": f"{memory}Mi"}
    spec.setdefault("kubelet", {"sync": "Never"})
    connection = cluster.connect()
    connection.request("GET", f"{PROFILES}?watch=true&resourceVersion=0&timeoutSeconds=300")
    events = connection.getresponse()
    started = time.perf_counter()
    cluster.apply(profile("bench", nodeSelector={"matchLabels": labels}, limits=limits, **spec))
    for line in events:
        item = json.loads(line)["object"]
        if item["spec"]["limits"] == limits and ready_condition(item)["reason"] == "Sized":
            connection.close()
            return time.perf_counter() - started
    raise TimeoutError(cluster.condition("bench"))
