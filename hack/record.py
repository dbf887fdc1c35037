"""Runs a few commands on a new kind cluster, and draws what they print as a terminal."""

import os
import sys
from html import escape
from pathlib import Path

from harness.kind import KindCluster
from harness.sandbox import NODEFIT, run

COLUMNS = "NAME:.metadata.name,MEMORY:.status.capacity.memory"
COMMANDS = (
    "nodefit set --cpus 2 --memory 4g",
    "nodefit scale gpu --replicas 2 --memory 2g --capacity nvidia.com/gpu=1",
    f"kubectl get nodes -o custom-columns={COLUMNS}",
)
COLOURS = {"$": "#79c0ff", "✓": "#7ee787", "…": "#8b949e"}
WIDTH, LINE_HEIGHT, MARGIN = 800, 17, 14


def transcript(kind: KindCluster) -> list[str]:
    environment = {"KUBECONFIG": str(kind.kubeconfig), "PATH": f"{Path(NODEFIT).parent}:{os.environ['PATH']}"}
    lines: list[str] = []
    for command in COMMANDS:
        lines += [f"$ {command}", *run("bash", "-c", f"{command} 2>&1", env=environment).stdout.splitlines()]
    return lines


def drawing(lines: list[str]) -> str:
    height = len(lines) * LINE_HEIGHT + 2 * MARGIN
    texts = (
        f'<text x="{MARGIN}" y="{MARGIN + number * LINE_HEIGHT - 4}" fill="{COLOURS.get(line[:1], "#e6edf3")}" '
        f'xml:space="preserve">{escape(line)}</text>\n'
        for number, line in enumerate(lines, start=1)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'font-family="monospace" font-size="13">\n'
        f'<rect width="100%" height="100%" rx="6" fill="#0d1117"/>\n{"".join(texts)}</svg>\n'
    )


cluster = KindCluster()
try:
    Path(sys.argv[1]).write_text(drawing(transcript(cluster.wait_settled())))
finally:
    cluster.remove()
