"""Real nodes in a guest with cgroup v2, swap and 4 CPUs (hack/vm.sh). The control plane stays outside."""

import pytest

from harness.cluster import PODS
from harness.nodes import ALLOWED_CPUS, Engine, Node
from harness.pod_view import check_runtimes_size_themselves, limits_in, meminfo
from harness.running_out import (
    FILL,
    FORK,
    end_pressure,
    exceed_both_memory_limits,
    expect_eviction,
    megabits_a_second,
    run_with_empty_dir,
    top,
)
from harness.sandbox import BUSYBOX, GI, MI, equals, eventually

DOCKER, PODMAN, ROOTLESS = (Engine(f"tcp://172.31.250.200:{port}") for port in (2375, 2376, 2377))
on_kind_image = pytest.mark.parametrize("guest_node", [DOCKER], indirect=True, ids=["kind-image-on-docker"])


def enforced(node):
    """Without pids, which the guest's systemd limits by itself."""
    return tuple(node.limits()[resource] for resource in ("cpu", "memory", "swap"))


def cpus_of_scope(node):
    """The quota of the systemd scope around the container, which cannot be seen from inside."""
    find = ["find", "/sys/fs/cgroup", "-maxdepth", "7", "-regex", f".*/[a-z]*-{node.inspect()['Id']}.scope/cpu.max"]
    quota, period = DOCKER.cli("run", "--rm", "--cgroupns=host", BUSYBOX, *find, "-exec", "cat", "{}", ";").split()
    return float("inf") if quota == "max" else int(quota) / int(period)


@pytest.fixture(scope="module", params=[DOCKER, PODMAN], ids=["kind-image-on-docker", "stand-in-on-podman"])
def guest_node(main_cluster, request):
    info = request.param.get("/info")
    assert (info["CgroupVersion"], info["NCPU"]) == ("2", 4)
    node = Node(main_cluster, "guest", request.param)
    yield node.start("kind-image" if request.param == DOCKER else "kind").wait_ready()
    node.remove()


@pytest.fixture
def node(main, guest_node, start_operator):
    start_operator(f"--runtime-endpoint={guest_node.engine.address}", "--leader-elect=false")
    yield guest_node
    main.delete_pods()
    main.delete("small")


