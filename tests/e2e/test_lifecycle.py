"""Winning, handing over, repairing and restoring. These need no kubelet, so most use light nodes."""

import json

import pytest

from harness.cluster import BINDINGS, PROFILES, profile
from harness.nodes import KIND_LABELS, UNLIMITED, limits
from harness.sandbox import GI, MI, equals, eventually


@pytest.fixture
def light(with_policy, light):
    """With no kubelet to sync, only the policy can hold a size."""
    return light


def conditions(cluster, name):
    return {item["type"]: item["status"] for item in cluster.get(f"{PROFILES}/{name}")["status"]["conditions"]}


def test_a_node_passes_between_profiles_without_being_unlimited(main, worker, proxy, proxied_operator):
    main.size("low", [worker], limits={"cpu": 1, "memory": "1Gi"})
    seen = []
    proxy.after_write = lambda call: seen.append(worker.limits()["memory"])
    main.size("high", [worker], priority=1, limits={"memory": "2Gi"})
    main.expect("low", "Superseded")
    assert (worker.limits(), conditions(main, "low")["Ready"]) == (limits(memory=2 * GI), "True")
    main.delete("high")
    main.expect("low", "Sized")
    assert worker.limits() == limits(1000, GI)
    assert set(seen) == {GI, 2 * GI}


def test_an_outside_update_is_repaired(main, worker, operator):
    main.size("small", [worker], limits={"cpu": 1, "memory": "1Gi", "pids": 1000})
    worker.engine.cli("update", "--cpu-quota=150000", "--memory=3g", "--memory-swap=4g", "--pids-limit=-1", worker.name)
    equals(worker.limits, limits(1000, GI, pids=1000))
    equals(lambda: operator.metric("nodefit_drift_repairs_total", node=worker.name), 1)
    eventually(lambda: "DriftRepaired" in main.event_reasons(main.binding(worker)["metadata"]["name"]))


def test_a_recreated_container_is_sized_and_keeps_its_own_originals(main, light, operator):
    main.size("small", [light], limits={"memory": "1Gi"})
    light.remove_container()
    main.expect("small", "ContainerNotFound")
    light.create_light_container(Memory=3 * GI, MemorySwap=3 * GI)
    equals(light.limits, limits(memory=GI))
    main.expect("small", "Sized")
    assert [item["containerID"] for item in main.binding(light)["spec"]["originals"]] == [light.inspect()["Id"]]
    main.delete("small")
    assert (light.limits(), light.shown()[1]) == (limits(memory=3 * GI), "64Gi")


@pytest.mark.parametrize(
    "created",
    [
        {"NanoCpus": 500_000_000, "Memory": 256 * MI, "PidsLimit": 50},
        {"CpuQuota": 25000, "CpuPeriod": 50000, "Memory": 4 * GI, "MemorySwap": -1},
    ],
)
def test_limits_that_a_container_had_are_replaced_and_come_back(main, with_policy, temporary_node, operator, created):
    node = temporary_node("limited").start_light(**created)
    found = node.limits()
    main.size("small", [node], limits={"cpu": "1500m", "memory": "1Gi", "pids": 500})
    assert node.limits() == limits(1500, GI, pids=500)
    main.delete("small")
    assert node.limits() == found
    node.engine.cli("restart", node.name)
    assert node.limits() == found


def test_a_cpus_flag_on_top_of_a_restored_quota_does_not_hide_a_lost_limit(main, light, operator):
    main.size("small", [light], limits={"cpu": 1})
    main.delete("small")
    light.update(NanoCpus=10**9)
    main.size("small", [light], limits={"cpu": 1})
    light.engine.cli("restart", light.name)
    equals(light.limits, limits(1000))


@pytest.mark.parametrize("gone", ["node", "container", "stopped"])
def test_a_missing_node_or_container_never_blocks_a_deletion(main, light, operator, gone):
    main.size("small", [light], limits={"memory": "1Gi"})
    operator.stop()
    if gone == "node":
        main.call("DELETE", light.path)
    elif gone == "container":
        light.remove_container()
    else:
        light.engine.cli("stop", light.name)
    operator.start()
    if gone == "stopped":
        main.expect("small", "ContainerNotRunning")
    main.delete("small")
    if gone == "stopped":
        light.engine.cli("start", light.name)
    assert gone == "container" or light.limits() == UNLIMITED
    assert gone == "node" or (light.shown()[1], light.mark()) == ("64Gi", None)


