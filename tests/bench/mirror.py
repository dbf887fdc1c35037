"""`nodefit mirror` on large lists of Nodes, as kubectl writes them."""

import json
import os
import subprocess
import time
from typing import Any

import yaml  # type: ignore[import]

from bench.timing import report
from harness.sandbox import NODEFIT, STATE


def node(number: int) -> dict[str, Any]:
    """About 10 KB, most of it in the list of images, as on a real cluster."""
    labels = {"eks.amazonaws.com/nodegroup": f"pool-{number % 4}", "topology.kubernetes.io/zone": f"zone-{number % 3}"}
    labels |= {f"example.com/label-{index}": "value" for index in range(20)}
    figures = {"cpu": "8", "memory": "32386520Ki", "pods": "58"}
    images = [
        {
            "names": [f"registry.example/image-{index}@sha256:{index:064x}", f"registry.example/image-{index}:v1"],
            "sizeBytes": 10**8,
        }
        for index in range(50)
    ]
    status = {"capacity": figures, "allocatable": dict(figures), "images": images}
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": f"n{number}", "labels": labels}, "status": status}


def run() -> None:
    file = STATE / "nodes"
    for form in "yaml", "json":
        texts = [yaml.dump([node(n)]) if form == "yaml" else json.dumps(node(n), indent=4) for n in range(12)]
        for count in 500, 5000:
            items = (texts[n % 12] for n in range(count))
            with file.open("w") as out:
                out.write("apiVersion: v1\nitems:\n" if form == "yaml" else '{"apiVersion": "v1", "items": [')
                for index, item in enumerate(items):
                    out.write("," + item if index and form == "json" else item)
                out.write("kind: List\n" if form == "yaml" else '], "kind": "List"}')
            started = time.perf_counter()
            command = subprocess.Popen(
                [NODEFIT, "mirror", file, "--dry-run", "-o=yaml"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(command.pid, 0)
            assert status == 0
            seconds = time.perf_counter() - started
            report(
                f"mirror: {count} Nodes, {file.stat().st_size >> 20} MiB of {form}",
                f"{seconds:.1f} s, {usage.ru_maxrss >> 10} MiB",
            )
    file.unlink()
