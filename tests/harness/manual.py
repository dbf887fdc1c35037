"""Runs the lines that the manual shows."""

import os
import re
from pathlib import Path

from harness.cluster import Cluster
from harness.sandbox import NODEFIT, ROOT, run


def sessions(page: str) -> list[tuple[str, list[str]]]:
    """Each command in the page's console blocks, with the lines that it is shown to print."""
    found: list[tuple[str, list[str]]] = []
    for block in re.findall(r"```console\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        for line in block.splitlines():
            if line.startswith("$ "):
                found.append((line[2:], []))
            elif line:
                found[-1][1].append(line)
    return found


def follow(page: str, cluster: Cluster, directory: Path) -> int:
    """Returns how many commands there were. A shown line must be printed, but for its figures and its spacing where it
    tells of the host. One that begins with "error:" stands for an exit status of 1."""

    def shape(line: str) -> str:
        of_the_host = line.startswith(("Left for", "Limits total")) or "   " in line
        return " ".join((re.sub(r"\b\d[\d.]*(m|[KMG]i)?\b", "N", line) if of_the_host else line).split())

    (directory / "examples").symlink_to(ROOT / "examples")
    environment = {"KUBECONFIG": str(cluster.kubeconfig), "PATH": f"{Path(NODEFIT).parent}:{os.environ['PATH']}"}
    for command, shown in sessions(page):
        fails = any(line.startswith("error:") for line in shown)
        done = run("bash", "-o", "pipefail", "-c", command, cwd=directory, env=environment, status=int(fails))
        printed = {shape(line) for line in (done.stdout + done.stderr).splitlines()}
        assert [line for line in shown if shape(line) not in printed] == [], f"{command}\n{done.stdout}{done.stderr}"
    return len(sessions(page))
