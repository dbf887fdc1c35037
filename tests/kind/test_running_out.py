"""A node of the real kind runs out of disk, pids, bandwidth and memory as a machine does, and says so."""

import json
import re

import pytest

from harness.nodes import UNLIMITED
from harness.running_out import (
    FILL,
    FORK,
    end_pressure,
    exceed_both_memory_limits,
    expect_eviction,
    has_condition,
    megabits_a_second,
    route_to_pod,
    run_with_empty_dir,
    top,
)
from harness.sandbox import BUSYBOX, GI, MI, ROOT, equals, eventually, run, stays

KIND_FLAGS = ("--config=tests/kind/one_worker.yaml",)
IMAGE = "/var/lib/nodefit-disk/disk.img"
DEEP = "/".join(["d" * 203] * 20)[:4070]
KEEP = "[ -e /data/kept ] || echo $RANDOM$RANDOM >/data/kept; echo started; exec sleep inf"


def loop_devices():
    return run("losetup", "--list", "--noheadings", "--output=BACK-FILE").stdout.count("nodefit-disk")


def images(node):
    return node.sh("ctr -n k8s.io images list --quiet").split()


def space_taken(node):
    return int(node.sh(f"du -B1 {IMAGE}").split()[0])


def keep_a_file(kind, node):
    run_with_empty_dir(kind, "keeper", node, KEEP)
    return kind.in_pod("keeper", "cat /data/kept")


@pytest.fixture
def node(kind):
    return kind.workers[0]


