"""`mirror` and `stop`, on a kind cluster of one node."""

import json
from pathlib import Path

import pytest

from harness import manual
from harness.cluster import NODES, PODS, PROFILES
from harness.kind import KindCluster
from harness.nodes import UNLIMITED, Engine, Node
from harness.pools import (
    POOLS,
    apply,
    budget,
    deployment,
    names,
    one_on_each_node,
    remove_workloads,
    roll_out,
    traces,
)
from harness.running_out import top
from harness.sandbox import BUSYBOX, GI, MI, NODEFIT, equals, eventually, run

MODEL = "examples/nodes/production.yaml"
POOL, ZONE = "eks.amazonaws.com/nodegroup", "topology.kubernetes.io/zone"
POLICIES = "mutatingadmissionpolicies"


@pytest.fixture(scope="module")
def single():
    cluster = KindCluster("--config", "-", config=run(NODEFIT, "mirror", "--kind-config").stdout)
    yield cluster.wait_settled()
    cluster.remove()


@pytest.fixture
def for_the_file(tmp_path):
    """A cluster with a worker of kind's own for each pool and zone."""
    cluster = KindCluster("--config", "-", config=run(NODEFIT, "mirror", MODEL, "--kind-config").stdout, name="own")
    yield cluster.wait_settled()
    cluster.remove()


def in_100_columns(done):
    assert [line for line in (done.stdout + done.stderr).splitlines() if len(line) > 100] == []
    return done.stdout + done.stderr


def places(cluster, app):
    """The pool and the zone of each running pod, and Unschedulable for each that the scheduler has turned down."""
    labels = {node["metadata"]["name"]: node["metadata"]["labels"] for node in cluster.get(NODES)["items"]}
    found = []
    for pod in cluster.get(f"{PODS}?labelSelector=app={app}")["items"]:
        if pod["status"]["phase"] == "Running":
            found.append("{} {}".format(*(labels[pod["spec"]["nodeName"]][key] for key in (POOL, ZONE))))
        found += [c["reason"] for c in pod["status"].get("conditions", []) if c.get("reason") == "Unschedulable"]
    return sorted(found)


def test_a_mirror_gives_productions_answers_and_undo_takes_all_of_it_back(single):
    found = traces(single)
    said = in_100_columns(single.nodefit("mirror", "-", input=Path(MODEL).read_text()))
    assert ("Tainting the control plane" in said, "that it really has" in said) == (True, True)
    nodes = [Node(single, name) for name in names(single, NODES)]
    half = Engine().get("/info")["MemTotal"] // 2
    assert half - len(nodes) * MI <= sum(node.limits()["memory"] for node in nodes) <= half
    assert [node.limits()["cpu"] for node in nodes] == [None] * 6
    assert [node.shown("allocatable") for node in nodes[1:]] == [("3920m", "15000Mi")] * 4 + [("7910m", "30Gi")]

    apply(single, deployment("train", 2, {"nvidia.com/gpu": 1}), deployment("large", 1, {"memory": "15001Mi"}))
    equals(lambda: places(single, "train"), ["Unschedulable", "gpu eu-west-1a"])
    assert places(single, "large") == ["Unschedulable"]
    single.kubectl("delete", "deployments", "--all")

    roll_out(single, deployment("web", 3, affinity=one_on_each_node("web")), budget("web", 2))
    drained = single.get(f"{PODS}?labelSelector=app=web")["items"][0]["spec"]["nodeName"]
    single.kubectl("drain", drained, "--ignore-daemonsets", "--timeout=60s")
    single.kubectl("uncordon", drained)
    single.kubectl("rollout", "status", "deployment/web", "--timeout=60s")

    homeless = in_100_columns(single.nodefit("stop", "--zone=eu-west-1b", "--evict", status=1))
    assert ("✗ default/web-" in homeless, "1 pod found no other node" in homeless) == (True, True)
    assert "Stopped" in single.nodefit("status", "--check").stdout
    single.nodefit("reconcile")
    assert len(names(single, NODES)) == 6
    in_100_columns(single.nodefit("start"))
    single.nodefit("status", "--check")
    assert "out-of-service" not in json.dumps(single.get(NODES))

    remove_workloads(single)
    apart = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}
    apart["labelSelector"] = {"matchLabels": {"app": "api"}}
    roll_out(single, deployment("api", 2, {"memory": "10Gi"}, topologySpreadConstraints=[apart]))
    assert "The scheduler placed" in in_100_columns(single.nodefit("stop", "--zone=eu-west-1b", "--evict"))
    equals(lambda: places(single, "api").count("general eu-west-1a"), 2)

    single.kubectl("delete", "deployments", "--all")
    in_100_columns(single.nodefit("undo"))
    assert (traces(single), single.control_plane.limits()) == (found, UNLIMITED)
    assert "taints" not in single.control_plane.object()["spec"]
    eventually(lambda: "tolerate" not in single.kubectl("get", POLICIES).stdout)