def test_deleting_a_binding_or_its_finalizer_by_hand_loses_no_originals(main, light, operator):
    main.size("small", [light], limits={"memory": "1Gi"})
    for force in False, True:
        old = main.binding(light)["metadata"]
        if force:
            operator.stop()
            main.patch(f"{BINDINGS}/{old['name']}", {"metadata": {"finalizers": None}})
        main.call("DELETE", f"{BINDINGS}/{old['name']}")
        if force:
            operator.start()
        eventually(lambda old=old: main.binding(light)["metadata"]["uid"] != old["uid"])
        equals(lambda: main.binding(light)["spec"]["originals"][0]["limits"]["memory"], "unlimited")
        equals(light.limits, limits(memory=GI))
    main.delete("small")
    assert (light.limits(), light.shown()[1]) == (UNLIMITED, "64Gi")


def test_nodes_are_restored_after_a_profiles_finalizer_is_forced_away(main, light, operator):
    main.size("small", [light], limits={"memory": "1Gi"})
    operator.stop()
    main.patch(f"{PROFILES}/small", {"metadata": {"finalizers": None}})
    main.delete("small")
    operator.start()
    equals(main.bindings, [])
    assert light.limits() == UNLIMITED


@pytest.mark.parametrize(
    ("spec", "reason", "words"),
    [
        ({"limits": {"memory": "1Gi", "swap": "900Ti"}}, "ExceedsHost", "add swap"),
        ({"cpuPinning": {"cpus": "0,4000"}}, "ExceedsHost", "CPUs 4000"),
        ({"cpuPinning": {"cpus": "3-1"}}, "InvalidSpec", "write 1-3"),
    ],
)
def test_a_refused_size_stalls_the_profile_and_leaves_the_previous_one(main, light, operator, spec, reason, words):
    main.size("small", [light], limits={"pids": 100})
    assert words in main.size("small", [light], reason, **spec)
    assert conditions(main, "small") == {"Ready": "False", "Reconciling": "False", "Stalled": "True"}
    assert light.limits() == limits(pids=100)


def test_a_node_marked_by_another_management_cluster_is_left_alone(main, light, operator):
    main.patch(light.path, {"metadata": {"annotations": {"nodefit.dev/mark": "v1 owner=other"}}})
    assert "kubectl annotate node light nodefit.dev/mark-" in main.size(
        "small", [light], "ManagedElsewhere", limits={"cpu": 1}
    )
    main.delete("small")
    assert (light.limits(), light.mark()) == (UNLIMITED, "v1 owner=other")


@pytest.mark.parametrize(
    "labels",
    [
        {"k3d.cluster": "c", "k3d.role": "server"},
        {"created_by.minikube.sigs.k8s.io": "true"},
        {"talos.owned": "true"},
    ],
)
def test_each_tools_container_is_found(main, with_policy, temporary_node, operator, labels):
    node = temporary_node("tool").start_light(labels)
    main.size("small", [node], limits={"cpu": 1})
    assert node.limits() == limits(1000)


def test_an_unlabelled_container_needs_the_flag(main, with_policy, temporary_node, start_operator):
    node = temporary_node("k0s")
    node.create_light_container({})
    node.name = node.inspect()["Id"][:12]
    node.path = f"/api/v1/nodes/{node.name}"
    node.register()
    first = start_operator()
    assert "--match-unlabeled-containers" in main.size("small", [node], "ContainerNotFound", limits={"cpu": 1})
    first.stop()
    start_operator("--match-unlabeled-containers")
    main.expect("small", "Sized")
    assert node.limits() == limits(1000)