@pytest.mark.long
def test_a_pod_that_fills_the_disk_is_evicted_and_nothing_else_is_lost(kind, node):
    node.sh(f"ctr -n k8s.io images tag {BUSYBOX} nodefit.test/loaded:1")
    kept, images_before, capacity = keep_a_file(kind, node), images(node), node.shown("capacity", "ephemeral-storage")
    assert "--allow-restart" in kind.nodefit("set", node.name, "--disk=2g", status=1).stderr
    kind.in_pod("keeper", "dd if=/dev/zero of=/data/ballast bs=1M count=450; echo done")
    small = kind.nodefit("set", node.name, "--disk=512m", "--allow-restart", "--force", status=1).stderr
    assert "ShrinkBlocked" in small
    kind.in_pod("keeper", "rm /data/ballast; echo done")

    kind.nodefit("set", node.name, "--disk=2g", "--allow-restart")
    equals(lambda: node.shown("capacity", "ephemeral-storage"), ("2Gi",))
    assert node.shown("allocatable", "ephemeral-storage") in [("1844Mi",), (str(1844 * MI),)]
    assert kind.in_pod("keeper", "cat /data/kept") == kept
    assert kind.kubectl("logs", "keeper", "--previous").stdout == "started\n"
    assert kind.in_pod("keeper", "df -k /data /").count(str(2 * GI // 1024)) == 2
    kind.nodefit("status", "--check")

    before = space_taken(node)
    run_with_empty_dir(kind, "filler", node, FILL, "Never")
    expect_eviction(kind, "filler", node, "DiskPressure")
    seen = top(kind, node)
    assert seen["resources"]["disk"]["limit"] == 2 * GI
    assert any(f"nodefit set {node.name} --disk 4Gi" in mishap["message"] for mishap in seen["mishaps"])
    eventually(lambda: space_taken(node) < before + 200 * MI)
    assert set(images_before) <= set(images(node))

    end_pressure(kind, node, "DiskPressure")
    kept = keep_a_file(kind, node)
    kind.nodefit("delete", "--all")
    assert kind.in_pod("keeper", "cat /data/kept") == kept
    equals(
        lambda: (node.files_of_nodefit(), loop_devices(), node.shown("capacity", "ephemeral-storage")),
        ("", 0, capacity),
    )
    assert "nodefit.dev/pinned" not in node.sh("ctr -n k8s.io images list")
    assert set(images_before) <= set(images(node))


@pytest.mark.long
def test_the_lines_of_the_task_fill_a_containers_own_layer(kind, node):
    kind.nodefit("set", node.name, "--disk=2g", "--allow-restart")
    lines = re.findall(r"```sh\n(kubectl run filler.*?)```", (ROOT / "docs/guides/run-out.md").read_text(), re.DOTALL)[
        0
    ]
    lines = lines.replace("kind-worker2", node.name).replace("--image busybox", f"--image {BUSYBOX}")
    before = space_taken(node)
    run("bash", "-ec", lines, env={"KUBECONFIG": str(kind.kubeconfig)})
    expect_eviction(kind, "filler", node, "DiskPressure")
    eventually(lambda: space_taken(node) < before + 200 * MI)
    end_pressure(kind, node, "DiskPressure")


def test_a_pod_that_forks_without_end_is_evicted_and_the_node_keeps_answering(kind, node):
    kind.nodefit("set", node.name, "--pids=600")
    kubelet = node.kubelet_pid()
    kind.nodefit("set", node.name, "--pids=500")
    # The kubelet's count of each pod's processes can be 15 s old, so it is told whom to evict first.
    kind.kubectl("create", "priorityclass", "bystanders", "--value=1")
    spec = json.dumps({"spec": {"priorityClassName": "bystanders", "terminationGracePeriodSeconds": 1}})
    kind.kubectl("run", "bystander", f"--image={BUSYBOX}", f"--overrides={spec}", "--", "sleep", "inf")
    equals(lambda: kind.pod("bystander")["phase"], "Running")
    kind.create_pod("forker", node, FORK)
    eventually(lambda: node.of_pods_cgroup("pids.current") > 250)
    assert node.sh("for i in $(seq 20); do sleep 1 & done; wait; echo forked") == "forked"
    expect_eviction(kind, "forker", node, "PIDPressure")
    stays(lambda: (node.kubelet_pid(), kind.pod("bystander")["phase"]), (kubelet, "Running"), 5)
    end_pressure(kind, node, "PIDPressure")
    kind.nodefit("delete", "--all")
    equals(lambda: node.of_pods_cgroup("pids.max") > 10_000, True)


def test_a_link_is_held_in_both_directions_live_and_after_a_restart(kind, node):
    node.sh("tc qdisc add dev eth0 root handle 7: pfifo")
    assert "of somebody else's" in kind.nodefit("set", node.name, "--bandwidth=50M", status=1).stderr
    node.sh("tc qdisc del dev eth0 root handle 7:")
    queues, kubelet = node.sh("tc qdisc show dev eth0"), node.kubelet_pid()
    kind.run_container("peer", node)

    kind.nodefit("set", node.name, "--bandwidth=50M")
    for inwards in False, True:
        assert 45 <= megabits_a_second(kind, "peer", route_to_pod(kind, "peer", node), inwards) <= 55
    kind.nodefit("set", node.name, "--bandwidth=20Mbit")
    assert node.kubelet_pid() == kubelet
    node.restart()
    assert top(kind, node)["resources"]["bandwidth"]["limit"] == 20_000_000

    node.sh("tc qdisc del dev eth0 root")
    assert "something else has changed bandwidth" in kind.nodefit("status", "--check", status=1).stdout
    kind.nodefit("set", node.name, "--bandwidth=20M")
    kind.nodefit("status", "--check")
    node.sh("ip link del nodefit-in")
    kind.nodefit("delete", "--all")
    assert (node.sh("tc qdisc show dev eth0"), node.sh("ls /sys/class/net").count("nodefit")) == (queues, 0)


def test_top_tells_a_kill_by_the_nodes_size_from_one_by_the_pods_limit(kind, node):
    kind.nodefit("set", node.name, "--memory=512m", "--cpus=0.5")
    exceed_both_memory_limits(kind, node)
    kind.run_pod("busy", node, "timeout 20 sh -c 'while :; do :; done'; sleep inf")

    seen = top(kind, node)
    kills = {mishap["pod"]: mishap for mishap in seen["mishaps"] if mishap["kind"] == "OOMKill"}
    assert (kills["default/own"]["cause"], kills["default/large"]["cause"]) == ("PodLimit", "NodeSize")
    assert "nodefit set" not in kills["default/own"]["message"]
    assert f"nodefit set {node.name} --memory 1Gi" in kills["default/large"]["message"]
    assert seen["throttled"]["share"] > 0
    assert seen["resources"]["cpu"]["limit"] == 500
    assert "throttled" in kind.nodefit("top").stdout
    assert kind.control_plane.files_of_nodefit() == ""


@pytest.mark.long
def test_a_flood_leaves_the_node_ready(kind, node):
    kind.nodefit("set", node.name, "--bandwidth=1M")
    gateway = next(iter(node.inspect()["NetworkSettings"]["Networks"].values()))["Gateway"]
    flood = (
        f"timeout 70 bash -c 'while :; do dd if=/dev/zero bs=1400 count=500 >/dev/udp/{gateway}/9; sleep 0.05; done'"
    )
    node.engine.cli("exec", "--detach", node.name, "sh", "-c", f"iptables -I INPUT -p icmp -j DROP; {flood}")
    stays(lambda: has_condition(node, "Ready"), True, 65)
    assert "dropped 0," not in node.sh("tc -s qdisc show dev eth0 root").splitlines()[1]


@pytest.mark.long
def test_a_kill_at_any_step_of_a_move_loses_nothing(kind, node):
    kept, images_before = keep_a_file(kind, node), images(node)
    for disk, moment in ("2g", "next.img"), ("2g", "disk.img"), ("3g", "next.img"), ("none", ""):
        if moment == "disk.img":
            kind.nodefit("delete", "--all")
        started = node.inspect()["State"]["StartedAt"]
        command = kind.start_nodefit("set", node.name, f"--disk={disk}", "--cpus=2", "--allow-restart")
        eventually(lambda started=started: node.inspect()["State"]["StartedAt"] != started, period=0.02)
        sign = f"test -e /var/lib/nodefit-disk/{moment}" if moment else "test -e /var/lib/nodefit-disk/staged"
        eventually(lambda sign=sign: node.sh(f"timeout 20 sh -c 'until {sign}; do sleep 0.01; done'; echo seen"))
        node.engine.cli("kill", node.name)
        command.kill()
        command.wait()
        node.engine.cli("start", node.name)
        node.wait_ready()
        kind.nodefit("set", node.name, f"--disk={disk}", "--cpus=2", "--allow-restart")
        assert (kind.in_pod("keeper", "cat /data/kept"), images(node)) == (kept, images_before)
        assert top(kind, node)["resources"]["disk"]["limit"] == {"2g": 2 * GI, "3g": 3 * GI, "none": None}[disk]


@pytest.mark.long
def test_many_files_a_long_path_and_what_docker_cp_brings_all_outlast_a_disk(kind, node, tmp_path):
    keep_a_file(kind, node)
    kind.in_pod("keeper", "mkdir /data/many && cd /data/many && seq 100000 | xargs touch; echo done")
    kind.nodefit("set", node.name, "--disk=1g", "--allow-restart")
    kind.in_pod("keeper", f"cd /data && mkdir -p {DEEP} && cd {DEEP} && echo deep >f; echo done")

    (tmp_path / "config.json").write_text('{"auths": {}}')
    node.engine.cli("cp", tmp_path / "config.json", f"{node.name}:/var/lib/kubelet/")
    equals(lambda: node.sh("cat /var/lib/kubelet/config.json"), '{"auths": {}}', 3)
    node.engine.cli("cp", f"{node.name}:/var/log/pods", tmp_path)
    assert any("keeper" in path.name for path in (tmp_path / "pods").iterdir())

    for words in ("set", node.name, "--disk=none"), ("undo",), ("delete", "--all"):
        assert "node restart for limits.disk" in kind.nodefit(*words, "--dry-run").stdout
    kind.nodefit("restore", node.name)
    kind.nodefit("delete", "--all")
    assert kind.in_pod("keeper", f"ls /data/many | wc -l; cd /data && cd {DEEP} && cat f").split() == ["100000", "deep"]
    assert (node.sh("cat /var/lib/kubelet/config.json"), loop_devices()) == ('{"auths": {}}', 0)


@pytest.mark.long
@pytest.mark.parametrize("restarted", [False, True])
def test_a_node_whose_containerd_is_broken_loses_its_disk_and_says_why_it_is_down(kind, node, restarted):
    kept = keep_a_file(kind, node)
    kind.nodefit("set", node.name, "--disk=2g", "--allow-restart", "--cpus=1")
    node.sh("cd /etc/containerd; cp config.toml whole; echo '[broken' >>config.toml; systemctl stop containerd")
    try:
        if restarted:
            node.engine.cli("restart", node.name)
            eventually(lambda: node.sh("systemctl is-active nodefit-disk"))
        done = kind.nodefit(*(["delete", "--all"] if restarted else ["restore", node.name]), status=1)
        assert "containerd: failed to unmarshal TOML" in done.stdout, done
        equals(lambda: (node.limits(), loop_devices()), (UNLIMITED, 0))
    finally:
        # The next command is typed before the kubelet is back.
        fix = "sleep 2; mv /etc/containerd/whole /etc/containerd/config.toml; systemctl restart containerd kubelet"
        node.sh(f"systemd-run sh -c '{fix}'")
    kind.nodefit("delete", "--all")
    assert kind.in_pod("keeper", "cat /data/kept") == kept
    equals(node.files_of_nodefit, "")


@pytest.mark.long
def test_a_control_plane_keeps_its_etcd_and_a_deleted_cluster_leaves_no_loop_device(fresh):
    fresh.kubectl("create", "configmap", "kept", "--from-literal=a=b")
    fresh.nodefit("set", "--role=control-plane", "--disk=3g", "--allow-restart", "--timeout=5m")
    assert fresh.get("/api/v1/namespaces/default/configmaps/kept")["data"] == {"a": "b"}
    assert (fresh.control_plane.shown("capacity", "ephemeral-storage"), loop_devices()) == (("3Gi",), 1)
    run("kind", "delete", "cluster", env={"KUBECONFIG": str(fresh.kubeconfig)})
    equals(loop_devices, 0)
