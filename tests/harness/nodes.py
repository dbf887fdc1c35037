"""Engines and node containers. Limits are read from the cgroup, and never through nodefit."""

import contextlib
import http.client
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.cluster import NODES, Cluster
from harness.rest import Rest, UnixConnection
from harness.sandbox import BUSYBOX, STATE, eventually, run, sandbox

ALLOWED_CPUS = "grep Cpus_allowed_list /proc/1/status | cut -f2"
RUNTIMES = "/var/runtimes"
UNLIMITED = {"cpu": None, "memory": None, "swap": None, "pids": None}
KIND_LABELS = {"io.x-k8s.kind.cluster": "light", "io.x-k8s.kind.role": "worker"}


class Engine(Rest):
    def __init__(self, name: str = "docker") -> None:
        """`name` is docker, podman, or the tcp:// address of another Docker."""
        self.name = name
        self.remote = name.startswith("tcp://")
        self.socket = str(STATE / f"engine/{name}.sock")
        self.address = name if self.remote else f"unix://{self.socket}"
        super().__init__(lambda: http.client.HTTPConnection(name[6:]) if self.remote else UnixConnection(self.socket))

    def cli(self, *arguments: Any, **options: Any) -> str:
        program = ["podman"] if self.name == "podman" else ["docker", "--host", self.address]
        return run(*program, *arguments, **options).stdout.strip()


