"""What programs in pods make of their node. These checks run on cgroup v1 and on v2."""

import re

from harness.cluster import Cluster
from harness.nodes import RUNTIMES, Node
from harness.sandbox import GI, MI, equals

LIMIT_FILES = "memory/memory.limit_in_bytes cpu/cpu.cfs_quota_us memory.max cpu.max"


def meminfo(cluster: Cluster, pod: str) -> dict[str, int]:
    lines = (line.split() for line in cluster.in_pod(pod, "cat /proc/meminfo").splitlines())
    return {words[0].rstrip(":"): int(words[1]) * 1024 for words in lines}


def limits_in(cluster: Cluster, pod: str) -> tuple[int | None, int | None]:
    """The container's own memory and millicores. None is unlimited."""
    words = cluster.in_pod(pod, f"cd /sys/fs/cgroup; cat {LIMIT_FILES} || true").split()
    memory, quota = (int(word) if word.isdigit() and int(word) < 1 << 60 else None for word in words[:2])
    return memory, quota and quota // 100


def java(cluster: Cluster, pod: str) -> tuple[int, int]:
    """The CPUs that it uses, and the largest heap."""
    log = cluster.in_pod(pod, "/usr/lib/jvm/java-21-*/bin/java -Xlog:gc+init -version")
    cpus, heap = re.findall(r"(\d+) available", log), re.findall(r"Heap Max Capacity: (\d+)M", log)
    return int(cpus[0]), int(heap[0]) * MI


def heap_of_nodejs(cluster: Cluster, pod: str) -> int:
    return int(cluster.in_pod(pod, "node -p 'v8.getHeapStatistics().heap_size_limit'"))


def check_runtimes_size_themselves(cluster: Cluster, node: Node, cpus: int = 1) -> None:
    node.load_runtimes()
    cluster.size("small", [node], limits={"cpu": cpus, "memory": "1Gi"}, podView="Node")
    runtimes = {directory: RUNTIMES + directory for directory in ("/usr", "/etc/java-21-openjdk")}
    runtimes |= {directory: f"{RUNTIMES}/usr{directory}" for directory in ("/lib", "/lib64")}
    cluster.run_container("unlimited", node, runtimes)
    cluster.run_container("limited", node, runtimes, resources={"limits": {"memory": "600Mi"}})
    assert java(cluster, "unlimited") == (cpus, GI // 4)
    assert java(cluster, "limited") == (cpus, 150 * MI)
    limited, unlimited = heap_of_nodejs(cluster, "limited"), heap_of_nodejs(cluster, "unlimited")
    assert limited < unlimited < 600 * MI, (limited, unlimited)
    assert cluster.in_pod("unlimited", "free -m").splitlines()[1].split()[1] == "1024"
    cluster.size("small", [node], limits={"cpu": cpus + 1, "memory": "2Gi"}, podView="Node")
    equals(lambda: limits_in(cluster, "unlimited"), (2 * GI, (cpus + 1) * 1000))
    assert java(cluster, "unlimited") == (cpus + 1, GI // 2)
