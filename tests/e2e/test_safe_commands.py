"""A command changes only what it was asked to, and can be taken back."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.advice import advice_in
from harness.cluster import PROFILES, profile
from harness.golden import check_golden
from harness.nodes import UNLIMITED, limits
from harness.sandbox import GI, MI, NODEFIT, equals, eventually, run

pytestmark = pytest.mark.usefixtures("with_policy")
JOURNAL = "/api/v1/namespaces/kube-system/configmaps/nodefit-undo"


@pytest.fixture(autouse=True)
def no_earlier_command(main):
    main.find(JOURNAL, "DELETE")


def names(cluster):
    return [item["metadata"]["name"] for item in cluster.get(PROFILES)["items"]]


def test_what_the_commands_print(main, light, tmp_path):
    (tmp_path / "small.json").write_text(json.dumps(profile("small", [light], limits={"pids": 300}, priority=9000)))
    main.patch(f"{light.path}/status", {"status": {"capacity": {"cpu": "16"}, "allocatable": {"cpu": "16"}}})
    transcript = ""
    for words in (
        "set light --memory 4",
        "set light --bandwidth 50MB",
        "set light --disk 2g",
        "set light --cpus 1 --memory 1g --dry-run",
        "set light --cpus 1 --memory 1g --dry-run -o yaml",
        "set light --cpus 1 --memory 1g",
        "set light --label zone=a --taint dedicated=db:NoSchedule",
        "status light",
        "undo",
        "redo",
        "undo",
        "export",
        "validate -f small.json",
        "plan -f small.json",
        "apply -f small.json",
        "status --check light",
        "delete small",
        "undo nobody",
        "delete --all",
    ):
        done = main.nodefit(*words.split(), cwd=tmp_path, status=None)
        transcript += f"$ nodefit {words}\n{done.stdout}{done.stderr}[{done.returncode}]\n\n"
        for advised in advice_in(done.stdout):
            sized = light.limits()
            main.nodefit(*advised)
            main.nodefit("undo" if advised == ["redo"] else "redo")
            assert light.limits() == sized
    check_golden("commands", transcript)


def test_undo_refuses_a_change_that_was_not_nodefits(main, light):
    main.kubectl("apply", "-f-", input=json.dumps(profile("from-git", [light], limits={"pids": 100})))
    assert "no command of nodefit's made" in main.nodefit("undo", "from-git", status=1).stderr
    main.nodefit("set", "light", "--pids=200")
    main.patch(f"{PROFILES}/set-node-light", {"spec": {"limits": {"pids": 300}}})
    assert "somebody else has changed" in main.nodefit("undo", status=1).stderr
    assert names(main) == ["from-git", "set-node-light"]


def test_force_is_for_one_command_and_undo_needs_its_own(main, worker):
    main.nodefit("set", worker.name, "--memory=1g", "--force")
    main.nodefit("set", worker.name, "--memory=8g")
    main.run_pod("large", worker, requests={"memory": "4Gi"})
    assert "ShrinkBlocked" in main.nodefit("undo", status=1).stderr
    assert worker.limits() == limits(memory=8 * GI)
    main.nodefit("undo", "--force")
    assert (worker.limits(), main.binding(worker)["spec"].get("forced")) == (limits(memory=GI), None)


def test_set_keeps_a_field_from_kubectl_and_one_from_a_set_at_the_same_time(main, light):
    main.nodefit("set", "light", "--pids=100")
    main.kubectl("patch", "nrp/set-node-light", "--type=merge", '--patch={"spec": {"capacity": {"a.io/b": 2}}}')
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda flag: main.nodefit("set", "light", flag, status=None), ["--cpus=1", "--memory=1g"]))
    main.nodefit("set", "light", "--pids=200")
    assert (light.limits(), light.shown("capacity", "a.io/b")) == (limits(1000, GI, pids=200), ("2",))


def test_prune_names_what_it_deletes_and_the_undo_that_it_prints_brings_that_back(main, light):
    main.nodefit("apply", "-f-", input=json.dumps(profile("old", [light], limits={"pids": 100})))
    said = main.nodefit(
        "apply", "-f-", "--prune", input=json.dumps(profile("new", [light], limits={"pids": 200}))
    ).stdout
    assert "old" in said.split("To undo")[0]
    main.nodefit(*said.split("To undo: nodefit")[1].split())
    assert (names(main), light.limits()) == (["old"], limits(pids=100))


def test_a_total_is_a_ceiling_before_during_and_after_an_override(main, light, temporary_node):
    nodes = [light, *(temporary_node(name).start_light() for name in ("light2", "light3"))]
    main.nodefit("set", "-l", "light=true", "--total-memory=6g")
    main.nodefit("set", "light", "--memory=4g")
    assert [node.limits()["memory"] for node in nodes] == [4 * GI, GI, GI]
    assert "Nothing was changed" in main.nodefit("set", "light", "--memory=6g", status=1).stderr
    main.nodefit("delete", "set-node-light")
    assert [node.limits()["memory"] for node in nodes] == [2 * GI] * 3


def test_a_size_keeps_the_users_own_eviction_threshold(main, worker):
    with worker.users_setup(flags="--eviction-hard=memory.available<200Mi"):
        main.nodefit("apply", "-f-", input=json.dumps(profile("small", [worker], limits={"memory": "1Gi"})))
        assert worker.shown("allocatable", "memory") == ("824Mi",)
        assert worker.kubelet_config()["evictionHard"]["memory.available"] == str(200 * MI)
        main.nodefit("delete", "small")


def test_a_profile_without_effect_fails_the_check_at_once_and_says_why(main, light):
    main.nodefit("set", "light", "--pids=100")
    typo = json.dumps(profile("typo", nodeSelector={"matchLabels": {"light": "yes"}}, limits={"pids": 200}))
    said = main.nodefit("apply", "-f-", input=typo, status=1).stderr
    assert ("true" in said, "gave up" in said) == (True, False)
    assert "profile typo: NoMatchingNodes" in main.nodefit("status", "--check", status=1).stdout


def test_output_is_one_document_and_a_failed_write_of_it_is_a_failure(main, light, temporary_node):
    temporary_node("light2").start_light()
    printed = main.nodefit("set", "light", "light2", "--pids=100", "--dry-run", "-o=json").stdout
    assert len(json.loads(printed)["items"]) == 2
    run("sh", "-c", f"{NODEFIT} validate -f examples/small-workers.yaml >/dev/full", status=1)


def test_kubectl_shows_a_total_in_its_columns(main, light):
    main.nodefit("set", "-l", "light=true", "--total-memory=1g", "--total-cpus=1")
    row = main.kubectl("get", "nrp").stdout.splitlines()[1].split()
    assert {"1", "1Gi"} <= set(row)


def test_labels_and_taints_are_held_and_what_they_replaced_comes_back(main, light, operator):
    def labelling():
        item = light.object()
        return item["metadata"]["labels"].get("zone"), [
            t["value"] for t in item["spec"].get("taints", []) if t["key"] == "for"
        ]

    light.label(zone="old")
    main.size(
        "moved",
        nodeSelector={"matchLabels": {"zone": "old"}},
        labels={"zone": "a"},
        taints=[{"key": "for", "value": "db", "effect": "NoSchedule"}],
    )
    assert labelling() == ("a", ["db"]), "its own label does not unselect it"
    main.kubectl("taint", "node", "light", "for-")
    light.label(zone=None)
    equals(labelling, ("a", ["db"]))
    main.delete("moved")
    assert labelling() == ("old", [])


def test_a_no_execute_taint_is_a_shrink_that_names_its_pods(main, worker):
    main.run_pod("settled", worker)
    tainted = profile("tainted", [worker], taints=[{"key": "a", "effect": "NoExecute"}])
    assert "would evict default/settled" in main.nodefit("plan", "-f-", input=json.dumps(tainted), status=1).stdout
    assert "would evict default/settled" in main.nodefit("set", worker.name, "--taint=a=b:NoExecute", status=1).stderr
    assert worker.mark() is None


def test_an_interrupted_trial_gives_the_node_its_size_back(main, worker):
    main.nodefit("set", worker.name, "--pids=4096")
    command = main.start_nodefit("set", worker.name, "--pids=20", "--force")
    eventually(lambda: worker.inspect()["HostConfig"]["PidsLimit"] == 20, period=0.02)
    command.send_signal(signal.SIGINT)
    said = command.communicate()[0]
    assert (command.returncode != 0, worker.limits()) == (True, limits(pids=4096)), said
    main.nodefit("delete", "--all")
    assert worker.limits() == UNLIMITED


def test_status_tells_of_a_removed_drop_in_and_set_puts_it_back(main, worker):
    main.nodefit("set", worker.name, "--memory=1g")
    worker.sh(
        "rm /etc/systemd/system/kubelet.service.d/zz-nodefit.conf; systemctl daemon-reload; systemctl restart kubelet"
    )
    worker.wait_ready()
    eventually(lambda: "the size that the kubelet sees" in main.nodefit("status", "--check", status=1).stdout)
    main.nodefit("set", worker.name, "--memory=1g")
    equals(worker.memory_in_stats, GI)


def test_the_operator_exports_what_top_shows(main, light, operator):
    main.size("small", [light], limits={"cpu": 1, "memory": "1Gi"})
    page = operator.page("/metrics/usage")
    assert operator.page("/metrics/usage") == page, "scrapes that come close together share one measurement"
    for series in "nodefit_node_used{", "nodefit_node_cpu_throttled_periods_total{":
        assert any(line.startswith(series) and 'node="light"' in line for line in page.splitlines())


def test_the_real_run_warns_of_limits_beyond_the_host_as_its_plan_does(main, light, temporary_node):
    temporary_node("light2").start_light()
    for flags in ["--dry-run"], []:
        said = main.nodefit("set", "-l", "light=true", f"--cpus={os.cpu_count()}", *flags).stdout
        assert "together the nodes can still overload the host" in said


def test_validate_reads_of_a_kustomize_tree_only_what_kustomize_would_apply(main, tmp_path):
    patch = {"apiVersion": "nodefit.dev/v1alpha1", "kind": "NodeResourceProfile", "metadata": {"name": "small"}}
    files = {
        "base/kustomization.yaml": {"resources": ["small.yaml"]},
        "base/small.yaml": profile("small", [], limits={"cpu": 1, "pids": "4096"}),
        "large/kustomization.yaml": {"resources": ["../base"], "patches": [{"path": "more.yaml"}]},
        "large/more.yaml": patch | {"spec": {"limits": {"cpu": 2}}},
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(content))
    main.kubectl("apply", "--dry-run=server", "-k", tmp_path / "large")
    main.nodefit("validate", "-R", "-f", tmp_path)
    (tmp_path / "base/small.yaml").write_text(json.dumps(profile("small", [], limits={"cpu": 1.5})))
    main.kubectl("apply", "--dry-run=server", "-k", tmp_path / "base", status=1)
    assert "small.yaml" in main.nodefit("validate", "-R", "-f", tmp_path, status=1).stderr
