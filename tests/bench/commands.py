"""Every command on the real kind, beside the same work by hand with docker and kubectl."""

import json
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from bench.timing import ROUNDS, apply_until_ready, compare, report, summary, timed
from harness.cluster import PODS
from harness.kind import KindCluster
from harness.nodes import Node
from harness.operator import Operator
from harness.sandbox import BUSYBOX, NODEFIT, equals, run

AWAIT_KUBELET = "until (exec 3<>/dev/tcp/127.0.0.1/10248) 2>/dev/null; do sleep 0.05; done"
# A kubelet opens this socket once it has accepted its settings and sized its pods' cgroup.
AWAIT_SOCKET = "until [ /var/lib/kubelet/device-plugins/kubelet.sock -nt /run/restarted ]; do sleep 0.05; done"
# A kubelet that has read its pods from the API server fetches a new token for each. nodefit waits for this sign.
AWAIT_PODS = (
    "until find /var/lib/kubelet/pods -maxdepth 5 -name ..data -newer /run/restarted | grep -q .; do sleep 0.05; done"
)
# Seconds. For this long after a kubelet's restart, `status` samples the node's CPU use itself.
YOUNG_KUBELET = 31
# Seconds. A kubelet that has just started keeps its node busy, and nodefit would wait for new pods to age.
SETTLE = 13
# In another PID namespace nodefit cannot read the host's cgroups, as in a Deployment or under Docker Desktop.
APART_FROM_HOST = ("unshare", "--pid", "--fork", "--mount-proc")

BY_HAND = {
    "one command in each node": [
        "status",
        "status, apart from the host",
        "status, just after a kubelet restart",
        "doctor",
        "top",
        "plan",
        "export",
    ],
    "update, command and patch": [
        "a change of CPU",
        "a change of CPU, apart from the host",
        "a change of CPU, by the operator",
        "undo of a change of CPU",
    ],
    "update and kubelet restart": [
        "by hand, the same until the kubelet's socket opens",
        "by hand, the same until the kubelet serves its pods",
        "the first set",
        "a change of memory",
        "a change of memory, apart from the host",
        "a change of memory, by the operator",
        "uninstall",
    ],
}


def run_a_command(node: Node) -> None:
    node.engine.cli("exec", node.name, "true")


def resize_live(node: Node) -> None:
    node.engine.cli("update", "--cpu-quota=200000", node.name)
    run_a_command(node)
    status = json.dumps({"status": {"capacity": {"cpu": "2"}}})
    node.cluster.kubectl("patch", "node", node.name, "--subresource=status", "--type=merge", "--patch", status)


def resize_with_restart(node: Node, wait: str = AWAIT_KUBELET) -> None:
    node.engine.cli("update", "--cpu-quota=200000", "--memory=4g", "--memory-swap=4g", node.name)
    node.engine.cli("exec", node.name, "bash", "-c", f"touch /run/restarted; systemctl restart kubelet; {wait}")


class Round:
    """Each way is timed in every round, because the machine's own speed drifts."""

    def __init__(self, kind: KindCluster, times: dict[str, list[float]]) -> None:
        self.kind = kind
        self.nodes = [kind.control_plane, *kind.workers]
        self.times = times

    def time(self, name: str, action: Callable[..., Any], *arguments: Any) -> None:
        self.times[name].append(timed(action, *arguments))

    def by_hand(self, name: str, work: Callable[[Node], None]) -> None:
        with ThreadPoolExecutor(len(self.nodes)) as pool:
            self.time(name, lambda: list(pool.map(work, self.nodes)))

    def command(self, name: str, *arguments: str) -> None:
        prefix = APART_FROM_HOST if "apart" in name else ()
        environment = {"KUBECONFIG": str(self.kind.kubeconfig)}
        self.time(name, lambda: run(*prefix, NODEFIT, *arguments, env=environment))

    def settle(self, seconds: float = SETTLE / 3) -> None:
        time.sleep(seconds)
        self.kind.wait_settled()

    def unsized(self) -> None:
        for _ in range(3):
            self.by_hand("one command in each node", run_a_command)
            self.by_hand("update, command and patch", resize_live)
        self.by_hand("update and kubelet restart", resize_with_restart)
        for until, wait in ("the kubelet's socket opens", AWAIT_SOCKET), ("the kubelet serves its pods", AWAIT_PODS):
            self.settle()
            self.by_hand(f"by hand, the same until {until}", partial(resize_with_restart, wait=wait))
        for node in self.nodes:
            node.update(CpuQuota=-1, Memory=1 << 61, MemorySwap=1 << 62)
        self.settle()

    def through_commands(self) -> None:
        self.command("the first set", "set", "--cpus=2", "--memory=4g")
        restarted = time.monotonic()
        self.settle()
        for _ in range(3):
            self.command("status, just after a kubelet restart", "status")
            self.command("doctor", "doctor")
        self.command("top", "top")
        self.command("plan", "set", "--cpus=1.5", "--dry-run")
        self.command("export", "export")
        for name in "a change of CPU", "a change of CPU, apart from the host":
            self.command(name, "set", "--cpus=1.5")
            self.command("undo of a change of CPU", "undo")
        time.sleep(max(0, restarted + YOUNG_KUBELET - time.monotonic()))
        for _ in range(3):
            self.command("status", "status")
            self.command("status, apart from the host", "status")
        for name, memory in ("a change of memory", "5g"), ("a change of memory, apart from the host", "4g"):
            self.command(name, "set", f"--memory={memory}")
            self.settle()

    def through_operator(self) -> None:
        operator = Operator(self.kind.kubeconfig).wait_ready()
        try:
            self.apply(2000, 4096)
            for cpu in 1500, 2000:
                self.times["a change of CPU, by the operator"].append(self.apply(cpu, 4096))
            self.times["a change of memory, by the operator"].append(self.apply(2000, 5120))
        finally:
            operator.stop()
        self.settle()
        self.command("uninstall", "uninstall")
        self.settle()

    def apply(self, cpu: int, memory: int) -> float:
        return apply_until_ready(self.kind, {}, cpu, memory, priority=5000, kubelet={"evictionMemory": "100Mi"})


def start_pods(kind: KindCluster, count: int) -> None:
    container = {"name": "main", "image": BUSYBOX, "command": ["sleep", "inf"]}
    for number in range(count):
        node = kind.workers[number % len(kind.workers)]
        spec = {"containers": [container], "nodeName": node.name, "terminationGracePeriodSeconds": 1}
        kind.call("POST", PODS, {"metadata": {"name": f"idle-{number}"}, "spec": spec})
    equals(lambda: sum(pod["status"]["phase"] == "Running" for pod in kind.get(PODS)["items"]), count, 600)


def measure(kind: KindCluster) -> None:
    for pods in 0, 100:
        start_pods(kind, pods)
        time.sleep(SETTLE)
        times: dict[str, list[float]] = defaultdict(list)
        for _ in range(ROUNDS):
            one = Round(kind, times)
            one.unsized()
            one.through_commands()
            one.through_operator()
        cluster = f"{len(kind.workers) + 1} nodes, {pods} pods"
        for by_hand, names in BY_HAND.items():
            report(f"{cluster}: by hand, {by_hand}", summary(times[by_hand]))
            for name in names:
                compare(f"{cluster}: {name}", times[name], times[by_hand])
    kind.delete_pods()