def test_a_container_is_not_touched_unless_it_is_surely_the_node(main, with_policy, temporary_node, operator):
    one, two = (temporary_node("twin", container=name) for name in ("twin-1", "twin-2"))
    for node in one, two:
        node.create_light_container(NetworkMode="bridge")
    one.register()
    assert "could be this node" in main.size("small", [one], "ContainerNotFound", limits={"cpu": 1})
    address = {"type": "InternalIP", "address": two.inspect()["NetworkSettings"]["IPAddress"]}
    two.sh("echo something-else >/etc/machine-id")
    main.patch(f"{one.path}/status", {"status": {"addresses": [address], "nodeInfo": {"machineID": "mine"}}})
    eventually(lambda: "another address, machine ID" in main.condition("small")["message"])
    assert (one.limits(), two.limits()) == (UNLIMITED, UNLIMITED)
    main.patch(f"{one.path}/status", {"status": {"nodeInfo": {"machineID": "something-else"}}})
    main.expect("small", "Sized")
    assert (one.limits(), two.limits()) == (UNLIMITED, limits(1000))


def test_pruning_removes_a_profile_that_left_the_repository(main, light, operator, tmp_path):
    kept, pruned = profile("kept", [light], limits={"pids": 200}), profile("gone", [light], limits={"pids": 100})
    for items, pids in ([kept, pruned], 100), ([kept], 200):
        for item in items:
            item["metadata"]["labels"] = {"from": "git"}
        (tmp_path / "all.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
        main.kubectl(
            "apply",
            "-f",
            tmp_path,
            "--prune",
            "-l",
            "from=git",
            "--prune-allowlist=nodefit.dev/v1alpha1/NodeResourceProfile",
        )
        equals(light.limits, limits(pids=pids))


def test_a_node_whose_restore_is_blocked_can_be_selected_again(main, worker, operator):
    gpu = {"capacity": {"nvidia.com/gpu": 1}}
    main.size("gpu", [worker], **gpu)
    main.run_pod("holder", worker, limits={"nvidia.com/gpu": "1"})
    main.size("gpu", [], "ShrinkBlocked", **gpu)
    assert "request 1 of nvidia.com/gpu" in main.size("other", [worker], "ShrinkBlocked", limits={"memory": "2Gi"})
    assert (worker.shown("capacity", "nvidia.com/gpu"), worker.limits()) == (("1",), UNLIMITED)
    main.delete("other", wait=False)
    main.size("gpu", [worker], **gpu)
    main.delete_pods()
    main.delete("gpu")
    assert worker.shown("capacity", "nvidia.com/gpu") == (None,)


def test_a_deleted_node_is_restored_without_being_registered_again(main, worker, operator):
    main.size("small", [worker], limits={"memory": "1Gi"})
    kubelet = worker.kubelet_pid()
    main.call("DELETE", worker.path)
    try:
        equals(main.bindings, [])
        assert (worker.limits(), worker.files_of_nodefit(), worker.kubelet_pid()) == (UNLIMITED, "", kubelet)
    finally:
        main.delete("small")
        worker.sh("systemctl restart kubelet")


@pytest.mark.long
def test_a_paused_node_is_restored_once_it_runs_again(main, worker, operator):
    main.size("small", [worker], limits={"memory": "1Gi"})
    worker.engine.cli("pause", worker.name)
    try:
        main.delete("small", wait=False)
        main.expect("small", "ContainerNotRunning")
    finally:
        worker.engine.cli("unpause", worker.name)
    main.delete("small")
    assert (worker.limits(), worker.files_of_nodefit()) == (UNLIMITED, "")


def test_a_total_is_shared_as_nodes_join_and_leave(main, light, temporary_node, operator):
    second = temporary_node("second")
    main.size("budget", [light, second], total={"cpu": "1001m", "memory": "1Gi"}, reserved={"memory": "64Mi"})
    assert light.limits() == limits(1000, GI)
    second.start_light()
    equals(lambda: (light.limits(), second.limits()), (limits(500, GI // 2),) * 2)
    second.remove()
    equals(lambda: (light.limits(), light.shown("allocatable")), (limits(1000, GI), ("1", "960Mi")))


@pytest.mark.long
def test_a_control_plane_node_is_left_alone_until_it_has_joined(main, temporary_node, operator):
    node = temporary_node("joining").start_light(KIND_LABELS | {"io.x-k8s.kind.role": "control-plane"})
    main.size("small", [node], "Progressing", limits={"pids": 100})
    assert node.limits() == UNLIMITED
    node.label(**{"node-role.kubernetes.io/control-plane": ""})
    main.expect("small", "Sized")
