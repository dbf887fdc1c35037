"""No size leaves a node that nodefit cannot bring back."""

import json
import signal
import subprocess

import pytest

from harness.cluster import LEASE, PROFILES, profile
from harness.nodes import UNLIMITED, limits
from harness.sandbox import GI, NODEFIT, equals, eventually

ROOMY = {"cpu": 1, "memory": "2Gi", "pids": 4096}


def apply(cluster, node, *flags, status=0, **spec):
    return cluster.nodefit("apply", "-f-", *flags, input=json.dumps(profile("small", [node], **spec)), status=status)


@pytest.mark.parametrize(
    ("less", "policy"), [({"pids": 20}, "Force"), pytest.param({"cpu": "10m"}, "Safe", marks=pytest.mark.long)]
)
def test_a_size_at_which_the_node_stops_answering_is_taken_back(main, worker, less, policy):
    apply(main, worker, limits=ROOMY)
    if "cpu" in less:  # On a fast machine, an idle node just manages with that.
        worker.sh("systemd-run --unit=busy --property=RuntimeMaxSec=200 --slice=kubelet.slice sha1sum /dev/zero")
    done = apply(main, worker, status=1, limits=ROOMY | less, shrinkPolicy=policy)
    worker.sh("pkill sha1sum || true")
    assert "NodeStarved" in done.stderr
    assert "its previous size (cpu 1, memory 2Gi, pids 4096) is back" in done.stderr
    assert ("so Force may get pods killed" in done.stdout) == (policy == "Force")
    assert "main-worker: waiting for the" in done.stdout
    assert (worker.wait_ready().limits(), worker.shown("allocatable")) == (
        limits(1000, 2 * GI, pids=4096),
        ("1", "2Gi"),
    )
    assert "To undo: nodefit undo small" in done.stdout
    main.nodefit("undo", "small")
    assert main.get(f"{PROFILES}/small")["spec"]["limits"] == ROOMY


@pytest.mark.parametrize("way", ["grow", *(pytest.param(way, marks=pytest.mark.long) for way in ("delete", "restore"))])
def test_a_limit_is_raised_before_any_command_runs_in_the_node(main, worker, proxy, way):
    apply(main, worker, limits=ROOMY)
    worker.update(PidsLimit=20)
    if way == "grow":
        apply(main, worker, proxy.endpoint, limits=ROOMY | {"pids": 5000})
    else:
        main.nodefit(way, "--all", proxy.endpoint)
    assert worker.limits() == (limits(1000, 2 * GI, pids=5000) if way == "grow" else UNLIMITED)
    first = next(call.path for call in proxy.calls if call.path.endswith(("/update", "/exec")))
    assert first.endswith("/update")


@pytest.mark.long
def test_a_control_plane_gets_its_size_back_after_its_outage_has_cost_the_lease(main, light, proxy, with_policy):
    """The proxy stands in for an API server on that node: it answers nothing while the node has less than a CPU."""
    light.label(**{"node-role.kubernetes.io/control-plane": ""})
    lease_ages = []

    def rule(exchange):
        if exchange.side == "api" and (light.limits()["cpu"] or 1000) < 1000:
            exchange.refuse(503)
        elif exchange.path.endswith("/update"):
            lease_ages.append(sum("/leases" in call.path for call in proxy.calls))

    proxy.rule = rule
    flags = proxy.endpoint, f"--kubeconfig={proxy.kubeconfig}"
    done = apply(main, light, *flags, status=1, limits={"cpu": "500m"}, shrinkPolicy="Force")
    assert "NodeStarved: node light: the API server stopped answering at cpu 500m" in done.stderr
    assert lease_ages[1] - lease_ages[0] >= 6, "the Lease should have lapsed before the size was taken back"
    assert (light.limits(), light.mark(), main.get(LEASE)["spec"]["holderIdentity"]) == (UNLIMITED, None, "")
    assert "NodeStarved" in apply(main, light, *flags, status=1, limits={"cpu": "500m"}, shrinkPolicy="Force").stderr
    assert len(lease_ages) == 2, "that size is not tried again"


