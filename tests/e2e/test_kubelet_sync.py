"""The kubelet believes the size, on a cluster with no admission policy."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.nodes import UNLIMITED, limits
from harness.sandbox import GI, MI, equals, eventually, stays

cgroup_v1 = pytest.mark.skipif(Path("/sys/fs/cgroup/cgroup.controllers").exists(), reason="this host runs cgroup v2")
USERS_FILES = "find /etc/systemd /etc/default /var/lib/kubelet/config.yaml -type f | sort | xargs md5sum"
ALLOWED_CPUS = "grep Cpus_allowed_list /proc/1/status | cut -f2"


@pytest.fixture
def node(layouts):
    return layouts[0]


def kubelet_config(node):
    return node.cluster.get(f"{node.path}/proxy/configz")["kubeletconfig"]


@contextlib.contextmanager
def users_setup(node, flags="", config=""):
    """Restarts a kind node's kubelet with a user's own flags and configuration, and takes them away afterwards."""
    restart = "rm -f /var/lib/kubelet/cpu_manager_state; systemctl restart kubelet"
    node.sh("cp /etc/default/kubelet /var/lib/kubelet/config.yaml /tmp")
    node.sh(f"sed -i 's|$| {flags}|' /etc/default/kubelet; echo '{config}' >>/var/lib/kubelet/config.yaml; {restart}")
    try:
        yield node.wait_ready()
    finally:
        node.sh(f"cp /tmp/kubelet /etc/default; cp /tmp/config.yaml /var/lib/kubelet; {restart}")


def test_every_layout_holds_its_size_across_a_container_restart_with_no_operator(plain, layouts, plain_operator):
    def observe():
        return [
            (node.shown()[1], node.shown("allocatable", "cpu", "memory", "pods", "ephemeral-storage"))
            for node in layouts
        ]

    found = observe(), [node.sh(USERS_FILES) for node in layouts]
    for node in layouts:
        plain.run_pod(node.name, node)
    plain.size(
        "small",
        layouts,
        limits={"cpu": "1500m", "memory": "1Gi"},
        reserved={"cpu": "100m", "memory": "200Mi"},
        capacity={"pods": 30, "ephemeral-storage": "2Gi"},
        kubelet={"evictionMemory": "100Mi"},
    )
    plain_operator.stop()
    wanted = [("1Gi", ("1400m", "724Mi", "30", str(2 * GI)))] * 3

    def normalised():
        return [(memory, (*rest[:3], rest[3].replace("2Gi", str(2 * GI)))) for memory, rest in observe()]

    stays(normalised, wanted, 30)
    for node in layouts:
        assert plain.pod(node.name)["containerStatuses"][0]["state"].keys() == {"running"}
        assert plain.in_pod(node.name, ALLOWED_CPUS) == f"0-{os.cpu_count() - 1}", "a CPU limit alone pins nothing"
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda node: node.restart(), layouts))
    stays(normalised, wanted, 3)
    for node in layouts:
        assert node.pods_memory_limit() == 824 * MI
        memory = eventually(lambda node=node: plain.get(f"{node.path}/proxy/stats/summary")["node"]["memory"])
        assert memory["availableBytes"] + memory["workingSetBytes"] == GI
        assert kubelet_config(node)["evictionHard"]["imagefs.available"] == "0%", "the user's other thresholds are kept"
        assert plain.get(f"/api/v1/namespaces/kube-system/pods/static-{node.name}")["status"]["phase"] != "Failed"

    kubelets = [node.kubelet_pid() for node in layouts]
    plain_operator.start()
    equals(lambda: plain_operator.metric("nodefit_node_ready"), 3)
    assert [node.kubelet_pid() for node in layouts] == kubelets, "nothing changed, so nothing restarts"
    plain.delete("small")
    equals(lambda: (observe(), [node.sh(USERS_FILES) for node in layouts]), found)
    for node in layouts:
        assert (node.limits(), node.files_of_nodefit()) == (UNLIMITED, "")
        assert node.pods_memory_limit() > 2 * GI


def test_a_growing_pod_is_evicted_and_its_neighbour_keeps_running(plain, node, plain_operator):
    plain.size("small", [node], limits={"memory": "1Gi"}, kubelet={"evictionMemory": "400Mi"})
    plain.run_pod("neighbour", node, requests={"memory": "32Mi"})
    plain.create_pod(
        "grower", node, "for i in $(seq 13); do (dd if=/dev/zero bs=50M count=1 | sleep inf) & sleep 0.2; done; wait"
    )
    equals(lambda: plain.pod("grower").get("reason"), "Evicted")
    assert plain.pod("neighbour")["phase"] == "Running"
    plain.delete("small")
    eventually(lambda: not node.object()["spec"].get("taints"))


def test_a_kubelet_that_breaks_is_rolled_back(plain, node, plain_operator):
    # The static CPU policy refuses to start with no CPU reserved, and a node of every CPU reserves none.
    with users_setup(node, "--cpu-manager-policy=static --kube-reserved=cpu=1"):
        plain.size("small", [node], limits={"memory": "2Gi"})
        message = plain.size("small", [node], "KubeletSyncFailed", limits={"cpu": os.cpu_count(), "memory": "1Gi"})
        assert "cpumanager" in message
        kubelet = node.wait_ready().kubelet_pid()
        stays(lambda: (node.kubelet_pid(), node.limits(), node.shown()[1]), (kubelet, limits(memory=2 * GI), "2Gi"), 3)
        plain.delete("small")


def test_the_users_own_reservations_are_replaced_and_the_rest_is_kept(plain, node, plain_operator):
    drop_in = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nregistryPullQPS: 77"
    node.sh(f"mkdir -p /tmp/mine; echo '{drop_in}' >/tmp/mine/a.conf")
    flags = "--system-reserved=memory=3Gi,pid=100 --config-dir /tmp/mine --max-pods=50"
    with users_setup(node, flags, "kubeReserved: {memory: 1Gi, cpu: 300m}"):
        plain.size("small", [node], limits={"memory": "1Gi"}, reserved={"memory": "128Mi"}, capacity={"pods": 20})
        config = kubelet_config(node)
        assert config["systemReserved"] == {"memory": str(128 * MI), "pid": "100"}
        assert config["kubeReserved"] == {"memory": "0", "cpu": "300m"}
        assert (config["registryPullQPS"], config["maxPods"], node.pods_memory_limit()) == (77, 20, 896 * MI)
        plain.delete("small")
        assert kubelet_config(node)["systemReserved"]["memory"] == "3Gi"


@pytest.mark.parametrize("which", ["policy", "plain"])
def test_a_pod_keeps_its_fake_gpu_through_our_restarts(request, which, start_operator):
    node = request.getfixturevalue("workers" if which == "policy" else "layouts")[0]
    cluster = node.cluster
    start_operator(kubeconfig=cluster.kubeconfig)
    cluster.size("gpu", [node], capacity={"nvidia.com/gpu": 1})
    cluster.run_pod("holder", node, limits={"nvidia.com/gpu": "1"})
    with cluster.watching(node) as versions:
        for spec in {"limits": {"memory": "1Gi"}}, {}:
            # With this folder empty, a kubelet zeroes extended resources as it starts.
            node.sh("rm -rf /var/lib/kubelet/device-plugins/*")
            kubelet = node.kubelet_pid()
            cluster.size("gpu", [node], capacity={"nvidia.com/gpu": 1}, **spec)
            assert node.kubelet_pid() != kubelet
            stays(lambda: cluster.pod("holder")["phase"], "Running", 2)
    assert {version["status"]["allocatable"]["nvidia.com/gpu"] for version in versions} == {"1"}


def test_pinned_nodes_have_disjoint_cpus_and_running_pods_follow(plain, layouts, plain_operator):
    first, second, third = layouts
    for node in first, second:
        plain.run_pod(node.name, node)
    pinning = {"cpus": "0-1", "cpusPerNode": 1}
    plain.size("pinned", [first, second], cpuPinning=pinning)
    slices = {node: plain.in_pod(node.name, ALLOWED_CPUS) for node in (first, second)}
    assert sorted(slices.values()) == ["0", "1"]
    equals(lambda: (first.shown()[0], first.shown("allocatable")[0]), ("1", "1"))

    assert "whenExhausted: Share" in plain.size("more", [third], "CPUPoolExhausted", cpuPinning=pinning)
    plain_operator.stop()
    plain_operator.start()
    plain.size("more", [third], cpuPinning=pinning | {"whenExhausted": "Share"})
    assert {node: plain.binding(node)["spec"]["size"]["limits"]["cpus"] for node in slices} == slices
    plain.delete("more")

    second.restart()
    plain.run_pod("after-restart", second)
    assert plain.in_pod("after-restart", ALLOWED_CPUS) == slices[second]
    plain.size("pinned", [first], cpuPinning={"cpus": slices[second]})
    assert plain.in_pod(first.name, ALLOWED_CPUS) == slices[second]
    plain.delete("pinned")
    for pod in first.name, "after-restart":
        assert plain.in_pod(pod, ALLOWED_CPUS) == f"0-{os.cpu_count() - 1}"


def test_without_numa_folders_the_difference_is_reserved(plain, node, plain_operator):
    node.sh("mount -t tmpfs none /sys/devices/system/node")
    try:
        plain.size("pinned", [node], cpuPinning={"cpus": "0"})
        assert kubelet_config(node)["systemReserved"]["cpu"] == f"{(os.cpu_count() - 1) * 1000}m"
        assert (node.shown()[0], node.shown("allocatable")[0]) == (str(os.cpu_count()), "1")
    finally:
        node.sh("umount /sys/devices/system/node")


def test_control_plane_nodes_restart_one_at_a_time(plain, layouts, plain_operator):
    role = "node-role.kubernetes.io/control-plane"
    for node in layouts:
        node.label(**{role: ""})
    try:
        plain.size("small", layouts, limits={"memory": "2Gi"})
        # Each restart lies between the writing of the settings and the removal of the flag beside them.
        times = "stat -c %.9Y /etc/nodefit/kubelet-settings /etc/nodefit"
        spans = sorted([float(time) for time in node.sh(times).split()] for node in layouts)
        assert spans[0][0] < spans[0][1] < spans[1][0] < spans[1][1] < spans[2][0]
    finally:
        for node in layouts:
            node.label(**{role: None})


def test_with_neither_policy_nor_sync_the_size_is_patched_again_and_reported_as_not_held(plain, node, plain_operator):
    with plain.watching(node) as versions:
        message = plain.size("small", [node], "CapacityNotHeld", limits={"memory": "1Gi"}, kubelet={"sync": "Never"})
        assert "Kubernetes 1.36" in message
        assert node.limits() == limits(memory=GI)
        eventually(
            lambda: "yny" in "".join("ny"[version["status"]["capacity"]["memory"] == "1Gi"] for version in versions)
        )
    assert "than the disk's" in plain.size("small", [node], "Unsupported", capacity={"ephemeral-storage": "900Ti"})
    assert "needs the admission policy" in plain.size("small", [node], "Unsupported", capacity={"cpu": 64})


@cgroup_v1
def test_cgroup_v1_refuses_what_it_cannot_do(plain, node, plain_operator):
    assert "needs cgroup v2" in plain.size("v1", [node], "Unsupported", kubelet={"swapBehavior": "LimitedSwap"})
    assert "on cgroup v1" in plain.size(
        "v1", [node], "Unsupported", cpuPinning={"cpus": "0"}, kubelet={"sync": "Never"}
    )
    plain.run_pod("wide", node, requests={"cpu": "10m"}, limits={"cpu": "1500m"})
    assert "pod default/wide has a CPU limit of 1500m" in plain.size("v1", [node], "ShrinkBlocked", limits={"cpu": 1})
    assert node.limits() == UNLIMITED
