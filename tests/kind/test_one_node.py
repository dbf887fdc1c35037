"""The default cluster of the real kind, whose only node is its control plane."""

import json

import pytest

from harness import manual
from harness.cluster import PROFILES, profile
from harness.nodes import UNLIMITED, limits
from harness.sandbox import GI, eventually, released_binary, run

KIND_FLAGS = ()


def static_pod_processes(kind):
    return kind.control_plane.sh("pidof etcd-server kube-apiserver kube-scheduler kube-controller-manager")


def test_the_readmes_lines_work_straight_after_the_cluster_is_made(fresh, tmp_path):
    before = static_pod_processes(fresh)
    assert manual.follow("README.md", fresh, tmp_path) >= 3
    assert static_pod_processes(fresh) == before
    assert "StartError" not in json.dumps(fresh.system_pods())
    assert (fresh.control_plane.limits(), fresh.control_plane.files_of_nodefit()) == (UNLIMITED, "")


def test_a_profile_for_workers_says_at_once_what_to_type(kind):
    for command in "plan", "apply":
        done = kind.nodefit(command, "-f", "examples/small-workers.yaml", status=1)
        assert "its only node is a control plane" in done.stdout + done.stderr
        assert "gave up" not in done.stderr
    assert "leave out --role" in kind.nodefit("set", "--role=worker", "--cpus=1", status=1).stderr


def test_a_control_plane_that_could_not_run_is_refused_even_under_force(kind):
    assert "cpu 50m" in kind.nodefit("set", "--cpus=1", "--dry-run").stdout
    refusal = kind.nodefit("set", "--cpus=100m", "--memory=128m", "--force", status=1).stderr
    for obstacle in "TooSmall", "request 650m of cpu", "request 100Mi of memory", "memory in use by the control plane":
        assert obstacle in refusal
    assert "move" not in refusal
    kind.turn_policy_on()
    assert "TooSmall" in kind.nodefit("set", "--cpus=100m", "--capacity=cpu=2", status=1).stderr
    assert kind.get(PROFILES)["items"] == []
    tiny = json.dumps(profile("tiny", nodeSelector={}, limits={"cpu": "200m"}, shrinkPolicy="Force"))
    for command in "plan", "apply":
        assert "TooSmall" in kind.nodefit(command, "-f-", input=tiny, status=1).stdout
    assert kind.control_plane.limits() == UNLIMITED


@pytest.mark.long
def test_a_cluster_that_the_first_release_took_down_comes_back_and_grows(kind):
    def spec(cpu):
        return json.dumps(profile("cap", nodeSelector={}, limits={"cpu": cpu}, shrinkPolicy="Force"))

    kind.turn_policy_on()
    run(released_binary(), "apply", "-f-", input=spec("200m"), env={"KUBECONFIG": str(kind.kubeconfig)}, status=None)
    advice = "nodefit restore kind-control-plane"
    eventually(lambda: advice in kind.nodefit("status", status=None).stderr, 240, period=3)
    assert "may need five" in kind.nodefit(*advice.split()[1:]).stdout
    eventually(lambda: kind.get("/readyz"), 300, period=2)
    kind.nodefit("apply", "-f-", input=spec(1))
    after = static_pod_processes(kind.wait_settled())
    assert kind.control_plane.limits() == limits(1000)
    kind.nodefit("set", "--memory=3g")
    assert (static_pod_processes(kind), kind.control_plane.limits()) == (after, limits(1000, 3 * GI))


@pytest.mark.long
def test_a_size_that_starves_the_api_server_is_taken_back_with_no_lease(kind):
    kind.turn_policy_on()
    kind.edit_static_pods("*", "s/cpu: [0-9]*m$/cpu: 1m/")
    kind.kubectl("--namespace=kube-system", "delete", "daemonset/network")
    eventually(lambda: kind.nodefit("set", "--cpus=10m", "--force", "--dry-run", status=None).returncode == 0, period=2)
    done = kind.nodefit("set", "--cpus=10m", "--force", "--kubelet-sync=never", "--timeout=6m", status=1)
    assert "NodeStarved: node kind-control-plane: the API server stopped answering at cpu 10m" in done.stderr
    assert kind.control_plane.limits() == UNLIMITED