@pytest.mark.long
def test_the_lines_of_the_guide_print_what_it_shows(single, tmp_path):
    assert manual.follow("docs/guides/mirror-production.md", single, tmp_path) == 4


@pytest.mark.long
def test_a_newer_file_is_followed_and_the_bound_on_workers_is_remembered(single, tmp_path):
    said = single.nodefit("mirror", MODEL, "--max-workers=3", "--total-memory=6g").stdout
    assert ("1 worker stands for 2" in said, len(names(single, NODES))) == (True, 4)
    kept = Node(single, "kind-general-eu-west-1a-1").inspect()["Id"]
    newer = tmp_path / "newer.yaml"
    newer.write_text(Path(MODEL).read_text().replace("3920m", "3800m").replace("nodegroup: gpu", "nodegroup: ml"))
    single.nodefit("mirror", newer)
    assert names(single, POOLS) == ["general-eu-west-1a", "general-eu-west-1b", "ml-eu-west-1a"]
    workers = [Node(single, name) for name in names(single, NODES)[1:]]
    assert [worker.shown("allocatable", "cpu")[0] for worker in workers] == ["3800m", "3800m", "7910m"]
    assert workers[0].inspect()["Id"] == kept
    assert sum(node.limits()["memory"] for node in [single.control_plane, *workers]) <= 6 * GI
    single.nodefit("uninstall")


@pytest.mark.long
def test_a_pod_within_its_request_spares_the_kubelet_and_one_that_cannot_start_is_named(single):
    single.nodefit("mirror", MODEL, "--pool=gpu", "--total-memory=2548m", "--total-cpus=2")
    worker = Node(single, "kind-gpu-eu-west-1a-1")
    kubelet = worker.kubelet_pid()
    tolerant = {"tolerations": [{"operator": "Exists"}], "nodeName": worker.name}
    for number in range(3):
        container = {"name": "main", "image": BUSYBOX, "resources": {"requests": {"memory": "1Gi"}}}
        container["command"] = ["sh", "-c", "dd if=/dev/zero bs=950M count=1 | sleep 20; exit 1"]
        spec = tolerant | {"containers": [container], "restartPolicy": "Never"}
        single.call("POST", PODS, {"metadata": {"name": f"user-{number}"}, "spec": spec})
        equals(lambda number=number: single.pod(f"user-{number}")["phase"], "Failed")
    assert (worker.limits()["memory"], worker.kubelet_pid()) == (1012 * MI, kubelet)

    if Engine().get("/info")["CgroupVersion"] == "1":
        apply(single, deployment("greedy", 1, {"cpu": "6", "memory": "2Gi"}, **tolerant))
        eventually(lambda: "StartError" in [one["kind"] for one in top(single, worker)["mishaps"]], period=1)
        assert "pod default/greedy-" in single.nodefit("doctor", status=1).stdout
        for command in "status", "top":
            assert "of the 1012Mi that it really has" in single.nodefit(command).stdout
    remove_workloads(single)
    single.nodefit("uninstall")


@pytest.mark.long
def test_kinds_own_workers_come_first_and_one_that_is_left_over_is_closed(for_the_file):
    cluster = for_the_file
    cluster.nodefit("mirror", MODEL, "--total-memory=4g")
    assert names(cluster, POOLS) == []
    assert [node.limits()["memory"] for node in cluster.workers] == [640 * MI, 640 * MI, 1280 * MI]
    assert cluster.workers[0].kubelet_config()["evictionHard"]["memory.available"] == str(100 * MI)

    assert "own-worker3 stands for no pool" in cluster.nodefit("mirror", MODEL, "--pool=general", "--per-zone=1").stdout
    spare = cluster.workers[2]
    assert (spare.limits()["memory"], spare.object()["spec"]["taints"][0]["key"]) == (512 * MI, "nodefit.dev/spare")

    cluster.nodefit("delete", "--all")
    cluster.kubectl("apply", "-f-", input=cluster.nodefit("mirror", MODEL, "--dry-run", "-o=yaml").stdout)
    assert "was not the last to write it" in cluster.nodefit("mirror", MODEL, "--zones=1", status=1).stderr
    assert "mirror-gpu" in cluster.nodefit("mirror", MODEL, "--zones=1", "--dry-run", "-o=yaml").stdout
    assert len(names(cluster, PROFILES)) == 4
