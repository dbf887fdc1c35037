"""What the commands say when things are not as their user thinks."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from harness.cluster import PROFILES, profile
from harness.nodes import UNLIMITED, limits
from harness.sandbox import GI, equals, eventually

pytestmark = pytest.mark.usefixtures("with_policy")


def apply(cluster, *items, flags=(), **options):
    return cluster.nodefit("apply", "-f-", *flags, input=yaml.dump_all(items), **options)


def states(cluster):
    report = json.loads(cluster.nodefit("status", "-o", "json").stdout)
    return {node["name"]: node for node in report["nodes"] + report["unsizedNodes"]}


def test_an_apply_whose_spec_is_replaced_says_so(main, light, proxy):
    proxy.rule = lambda exchange: exchange.path.endswith("/update") and exchange.refuse(503)
    with ThreadPoolExecutor() as pool:
        loser = pool.submit(
            apply, main, profile("small", [light], limits={"pids": 100}), flags=[proxy.endpoint], status=1
        )
        eventually(lambda: main.find(f"{PROFILES}/small"))
        main.patch(f"{PROFILES}/small", {"spec": {"limits": {"pids": 200}}})
    apply(main, profile("small", [light], limits={"pids": 200}))
    assert "somebody else has replaced its spec meanwhile, with pids 200" in loser.result().stderr
    assert light.limits() == limits(pids=200)


def test_a_node_that_is_stuck_under_another_profile_fails_neither_apply_nor_delete(main, light, temporary_node, proxy):
    stuck = temporary_node("stuck").start_light()
    path = f"{stuck.inspect()['Id']}/update"
    proxy.rule = lambda exchange: exchange.path.endswith(path) and exchange.refuse(503)
    main.apply(profile("other", [stuck], limits={"pids": 100}))
    apply(main, profile("a", [light], limits={"pids": 100}), flags=[proxy.endpoint, "--timeout=30s"])
    assert "Deleted 1 profile" in main.nodefit("delete", "a", proxy.endpoint, "--timeout=30s").stdout
    assert (light.limits(), stuck.limits()) == (UNLIMITED, UNLIMITED)


def test_a_profile_that_takes_a_node_whole_names_the_limits_that_it_lifts(main, light):
    apply(main, profile("small", [light], limits={"cpu": 1, "memory": "1Gi"}))
    gpus = json.dumps(profile("gpus", [light], priority=1, capacity={"a.io/gpu": 2}))
    for command in "plan", "apply":
        assert "which removes cpu 1, memory 1Gi" in main.nodefit(command, "-f-", input=gpus).stdout


def test_a_renamed_profile_names_the_winner_and_prune_removes_only_what_apply_stored(main, light):
    main.apply(profile("from-git", []))
    apply(main, profile("a", [light], limits={"pids": 100}))
    renamed = profile("b", [light], limits={"pids": 200})
    assert "Profile b has no effect: every node that it selects goes to profile a" in apply(main, renamed).stdout
    plan = json.loads(main.nodefit("plan", "-f-", "--prune", "-o=json", input=json.dumps(renamed)).stdout)
    assert [(node["profile"], node["resize"]) for node in plan["nodes"]] == [("b", {"pids": "200"})]
    apply(main, renamed, flags=["--prune"])
    assert light.limits() == limits(pids=200)
    assert [item["metadata"]["name"] for item in main.get(PROFILES)["items"]] == ["b", "from-git"]


def test_no_profile_is_stored_if_any_would_be_refused(main):
    for metadata, words in (
        ({"annotations": {"my note": "x"}}, "annotation key"),
        ({"annotations": {"a": "x" * 300_000}}, "long"),
    ):
        second = profile("second", [])
        second["metadata"] |= metadata
        assert words in apply(main, profile("first", []), second, status=1).stderr
        assert main.get(PROFILES)["items"] == []


@pytest.mark.parametrize("tool", ["nodefit", "kubectl create", "kubectl apply --server-side"])
def test_a_label_with_no_value_selects_no_more_than_it_reads(main, light, tool):
    text = yaml.dump(profile("typed", nodeSelector={"matchLabels": {"worker": None}}, limits={"pids": 100}))
    if tool == "nodefit":
        main.nodefit("apply", "-f-", "--timeout=1s", input=text, status=1)
    else:
        main.kubectl(*tool.split()[1:], "-f-", input=text)
    assert main.get(f"{PROFILES}/typed")["spec"]["nodeSelector"] == {"matchLabels": {"worker": ""}}


def test_status_trusts_only_the_container_that_was_sized_and_doctor_none(main, light):
    def give_machine_id(machine_id):
        light.sh(f"echo {machine_id} >/etc/machine-id")

    give_machine_id("mine")
    main.patch(f"{light.path}/status", {"status": {"nodeInfo": {"machineID": "mine"}}})
    apply(main, profile("small", [light], limits={"pids": 100}))
    give_machine_id("another")
    assert states(main)["light"]["reason"] == "Sized"
    assert "another address, machine ID" in main.nodefit("doctor", status=1).stdout

    light.remove_container()
    light.create_light_container()
    give_machine_id("another")
    assert states(main)["light"]["reason"] == "ContainerNotFound"


def test_status_and_doctor_tell_the_true_state_with_no_operator(main, light, temporary_node):
    other = temporary_node("other").start_light()
    assert "no node is sized" in main.nodefit("status", "--check", status=1).stderr
    apply(main, profile("small", [light], limits={"cpu": 1.5, "memory": "1Gi"}, capacity={"a.io/b": 2}))
    resources = states(main)["light"]["resources"]
    assert (resources["cpu"]["capacity"], resources["a.io/b"]["advertised"]) == (1500, 2)
    assert states(main)[other.name]["reason"] == "Unsized"

    light.engine.cli("stop", light.name)
    assert states(main)["light"]["reason"] == "ContainerNotRunning"
    assert "light: ContainerNotRunning" in main.nodefit("doctor", status=1).stdout
    light.engine.cli("start", light.name)
    main.delete("small", wait=False)
    assert (states(main)["light"]["reason"], states(main)["light"]["ready"]) == ("Deleting", False)
    assert "nodefit reconcile" in main.nodefit("doctor", status=1).stdout

    main.kubectl("delete", "-k", "crds", "--wait=false")
    assert "finish that with `nodefit uninstall`" in main.nodefit("doctor", status=1).stdout
    main.nodefit("uninstall")
    assert (light.limits(), light.mark(), main.find(PROFILES)) == (UNLIMITED, None, None)
    assert main.kubectl("get", "mutatingadmissionpolicies", "--output=name").stdout == ""


@pytest.mark.long
def test_a_shrink_that_waits_is_no_drift_and_force_says_what_it_would_kill(main, worker):
    apply(main, profile("small", [worker], limits={"memory": "2Gi"}))
    main.run_pod("large", worker, requests={"memory": "1500Mi"})
    smaller = profile("small", [worker], limits={"memory": "1Gi"})
    assert "To undo: nodefit undo small" in apply(main, smaller, flags=["--timeout=2s"], status=1).stdout
    state = states(main)[worker.name]
    assert (state["reason"], state["resources"]["memory"]["drift"]) == ("ShrinkBlocked", False)
    smaller["spec"]["shrinkPolicy"] = "Force"
    for command in "plan", "apply":
        assert (
            "Force leaves no room for default/large" in main.nodefit(command, "-f-", input=json.dumps(smaller)).stdout
        )
    assert worker.limits() == limits(memory=GI)
    worker.sh("systemctl restart kubelet")
    equals(lambda: main.pod("large")["phase"], "Failed")


def test_set_leaves_out_its_eviction_threshold_where_the_kubelet_cannot_be_synced(main, light):
    assert "Setting limits.memory 1Gi." in main.nodefit("set", "-l", "light=true", "--memory=1GB").stdout
    assert (light.limits(), light.shown("allocatable")[1]) == (limits(memory=GI), "1Gi")
    assert "there is no Node" in main.nodefit("set", "typo", "--cpus=1", status=1).stderr
