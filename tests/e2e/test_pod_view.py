"""podView: Node, on a systemd node."""

import json
import os
import re

import pytest

from harness.pod_view import check_runtimes_size_themselves, limits_in, meminfo
from harness.sandbox import GI, MI, equals, eventually

USERS_FILES = "find /etc/containerd /etc/systemd /usr/sbin/runc -type f | sort | xargs md5sum"
OWN_PROC = "unshare --user --map-root-user --pid --fork --mount-proc echo mounted"


def test_pods_see_the_node_and_follow_it_with_no_operator_until_it_is_restored(main, worker):
    def size(cpus, memory):
        main.nodefit("set", worker.name, f"--cpus={cpus}", f"--memory={memory}")

    files = worker.sh(USERS_FILES)
    main.run_pod("earlier", worker)
    host = meminfo(main, "earlier")["MemTotal"]
    main.nodefit("set", worker.name, "--cpus=1", "--memory=1g", "--pod-view=node")
    main.run_pod("free", worker)
    main.run_pod("limited", worker, limits={"memory": "1Gi", "cpu": "200m"}, requests={"memory": "1Mi"})
    assert (limits_in(main, "free"), limits_in(main, "limited")) == ((GI, 1000), (GI, 200))
    assert (main.pod("free")["qosClass"], limits_in(main, "earlier")) == ("BestEffort", (None, None))
    before = meminfo(main, "free")
    assert (before["MemTotal"], before["SwapTotal"]) == (GI, 0)
    assert 0 < before["MemFree"] <= before["MemAvailable"] < GI

    size(2, "2g")
    assert (limits_in(main, "free"), limits_in(main, "limited")) == ((2 * GI, 2000), (GI, 200))
    assert meminfo(main, "free")["MemTotal"] == 2 * GI
    main.in_pod("free", "(dd if=/dev/zero bs=1200M count=1 | sleep inf) >/dev/null 2>&1 & echo started")
    eventually(lambda: meminfo(main, "free")["MemAvailable"] < 848 * MI)
    main.in_pod("free", "killall dd && echo ended")
    eventually(lambda: meminfo(main, "free")["MemAvailable"] > GI)
    size("500m", "1500m")
    worker.sh("systemctl daemon-reload")
    equals(lambda: limits_in(main, "free"), (1500 * MI, 500))

    main.nodefit("delete", "--all")
    main.run_pod("later", worker)
    for pod in "free", "later":
        assert (meminfo(main, pod)["MemTotal"], limits_in(main, pod)) == (host, (None, None))
    assert (worker.files_of_nodefit(), worker.sh(USERS_FILES)) == ("", files)


@pytest.mark.long
def test_the_view_survives_a_restart_and_nproc_follows_a_pin(plain, layouts):
    node = layouts[1]
    plain.nodefit("set", node.name, "--cpuset-cpus=0", "--memory=1g", "--pod-view=node")
    node.restart()
    plain.run_pod("after", node)
    assert (meminfo(plain, "after")["MemTotal"], plain.in_pod("after", "nproc")) == (GI, "1")
    plain.nodefit("set", node.name, "--pod-view=host", "--cpuset-cpus=none")
    assert (limits_in(plain, "after"), plain.in_pod("after", "nproc")) == ((None, None), str(os.cpu_count()))


@pytest.mark.parametrize("masked", [True, False], ids=["masked", "unmasked"])
def test_a_container_can_mount_its_own_proc_exactly_if_it_could_before(main, worker, masked):
    """Through ctr, because the test node lacks a capability that a privileged pod asks for."""
    main.nodefit("set", worker.name, "--memory=1g", "--pod-view=node")
    spec = json.loads(worker.sh("ctr oci spec"))
    spec["process"]["args"] = ["/bin/sh", "-c", f"head -n 1 /proc/meminfo; {OWN_PROC} || echo refused"]
    spec["linux"]["cgroupsPath"], spec["root"]["path"] = "/nested", "/var/nested"
    if not masked:
        del spec["linux"]["maskedPaths"], spec["linux"]["readonlyPaths"]
    ctr = "mkdir -p /var/nested/bin; ctr --namespace=k8s.io images mount nodefit.test/busybox:1 /mnt >/dev/null; "
    ctr += "cp -a /mnt/bin /var/nested; ctr --namespace=k8s.io images unmount --rm /mnt >/dev/null; "
    ctr += "cat >/tmp/spec; ctr run --rm --config=/tmp/spec nested"
    output = worker.engine.cli("exec", "-i", worker.container, "sh", "-ec", ctr, input=json.dumps(spec))
    assert output.split() == ["MemTotal:", "1048576", "kB", "refused" if masked else "mounted"]


def test_a_runtime_that_cannot_give_the_view_is_unsupported_in_plan_too(main, worker):
    other = 'containerd.default_runtime_name = "kata"'
    worker.sh(f"echo '{other}' >>/etc/containerd/config.toml")
    try:
        refusal = main.nodefit("set", worker.name, "--pod-view=node", "--dry-run", status=1).stderr
    finally:
        worker.sh("sed -i /kata/d /etc/containerd/config.toml")
    assert re.search("Unsupported: --pod-view.* cannot be given, because its containerd starts .* with kata", refusal)
    assert (
        "Node needs kubelet sync" in main.nodefit("set", "--pod-view=node", "--kubelet-sync=never", status=None).stderr
    )


@pytest.mark.long
def test_java_and_nodejs_size_themselves_for_the_node(main, worker, operator):
    check_runtimes_size_themselves(main, worker)