class Node:
    def __init__(self, cluster: Cluster, name: str, engine: Engine | None = None, container: str = "") -> None:
        self.cluster = cluster
        self.name = name
        self.container = container or name
        self.engine = engine or Engine()
        self.path = f"{NODES}/{name}"

    def start(self, tool: str, *flags: str, k3s: str = "agent") -> "Node":
        """Starts a real node, unless its container exists."""
        if self.engine.find(f"/containers/{self.container}/json") is None:
            sandbox(
                "node",
                self.cluster.name,
                self.name,
                tool,
                *flags,
                SANDBOX_ENGINE=self.engine.name,
                SANDBOX_CONTAINER=self.container,
                K3S_ARGUMENTS=k3s,
            )
        return self

    def start_light(self, labels: dict[str, str] = KIND_LABELS, **host_config: Any) -> "Node":
        """A real container and a real Node, with no kubelet between them."""
        self.create_light_container(labels, **host_config)
        self.register()
        return self

    def create_light_container(self, labels: dict[str, str] = KIND_LABELS, **host_config: Any) -> None:
        config = {"Image": BUSYBOX, "Hostname": self.name, "Labels": labels, "StopSignal": "KILL"}
        config_of_host = {"NetworkMode": "none"} | host_config
        self.engine.call("POST", f"/containers/create?name={self.container}", config | {"HostConfig": config_of_host})
        self.engine.call("POST", f"/containers/{self.container}/start")

    def register(self, **status: Any) -> None:
        host = {"cpu": str(os.cpu_count()), "memory": "64Gi", "pods": "110"}
        metadata = {"name": self.name, "labels": {"kubernetes.io/hostname": self.name, "light": "true"}}
        self.cluster.call(
            "POST", NODES, {"metadata": metadata, "status": {"capacity": host, "allocatable": host} | status}
        )
        self.send_heartbeat()

    def send_heartbeat(self) -> None:
        """Without one, the control plane holds the silence of an earlier Node of this name against this one."""
        leases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
        now = time.strftime("%Y-%m-%dT%H:%M:%S.000000Z", time.gmtime())
        self.cluster.find(f"{leases}/{self.name}", "DELETE")
        self.cluster.call("POST", leases, {"metadata": {"name": self.name}, "spec": {"renewTime": now}})

    def remove_container(self) -> None:
        self.engine.find(f"/containers/{self.container}?force=true&v=true", "DELETE")

    def remove(self) -> None:
        self.remove_container()
        self.cluster.find(self.path, "DELETE")

    def object(self) -> Any:
        return self.cluster.get(self.path)

    def inspect(self) -> Any:
        return self.engine.get(f"/containers/{self.container}/json")

    def update(self, **resources: Any) -> None:
        self.engine.call("POST", f"/containers/{self.container}/update", resources)

    def sh(self, script: str) -> str:
        return self.engine.cli("exec", self.container, "sh", "-ec", script)

    def label(self, **labels: str | None) -> None:
        self.cluster.patch(self.path, {"metadata": {"labels": labels}})

    def mark(self) -> str | None:
        mark: str | None = self.object()["metadata"].get("annotations", {}).get("nodefit.dev/mark")
        return mark

    def shown(self, figures: str = "capacity", *resources: str) -> tuple[str | None, ...]:
        status = self.object()["status"][figures]
        return tuple(status.get(resource) for resource in resources or ("cpu", "memory"))

    def kubelet_pid(self) -> int:
        return int(self.sh("systemctl show --property MainPID --value kubelet 2>/dev/null || pidof kubelet"))

    def wait_ready(self) -> "Node":
        """The Node can read Ready with a dead kubelet, so this also asks the kubelet of this boot."""

        def ready() -> bool:
            status = self.object()["status"]
            conditions = {condition["type"]: condition["status"] for condition in status["conditions"]}
            return bool(
                conditions["Ready"] == "True"
                and status["nodeInfo"]["machineID"] == self.read("/etc/machine-id")
                and self.cluster.get(f"{self.path}/proxy/healthz") == "ok"
            )

        eventually(ready, period=0.3)
        return self

    def restart(self) -> None:
        machine = self.read("/etc/machine-id")
        self.engine.cli("restart", "-t", "1", self.container)
        eventually(lambda: self.read("/etc/machine-id") != machine)
        self.wait_ready()

    def kubelet_config(self) -> Any:
        return eventually(lambda: dict(self.cluster.get(f"{self.path}/proxy/configz")))["kubeletconfig"]

    @contextlib.contextmanager
    def users_setup(self, flags: str = "", config: str = "") -> Iterator[None]:
        """Restarts a kind node's kubelet with a user's own flags and configuration, and takes them away afterwards."""
        restart = "systemctl stop kubelet; rm -f /var/lib/kubelet/*_manager_state; systemctl start kubelet"
        self.sh("cp /etc/default/kubelet /var/lib/kubelet/config.yaml /tmp")
        self.sh(
            f"sed -i 's|$| {flags}|' /etc/default/kubelet; echo '{config}' >>/var/lib/kubelet/config.yaml; {restart}"
        )
        try:
            self.wait_ready()
            yield
        finally:
            self.sh(f"cp /tmp/kubelet /etc/default; cp /tmp/config.yaml /var/lib/kubelet; {restart}")

    def read(self, *paths: str) -> str:
        if self.engine.remote or os.geteuid() != 0:
            return self.engine.cli("exec", self.container, "cat", *paths)
        root = f"/proc/{self.inspect()['State']['Pid']}/root"
        return "".join(Path(root + path).read_text() for path in paths).strip()

    def limits(self) -> dict[str, int | None]:
        """Millicores, bytes and processes. None is unlimited."""
        v2 = self.engine.remote or Path("/sys/fs/cgroup/cgroup.controllers").exists()
        v1_files = ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us", "memory/memory.limit_in_bytes"]
        v1_files += ["memory/memory.memsw.limit_in_bytes", "pids/pids.max"]
        files = ["cpu.max", "memory.max", "memory.swap.max", "pids.max"] if v2 else v1_files
        words = self.read(*(f"/sys/fs/cgroup/{file}" for file in files)).split()
        quota, period, memory, swap, pids = (int(w) if w.isdigit() and int(w) < 1 << 60 else None for w in words)
        if quota and period and quota // period >= 100_000:  # CPUs, which is how a quota is lifted under crun.
            quota = None
        if swap is not None and memory is not None and not v2:
            swap -= memory
        return {"cpu": quota and period and quota * 1000 // period, "memory": memory, "swap": swap, "pids": pids}

    def pods_memory_limit(self) -> int:
        return self.of_pods_cgroup("memory.limit_in_bytes", "memory.max")

    def of_pods_cgroup(self, *names: str) -> int:
        groups = ("kubepods", "kubepods.slice", "kubelet.slice/kubelet-kubepods.slice")
        files = [f"{root}/{group}/{name}" for name in names for root in (".", name.split(".")[0]) for group in groups]
        return int(self.sh(f"cd /sys/fs/cgroup; cat {' '.join(files)} || true"))

    def memory_in_stats(self) -> int:
        """The size of the node by the kubelet's stats, which `kubectl top` and eviction go by."""
        memory = self.cluster.get(f"{self.path}/proxy/stats/summary")["node"]["memory"]
        return int(memory["availableBytes"] + memory["workingSetBytes"])

    def load_runtimes(self) -> None:
        """Unpacks a root with Java and Node.js at RUNTIMES. As an image, it is too slow for an emulated node."""
        self.sh(f"mkdir -p {RUNTIMES}")
        with (Path(os.environ["NODEFIT_CACHE"]) / "runtimes-trixie.tar").open("rb") as archive:
            run("docker", "--host", self.engine.address, "cp", "-", f"{self.container}:{RUNTIMES}", stdin=archive)

    def files_of_nodefit(self) -> str:
        """Its files, mounts and processes."""
        files = "find /etc /run /var/lib /bin/ -maxdepth 6 -name '*nodefit*' ! -path '*/containerd/*' 2>/dev/null"
        mounts = "cut -d ' ' -f 4,5 /proc/self/mountinfo | grep -E 'meminfo$|cpu/online|(^|/run|/etc)/nodefit/'"
        processes = "grep -l -E '(kubelet-start|nodefit/agent).follo[w]' /proc/[0-9]*/cmdline"
        return self.sh(f"set +e; {files}; ls /usr/local/sbin/k0s; {mounts}; {processes}; true")


def limits(
    cpu: int | None = None, memory: int | None = None, swap: int = 0, pids: int | None = None
) -> dict[str, int | None]:
    return {"cpu": cpu, "memory": memory, "swap": swap if memory else None, "pids": pids}