def test_swap_is_shared_by_the_nodes_figures_and_given_back(main, node):
    def swap_capacity():
        return node.object()["status"]["nodeInfo"].get("swap", {}).get("capacity")

    host_swap = swap_capacity()
    main.size(
        "small",
        [node],
        limits={"cpu": "3500m", "memory": "1Gi", "swap": "512Mi"},
        kubelet={"swapBehavior": "LimitedSwap"},
    )
    assert (enforced(node), swap_capacity(), node.pods_memory_limit()) == ((3500, GI, 512 * MI), 512 * MI, GI)
    main.create_pod("guaranteed", node, limits={"cpu": "1", "memory": "64Mi"})
    main.create_pod("best-effort", node)
    main.create_pod("burstable", node, requests={"memory": "256Mi"})
    for pod, share in ("burstable", 256 * MI * 512 * MI // GI), ("guaranteed", 0), ("best-effort", 0):
        equals(lambda pod=pod: main.pod(pod)["phase"], "Running")
        assert int(main.in_pod(pod, "cat /sys/fs/cgroup/memory.swap.max")) == share

    main.size("small", [node], limits={"memory": "1Gi"}, kubelet={"sync": "Never"})
    assert (enforced(node), swap_capacity()) == ((None, GI, 0), None)
    main.delete("small")
    assert (enforced(node), swap_capacity(), node.files_of_nodefit()) == ((None, None, None), host_swap, "")


def test_a_shrink_below_usage_is_blocked_and_kills_nothing(main, node):
    main.size("small", [node], limits={"memory": "1536Mi"}, kubelet={"sync": "Never"})
    main.run_pod("user", node, "dd if=/dev/zero bs=500M count=1 | sleep inf")
    eventually(lambda: int(main.in_pod("user", "cat /sys/fs/cgroup/memory.current")) > 500 * MI, period=2)
    assert "memory in use" in main.size("small", [node], "ShrinkBlocked", limits={"memory": "400Mi"})
    assert (enforced(node), node.shown()[1]) == ((None, 1536 * MI, 0), "1536Mi")
    assert "oom_kill 0" in node.read("/sys/fs/cgroup/memory.events")
    assert main.pod("user")["phase"] == "Running"


def test_running_pods_follow_a_pin_and_the_node_survives_a_restart(main, node):
    main.run_pod("pinned", node)
    main.size("small", [node], cpuPinning={"cpus": "1-3", "cpusPerNode": 2}, limits={"memory": "1536Mi"})
    assert (main.in_pod("pinned", ALLOWED_CPUS), node.shown()) == ("1-2", ("2", "1536Mi"))
    main.size("small", [node], cpuPinning={"cpus": "1-3"}, limits={"memory": "1536Mi"})
    assert main.in_pod("pinned", ALLOWED_CPUS) == "1-3"
    main.delete_pods()
    node.restart()
    main.run_pod("pinned", node)
    assert (main.in_pod("pinned", ALLOWED_CPUS), node.pods_memory_limit()) == ("1-3", 1536 * MI)
    main.delete("small")
    assert main.in_pod("pinned", ALLOWED_CPUS) == "0-3"


def test_an_outside_update_is_repaired_and_a_restore_lifts_the_quota(main, node):
    main.size("small", [node], limits={"cpu": 3, "memory": "2Gi", "swap": "256Mi"}, kubelet={"sync": "Never"})
    node.update(CpuQuota=350000, Memory=3 * GI, MemorySwap=4 * GI)
    equals(lambda: (enforced(node), cpus_of_scope(node)), ((3000, 2 * GI, 256 * MI), 3))
    main.delete("small")
    assert enforced(node) == (None, None, None)
    assert cpus_of_scope(node) >= 4
    assert node.sh("head -c 1 /dev/vda | wc -c") == "1", "a privileged container keeps every device"


def test_a_resize_is_live_and_pods_see_it(main, node):
    main.size("small", [node], limits={"cpu": 2, "memory": "1Gi", "swap": "256Mi"}, podView="Node")
    kubelet = node.kubelet_pid()
    main.run_pod("viewer", node)
    main.size("small", [node], limits={"cpu": 3, "memory": "2Gi", "swap": "256Mi"}, podView="Node")
    node.sh("systemctl daemon-reload")
    assert (node.kubelet_pid(), node.pods_memory_limit(), node.of_pods_cgroup("cpu.weight")) == (kubelet, 2 * GI, 118)
    equals(lambda: (node.memory_in_stats(), limits_in(main, "viewer")), (2 * GI, (2 * GI, 3000)))
    shown = meminfo(main, "viewer")
    assert (shown["MemTotal"], shown["SwapTotal"], 0 < shown["MemAvailable"] < 2 * GI) == (2 * GI, 256 * MI, True)
    if node.engine == DOCKER:
        main.run_container("nested", node, securityContext={"privileged": True})
        assert main.in_pod("nested", "unshare -Urpf --mount-proc echo mounted") == "mounted"
        # At one emulated CPU, a pod takes minutes to start and commands in the node time out.
        check_runtimes_size_themselves(main, node, cpus=2)


@on_kind_image
def test_top_tells_whose_limit_killed_and_how_long_the_node_stalled(main, node):
    main.size("small", [node], limits={"cpu": 2, "memory": "768Mi"})
    exceed_both_memory_limits(main, node)
    main.run_pod("busy", node, "for i in 1 2 3 4; do timeout 40 sh -c 'while :; do :; done' & done; sleep inf")
    eventually(lambda: top(main, node)["pressureStall"]["cpu"] > 0.05)
    seen = top(main, node)
    kills = {mishap["pod"]: mishap["cause"] for mishap in seen["mishaps"] if mishap["kind"] == "OOMKill"}
    assert (kills["default/own"], kills["default/large"]) == ("PodLimit", "NodeSize")
    assert (seen["throttled"]["share"] > 0, set(seen["pressureStall"])) == (True, {"cpu", "memory", "io"})


@on_kind_image
def test_a_link_is_held_in_both_directions(main, node):
    container = {"name": "main", "image": BUSYBOX, "command": ["sleep", "inf"]}
    spec = {"containers": [container], "nodeName": node.name, "hostNetwork": True, "terminationGracePeriodSeconds": 1}
    main.call("POST", PODS, {"metadata": {"name": "peer"}, "spec": spec})
    main.size("small", [node], limits={"bandwidth": "5M"})
    main.in_pod("peer", "echo up")
    for inwards in False, True:
        assert 4.5 <= megabits_a_second(main, "peer", "172.31.250.1", inwards, seconds=12) <= 5.5
    main.delete("small")
    assert "tbf" not in node.sh("tc qdisc show")


@on_kind_image
def test_a_pod_that_forks_without_end_is_evicted(main, node):
    # The sandbox's kubelets drop a condition after a second, which is too soon for the Node to show this one.
    with node.users_setup(flags="--eviction-pressure-transition-period=5m"):
        main.size("small", [node], limits={"pids": 400})
        kubelet = node.kubelet_pid()
        main.create_pod("forker", node, FORK)
        expect_eviction(main, "forker", node, "PIDPressure")
        assert node.kubelet_pid() == kubelet
        end_pressure(main, node, "PIDPressure")


@on_kind_image
def test_a_pod_that_fills_the_disk_is_evicted_and_the_disk_goes_with_the_profile(main, node):
    run_with_empty_dir(main, "keeper", node, "[ -e /data/kept ] || echo $RANDOM$RANDOM >/data/kept; exec sleep inf")
    kept = main.in_pod("keeper", "cat /data/kept")
    main.size("small", [node], limits={"disk": "1536Mi"}, kubelet={"sync": "AllowNodeRestart"})
    assert (node.shown("capacity", "ephemeral-storage"), main.in_pod("keeper", "cat /data/kept")) == (("1536Mi",), kept)
    run_with_empty_dir(main, "filler", node, FILL, "Never")
    expect_eviction(main, "filler", node, "DiskPressure")
    end_pressure(main, node, "DiskPressure")
    main.delete("small")
    equals(node.files_of_nodefit, "")
    main.run_pod("afterwards", node)


def test_a_disk_is_mounted_on_podman_which_fills_run_from_the_image_at_each_start(main, temporary_node, start_operator):
    node = temporary_node("guest-podman", engine=PODMAN).start("kind-image").wait_ready()
    start_operator(f"--runtime-endpoint={PODMAN.address}", "--leader-elect=false")
    node.sh("mkdir /tmp/image; mount --bind / /tmp/image")
    assert "io.containerd.runtime.v2.task" in node.sh("ls /tmp/image/run/containerd; umount /tmp/image")
    run_with_empty_dir(main, "keeper", node, "[ -e /data/kept ] || echo $RANDOM$RANDOM >/data/kept; exec sleep inf")
    kept = main.in_pod("keeper", "cat /data/kept")
    main.size("small", [node], limits={"disk": "1536Mi"}, kubelet={"sync": "AllowNodeRestart"})
    assert node.sh("findmnt --noheadings --output SOURCE /var/lib/containerd").startswith("/dev/loop")
    assert (node.shown("capacity", "ephemeral-storage"), main.in_pod("keeper", "cat /data/kept")) == (("1536Mi",), kept)
    main.delete_pods()
    main.delete("small")
    equals(node.files_of_nodefit, "")


def test_a_k3d_node_follows_at_once_and_after_its_restart(main, temporary_node, start_operator):
    node = temporary_node("guest-k3d", engine=DOCKER).start("k3d").wait_ready()
    start_operator(f"--runtime-endpoint={DOCKER.address}", "--leader-elect=false")
    main.size("small", [node], limits={"cpu": 3, "memory": "1Gi"})
    equals(lambda: (node.memory_in_stats(), node.pods_memory_limit()), (GI, GI))
    assert node.sh("/usr/local/bin/unshare -Urpf --mount-proc echo mounted") == "mounted"
    restarting = {"sync": "AllowNodeRestart", "evictionMemory": "100Mi"}
    main.size("small", [node], limits={"cpu": 3, "memory": "1Gi"}, kubelet=restarting)
    assert node.kubelet_config()["evictionHard"]["memory.available"] == str(100 * MI)
    main.delete("small")
    assert (enforced(node), node.files_of_nodefit()) == ((None, None, None), "")


def test_a_rootless_engine_limits_what_is_delegated_and_names_the_fix_for_the_rest(
    main, temporary_node, start_operator
):
    node = temporary_node("rootless", engine=ROOTLESS).start_light()
    found = node.limits()
    start_operator(f"--runtime-endpoint={ROOTLESS.address}", "--leader-elect=false")
    main.size("small", [node], limits={"cpu": "500m", "memory": "256Mi", "pids": 100})
    assert node.limits() == {"cpu": 500, "memory": 256 * MI, "swap": 0, "pids": 100}
    assert "Delegate=" in main.size("small", [node], "Unsupported", cpuPinning={"cpus": "1"})
    main.delete("small")
    assert node.limits() == found
    assert cpus_of_scope(node) >= 4
