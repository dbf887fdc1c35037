"""Profiles that merge, and the commands that write them."""

import json

import pytest

from harness.advice import advice_in
from harness.cluster import PROFILES, profile
from harness.nodes import UNLIMITED, limits
from harness.sandbox import GI, equals

pytestmark = pytest.mark.usefixtures("with_policy")
LIGHT = "-l=light=true"


@pytest.fixture
def pair(light, temporary_node):
    return light, temporary_node("light2").start_light()


def test_a_node_follows_each_of_its_profiles_and_says_which_gave_what(main, light, operator):
    main.size("base", [light], limits={"cpu": 1, "memory": "1Gi", "pids": 100})
    main.size("top", [light], priority=1, mergePolicy="Merge", limits={"cpu": 2}, unset=["limits.pids"])
    assert light.limits() == limits(2000, GI)
    main.size("base", [light], limits={"cpu": 1, "memory": "2Gi", "pids": 100})
    assert light.limits() == limits(2000, 2 * GI)

    sources = json.loads(main.nodefit("status", "-o=json").stdout)["nodes"][0]["sources"]
    assert sources == {"limits.cpu": "top", "limits.memory": "base", "limits.pids": "top"}
    for shown in main.nodefit("status").stdout, main.kubectl("get", "nrb", "-o=wide").stdout:
        assert "base: limits.memory" in shown
    main.delete("top")
    equals(light.limits, limits(1000, 2 * GI, pids=100))


def test_a_suspended_node_keeps_its_part_of_a_total(main, pair):
    main.nodefit("set", LIGHT, "--total-memory=6g")
    main.nodefit("set", "light", "--memory=4g")
    main.patch(f"{PROFILES}/set-node-light", {"spec": {"suspend": True}})
    assert "light is left as it is" in main.nodefit("set", LIGHT, "--pids=100").stdout
    assert [node.limits() for node in pair] == [limits(memory=4 * GI), limits(memory=2 * GI, pids=100)]


def test_a_total_spares_a_nodes_own_limit_and_a_label_freezes_no_share(main, pair):
    main.nodefit("set", LIGHT, "--total-cpus=2")
    main.nodefit("set", "light2", "--label=zone=b")
    main.nodefit("set", "light", "--cpus=1500m")
    assert [node.limits()["cpu"] for node in pair] == [1500, 500]
    main.nodefit("set", LIGHT, "--pids=4000")
    main.nodefit("set", LIGHT, "--total-cpus=none")
    assert [node.limits() for node in pair] == [limits(1500, pids=4000), limits(pids=4000)]


def test_undo_goes_back_command_by_command_and_redo_forward(main, light):
    for pids in 100, 200, 300:
        main.nodefit("set", "light", f"--pids={pids}")
    assert "pids 200" in main.nodefit("undo", "--dry-run").stdout
    assert "pids unlimited" in main.nodefit("delete", "--all", "--dry-run").stdout
    for word, pids in ("undo", 200), ("undo", 100), ("redo", 200), ("redo", 300):
        main.nodefit(word)
        assert light.limits() == limits(pids=pids)
    assert "no undo to take back" in main.nodefit("redo", status=1).stderr


def test_undo_gives_back_a_profile_that_was_refused(main, light):
    main.nodefit("set", "light", "--pids=100")
    main.patch(f"{PROFILES}/set-node-light", {"spec": {"limits": {"cpu": 900}}})
    main.nodefit("reconcile", status=1)
    main.nodefit("set", "light", "--cpus=1")
    assert "ExceedsHost" in main.nodefit("undo", status=1).stderr
    assert main.get(f"{PROFILES}/set-node-light")["spec"]["limits"]["cpu"] == 900


def test_a_label_that_is_removed_from_a_profiles_file_goes(main, light):
    item = profile("small", [light], limits={"pids": 100})
    for labels in {"team": "a", "tier": "b"}, {"team": "a"}:
        item["metadata"]["labels"] = labels
        main.nodefit("apply", "-f-", input=json.dumps(item))
        assert main.get(f"{PROFILES}/small")["metadata"]["labels"] == labels


def test_what_export_prints_gives_the_same_sizes_again(main, pair):
    main.nodefit("set", LIGHT, "--total-memory=3g", "--pids=100")
    main.nodefit("set", "light", "--memory=1g", "--pids=none")
    exported = main.nodefit("export").stdout
    main.nodefit("delete", "--all")
    main.nodefit("apply", "-f-", input=exported)
    assert [node.limits() for node in pair] == [limits(memory=GI), limits(memory=2 * GI, pids=100)]


def test_status_judges_a_node_that_was_paused_by_what_it_sees_now(main, pair):
    main.nodefit("set", LIGHT, "--pids=100")
    pair[0].engine.cli("pause", "light")
    try:
        main.nodefit("set", "light2", "--pids=200")
        main.nodefit("reconcile", "--timeout=1s", status=1)
    finally:
        pair[0].engine.cli("unpause", "light")
    main.nodefit("status", "--check")


def test_doctor_says_that_a_node_was_never_sized(main, worker):
    assert f"container {worker.name}, not sized; a size would be held by" in main.nodefit("doctor").stdout


@pytest.mark.parametrize("command", ["uninstall", "delete --all"])
def test_a_pod_that_holds_a_fake_gpu_stops_a_deletion_before_any_change(main, worker, light, command):
    main.nodefit("set", "light", "--pids=100")
    main.nodefit("set", worker.name, "--capacity=example.com/gpu=1")
    main.run_pod("holder", worker, limits={"example.com/gpu": "1"})
    said = main.nodefit(*command.split(), status=1).stderr
    assert ("example.com/gpu" in said, "--force" in said, light.limits()) == (True, True, limits(pids=100)), said
    main.nodefit(*command.split(), "--force")
    assert (light.limits(), worker.mark()) == (UNLIMITED, None)


def test_the_advice_on_a_profile_in_the_way_works_as_printed(main, light):
    main.nodefit("apply", "-f-", input=json.dumps(profile("boss", [light], priority=9000, limits={"pids": 100})))
    main.nodefit(*advice_in(main.nodefit("set", "light", "--pids=200", status=1).stderr)[0])
    main.nodefit("set", "light", "--pids=200")
    assert light.limits() == limits(pids=200)
