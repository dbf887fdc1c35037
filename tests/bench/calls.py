"""The calls that one node takes, and what each kind of call costs."""

import io
import re
import stat
import tarfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from bench.speed import SIZES, status_of
from bench.stand_in import only_file_in
from bench.timing import apply_until_ready, report, timed
from harness.cluster import BINDINGS, Cluster
from harness.nodes import Engine, Node
from harness.operator import Operator
from harness.proxy import Call, Proxy

# Millicores and Mi.
SIZE_ON_TRIAL = (2000, 300)


def sends_the_agent(call: Call) -> bool:
    if call.method != "PUT" or "/archive" not in call.path:
        return False
    return bool(only_file_in(call.body).mode & stat.S_IXUSR)


def kind_of(call: Call) -> str:
    if sends_the_agent(call):
        return "PUT the agent"
    words = re.findall(
        r"/(containers|exec|update|archive|start|json|stats|nodes|pods|events|\w+s(?=[/?])|status)", call.path
    )
    return f"{call.method} {'/'.join(word for word in words if word not in ('apis', 'namespaces'))}"


def count(cluster: Cluster, nodes: list[Node]) -> None:
    proxy = Proxy(cluster, Engine())
    operator = Operator(proxy.kubeconfig, proxy.endpoint, "--leader-elect=false").wait_ready()

    def count_apply(name: str, size: tuple[int, int]) -> None:
        proxy.calls.clear()
        apply_until_ready(cluster, {"light": "true"}, *size)
        time.sleep(1)
        calls = Counter(kind_of(call) for call in proxy.calls).most_common()
        each = (f"{kind} {times / len(nodes):.1f}" for kind, times in calls if times >= len(nodes) / 4)
        report(f"{name}, calls for each node", ", ".join(each))

    try:
        count_apply("First apply on trial", SIZE_ON_TRIAL)
        agent = next(only_file_in(call.body) for call in proxy.calls if sends_the_agent(call))
        cluster.delete("bench")
        count_apply("First apply", (2000, 2048))
        count_apply("Shrink", SIZES[0])
        count_apply("Grow", SIZES[1])
        price(cluster, nodes, agent.size)
        cluster.delete("bench")
    finally:
        operator.stop()
        proxy.close()


def archive_of(content: bytes) -> bytes:
    archive = io.BytesIO()
    file = tarfile.TarInfo("lib/bench")
    file.size = len(content)
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.addfile(file, io.BytesIO(content))
    return archive.getvalue()


def store(node: Node, archive: bytes) -> None:
    connection = node.engine.connect()
    path = f"/containers/{node.container}/archive?path=/var"
    connection.request("PUT", path, archive, {"Content-Type": "application/x-tar"})
    assert connection.getresponse().status == 200
    connection.close()


def run_a_command(node: Node) -> None:
    created = node.engine.call("POST", f"/containers/{node.container}/exec", {"Cmd": ["true"], "AttachStdout": True})
    connection = node.engine.connect()
    connection.request("POST", f"/exec/{created['Id']}/start", "{}", {"Content-Type": "application/json"})
    connection.getresponse().read()
    node.engine.get(f"/exec/{created['Id']}/json")


def price(cluster: Cluster, nodes: list[Node], agent_size: int) -> None:
    """Each kind is sent for every node, 8 at a time, with no operator at work."""
    bindings = {binding["spec"]["nodeName"]: binding["metadata"]["name"] for binding in cluster.bindings()}
    cluster.patch("/apis/nodefit.dev/v1alpha1/noderesourceprofiles/bench", {"spec": {"suspend": True}})
    cluster.expect("bench", "Suspended")
    empty_file, large_file = archive_of(b""), archive_of(bytes(agent_size))
    kinds: dict[str, Callable[[Node], object]] = {
        "Engine: inspect": Node.inspect,
        "Engine: update": lambda node: node.update(CpuQuota=100000),
        "Engine: look for a file": lambda node: node.engine.find(f"/containers/{node.container}/archive?path=/var/no"),
        "Engine: store a file": lambda node: store(node, empty_file),
        "Engine: store a file as large as the agent": lambda node: store(node, large_file),
        "Engine: run a command": run_a_command,
        "API server: patch a Node's status": lambda node: cluster.patch(f"{node.path}/status", status_of(*SIZES[1])),
        "API server: list a node's pods": lambda node: cluster.get(
            f"/api/v1/pods?fieldSelector=spec.nodeName={node.name}"
        ),
        "API server: write a binding": lambda node: cluster.patch(
            f"{BINDINGS}/{bindings[node.name]}/status", {"status": {"container": str(time.time())}}
        ),
    }
    with ThreadPoolExecutor(8) as pool:
        for name, send in kinds.items():
            seconds = median(timed(lambda one: list(pool.map(one, nodes)), send) for _ in range(3))
            report(name, f"{seconds * 1000 / len(nodes):.1f} ms for each node")
