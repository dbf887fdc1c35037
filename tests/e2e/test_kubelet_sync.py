"""The kubelet believes the size, on a cluster with no admission policy."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.nodes import ALLOWED_CPUS, UNLIMITED, limits
from harness.sandbox import GI, MI, equals, eventually, stays

cgroup_v1 = pytest.mark.skipif(Path("/sys/fs/cgroup/cgroup.controllers").exists(), reason="this host runs cgroup v2")
USERS_FILES = "find /etc/systemd /etc/default /var/lib/kubelet/config.yaml -type f | sort | xargs md5sum"


@pytest.fixture
def node(layouts):
    return layouts[0]


@pytest.mark.long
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

    stays(normalised, wanted, 12)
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
        assert node.kubelet_config()["evictionHard"]["imagefs.available"] == "0%", (
            "the user's other thresholds are kept"
        )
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


@pytest.mark.parametrize(
    ("meddling", "words"),
    [
        ("exit 1", "did not become healthy"),
        (
            'exec /usr/bin/kubelet.real "$@" --system-reserved=memory=64Mi',
            "gives its pods 960Mi of memory, and not 1Gi",
        ),
    ],
    ids=["breaks", "enforces-another-size"],
)
def test_a_kubelet_that_does_not_take_its_size_is_rolled_back(plain, node, plain_operator, meddling, words):
    plain.size("small", [node], limits={"memory": "2Gi"})
    wrapper = f'#!/bin/sh\n! grep -q "MemTotal: *1048576" /proc/meminfo || {meddling}\nexec /usr/bin/kubelet.real "$@"'
    node.sh(f"cd /usr/bin; mv kubelet kubelet.real; echo '{wrapper}' >kubelet; chmod +x kubelet")
    try:
        assert words in plain.size("small", [node], "KubeletSyncFailed", limits={"memory": "1Gi"})
        kubelet = node.wait_ready().kubelet_pid()
        stays(lambda: (node.kubelet_pid(), node.limits(), node.shown()[1]), (kubelet, limits(memory=2 * GI), "2Gi"), 2)
        assert node.pods_memory_limit() == 2 * GI
    finally:
        node.sh("mv /usr/bin/kubelet.real /usr/bin/kubelet")


def test_the_kubelet_follows_a_command_line_that_its_tool_rewrites_with_no_operator(plain, layouts):
    node = layouts[2]
    plain.nodefit("set", node.name, "--memory=1g")
    node.sh("sed -i '/^ExecStart=./s/$/ --registry-qps=77/' /etc/systemd/system/kubelet.service.d/10-kubeadm.conf")
    node.sh("systemctl daemon-reload; systemctl restart kubelet")
    equals(lambda: node.kubelet_config()["registryPullQPS"], 77)
    assert node.kubelet_config()["evictionHard"]["memory.available"] == str(100 * MI)


def test_the_users_own_reservations_are_replaced_and_the_rest_is_kept(plain, node, plain_operator):
    drop_in = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nregistryPullQPS: 77"
    node.sh(f"mkdir -p /tmp/mine; echo '{drop_in}' >/tmp/mine/a.conf")
    flags = "--system-reserved=memory=3Gi,pid=100 --config-dir /tmp/mine --max-pods=50"
    with node.users_setup(flags, "kubeReserved: {memory: 1Gi, cpu: 300m}"):
        plain.size("small", [node], limits={"memory": "1Gi"}, reserved={"memory": "128Mi"}, capacity={"pods": 20})
        config = node.kubelet_config()
        assert config["systemReserved"] == {"memory": str(128 * MI), "pid": "100"}
        assert config["kubeReserved"] == {"memory": "0", "cpu": "300m"}
        assert (config["registryPullQPS"], config["maxPods"], node.pods_memory_limit()) == (77, 20, 896 * MI)
        plain.delete("small")
        assert node.kubelet_config()["systemReserved"]["memory"] == "3Gi"


@pytest.mark.parametrize("which", ["policy", "plain"])
def test_a_pod_keeps_its_fake_gpu_through_our_restarts(request, which, start_operator):
    node = request.getfixturevalue("workers" if which == "policy" else "layouts")[0]
    cluster = node.cluster
    start_operator(kubeconfig=cluster.kubeconfig)
    cluster.size("gpu", [node], capacity={"nvidia.com/gpu": 1})
    cluster.run_pod("holder", node, limits={"nvidia.com/gpu": "1"})
    with cluster.watching(node) as versions:
        for spec in {"limits": {"memory": "1Gi"}}, {}:
            # With this directory empty, a kubelet zeroes extended resources as it starts.
            node.sh("rm -rf /var/lib/kubelet/device-plugins/*")
            kubelet = node.kubelet_pid()
            cluster.size("gpu", [node], capacity={"nvidia.com/gpu": 1}, **spec)
            assert node.kubelet_pid() != kubelet
            stays(lambda: cluster.pod("holder")["phase"], "Running", 2)
    assert {version["status"]["allocatable"]["nvidia.com/gpu"] for version in versions} == {"1"}


@pytest.mark.long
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


def test_without_numa_directories_the_difference_is_reserved(plain, node, plain_operator):
    node.sh("mount -t tmpfs none /sys/devices/system/node")
    try:
        plain.size("pinned", [node], cpuPinning={"cpus": "0"})
        assert node.kubelet_config()["systemReserved"]["cpu"] == f"{(os.cpu_count() - 1) * 1000}m"
        assert (node.shown()[0], node.shown("allocatable")[0]) == (str(os.cpu_count()), "1")
    finally:
        node.sh("umount /sys/devices/system/node")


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