@pytest.mark.parametrize(
    "command", ["restore --all", "status", "doctor", "plan -f examples/small-workers.yaml", "delete --all"]
)
def test_every_wait_ends_on_a_signal(main, light, proxy, command):
    apply(main, light, limits={"pids": 100})
    hung = []

    def rule(exchange):
        if "/archive" in exchange.path or "noderesource" in exchange.path:
            hung.append(exchange.path)
            exchange.hang()

    proxy.rule = rule
    words = [NODEFIT, *command.split(), proxy.endpoint, f"--kubeconfig={proxy.kubeconfig}"]
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    eventually(lambda: hung)
    process.send_signal(signal.SIGTERM)
    assert "no answer" not in process.communicate()[1], "it waited for the call's own timeout"
    assert process.returncode == 1


def test_a_node_that_cannot_take_our_files_keeps_its_size_whole_and_says_why(main, worker):
    apply(main, worker, limits={"memory": "2Gi"})
    full = "cp -a /etc/nodefit /tmp/kept; mount -t tmpfs -o size=3m none /etc/nodefit; cp /tmp/kept/* /etc/nodefit"
    full += "; cat /dev/zero >/etc/nodefit/filler || true"
    for damage, repair, cause in [
        ("mount --rbind /etc /etc; mount -o remount,bind,ro /etc", "umount --lazy /etc", "/etc is read-only"),
        (full, "umount /etc/nodefit; rm -r /tmp/kept", "No space left on device"),
    ]:
        try:
            worker.sh(damage)
            error = apply(main, worker, status=1, limits={"memory": "512Mi"}).stderr
        finally:
            worker.sh(repair)
        assert ("KubeletSyncFailed" in error, cause in error) == (True, True), error
        assert (worker.limits(), worker.shown()[1], worker.pods_memory_limit()) == (
            limits(memory=2 * GI),
            "2Gi",
            2 * GI,
        )


@pytest.mark.long
def test_fake_gpus_go_after_a_restore_even_if_the_binding_was_forced_away(main, worker):
    for forced in False, True:
        apply(main, worker, limits={"memory": "2Gi"}, capacity={"nvidia.com/gpu": 2})
        main.nodefit("restore", worker.name)
        if forced:
            main.kubectl(
                "patch",
                "nrb",
                main.binding(worker)["metadata"]["name"],
                "--type=merge",
                '-p={"metadata":{"finalizers":null}}',
            )
            main.kubectl("delete", "nrb", "--all")
        main.nodefit("delete", "--all")
        assert (worker.shown("capacity", "nvidia.com/gpu"), worker.mark()) == ((None,), None)
        equals(lambda: worker.shown()[1] == "2Gi", False)


def test_a_size_that_was_restored_is_not_enforced_on_the_way_to_the_next(main, light, proxy, with_policy):
    apply(main, light, limits={"cpu": "200m"})
    main.nodefit("restore", light.name)
    apply(main, light, proxy.endpoint, limits={"cpu": 1})
    assert [json.loads(call.body) for call in proxy.calls if call.path.endswith("/update")] == [{"CpuQuota": 100000}]


def test_a_node_whose_pids_are_used_up_can_be_given_more(main, worker):
    main.nodefit("set", worker.name, "--pids=400")
    # From outside any pod, since those cannot take the last ones.
    worker.engine.cli("exec", "--detach", worker.name, "sh", "-c", "while :; do sleep 601 & done")
    try:
        equals(lambda: int(worker.read("/sys/fs/cgroup/pids/pids.current")) >= 390, True)
        main.nodefit("set", worker.name, "--pids=3000")
        assert worker.limits()["pids"] == 3000
    finally:
        worker.update(PidsLimit=3000)
        worker.sh("pkill -xf 'sleep 601'")
