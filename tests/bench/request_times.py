"""Where the time of a first apply goes, from the operator's own log of its requests."""

import json
import re
from collections import defaultdict

from bench.timing import apply_until_ready, report
from harness.cluster import Cluster
from harness.nodes import Node
from harness.operator import Operator

WORKERS = 8
# A request is of the first kind whose pattern matches its method and target.
KINDS = {
    "storing files": r"^PUT .*/archive",
    "running commands": r"/exec\b",
    "updating containers": r"/containers/.*/update",
    "reading containers and their files": r"/containers/",
    "other requests": r"",
}


def seconds_by_kind(log: str) -> dict[str, float]:
    seconds: dict[str, float] = defaultdict(float)
    for line in map(json.loads, log.splitlines()):
        if line["msg"] == "request":
            request = f"{line['method']} {line['target']}"
            kind = next(kind for kind, pattern in KINDS.items() if re.search(pattern, request))
            seconds[kind] += int(line["ms"]) / 1000
    return seconds


def measure(cluster: Cluster, nodes: list[Node]) -> None:
    flags = f"--workers={WORKERS}", "--log-level=debug", "--log-format=json"
    operator = Operator(cluster.kubeconfig, *flags).wait_ready()
    try:
        for memory in 2048, 300:
            logged_before = len(operator.log())
            whole = apply_until_ready(cluster, {"light": "true"}, 2000, memory)
            seconds = seconds_by_kind(operator.log()[logged_before:])
            what = f"{len(nodes)} nodes, {memory}Mi"
            report(f"{what}: the first apply", f"{whole:.1f} s")
            for kind in KINDS:
                report(f"{what}: {kind}", f"{seconds[kind] / WORKERS:.1f} s for each worker")
            cluster.delete("bench")
    finally:
        operator.stop()
