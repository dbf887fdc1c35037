"""The README's three lines, on the real kind."""

import json
from pathlib import Path

import pytest

from harness.cluster import PODS, PROFILES
from harness.kind import KindCluster
from harness.nodes import UNLIMITED, Engine
from harness.sandbox import BUSYBOX, GI, MI, NODEFIT, equals, eventually, run

MODEL = "examples/nodes/production.yaml"
POOL, ZONE = "eks.amazonaws.com/nodegroup", "topology.kubernetes.io/zone"


@pytest.fixture(scope="module")
def mirrored():
    config = run(NODEFIT, "mirror", MODEL, "--kind-config").stdout
    cluster = KindCluster("--config", "-", config=config)
    yield cluster
    cluster.remove()


def deploy(cluster, name, replicas, pool, requests, **more):
    labels = {"app": name}
    term = {"matchExpressions": [{"key": POOL, "operator": "In", "values": [pool]}]}
    pod = more | {
        "containers": [
            {"name": "main", "image": BUSYBOX, "command": ["sleep", "inf"], "resources": {"limits": requests}}
        ],
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}},
        "topologySpreadConstraints": [
            {
                "maxSkew": 1,
                "topologyKey": ZONE,
                "whenUnsatisfiable": "DoNotSchedule",
                "labelSelector": {"matchLabels": labels},
            }
        ],
        "terminationGracePeriodSeconds": 0,
    }
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    cluster.call("POST", "/apis/apps/v1/namespaces/default/deployments", {"metadata": {"name": name}, "spec": spec})


def places(cluster, app):
    """The pool and the zone of each running pod, and Unschedulable for each that the scheduler has turned down."""
    labels = {node.name: node.object()["metadata"]["labels"] for node in cluster.workers}
    found = []
    for pod in cluster.get(f"{PODS}?labelSelector=app={app}")["items"]:
        if pod["status"]["phase"] == "Running":
            found.append("{} {}".format(*(labels[pod["spec"]["nodeName"]][key] for key in (POOL, ZONE))))
        found += [c["reason"] for c in pod["status"].get("conditions", []) if c.get("reason") == "Unschedulable"]
    return sorted(found)


def test_pods_land_as_they_would_in_the_model_and_undo_takes_all_of_it_back(mirrored):
    labels_before = [node.object()["metadata"]["labels"] for node in mirrored.workers]
    assert (
        "this needs 6 workers, and the cluster has 3"
        in mirrored.nodefit("mirror", MODEL, "--per-zone=2", status=1).stderr
    )
    said = mirrored.nodefit("mirror", MODEL, "--total-memory=4g").stdout
    assert "kubernetes.io/arch" in said
    assert [node.limits()["memory"] for node in mirrored.workers] == [640 * MI, 640 * MI, 1280 * MI]
    assert mirrored.control_plane.limits()["memory"] == 1536 * MI
    assert [node.shown("allocatable") for node in mirrored.workers] == [("3920m", "15000Mi")] * 2 + [("7910m", "30Gi")]
    assert mirrored.workers[0].kubelet_config()["evictionHard"]["memory.available"] == str(100 * MI)

    deploy(mirrored, "web", 4, "general", {"memory": "6Gi"})
    gpu = {"nvidia.com/gpu": 1}
    deploy(mirrored, "train", 2, "gpu", gpu, tolerations=[{"key": "nvidia.com/gpu", "operator": "Exists"}])
    deploy(mirrored, "intruder", 1, "gpu", {"memory": "64Mi"})
    deploy(mirrored, "large", 1, "general", {"memory": "15001Mi"})
    equals(lambda: places(mirrored, "web"), ["general eu-west-1a"] * 2 + ["general eu-west-1b"] * 2)
    equals(lambda: places(mirrored, "train"), ["Unschedulable", "gpu eu-west-1a"])
    assert places(mirrored, "intruder") == places(mirrored, "large") == ["Unschedulable"]

    stored = [item["metadata"]["generation"] for item in mirrored.get(PROFILES)["items"]]
    mirrored.nodefit("mirror", MODEL, "--total-memory=4g")
    assert [item["metadata"]["generation"] for item in mirrored.get(PROFILES)["items"]] == stored

    mirrored.kubectl("delete", "deployments", "--all")
    eventually(lambda: mirrored.get(PODS)["items"] == [])
    mirrored.nodefit("undo")
    assert [node.object()["metadata"]["labels"] for node in mirrored.workers] == labels_before
    assert "nvidia" not in json.dumps(mirrored.workers[2].object()["spec"])
    assert ([node.limits() for node in mirrored.workers], mirrored.get(PROFILES)["items"]) == ([UNLIMITED] * 3, [])


@pytest.mark.long
def test_a_newer_file_changes_only_what_differs_and_totals_may_be_shares_of_the_host(mirrored, tmp_path):
    def generations():
        return {item["metadata"]["name"]: item["metadata"]["generation"] for item in mirrored.get(PROFILES)["items"]}

    totals = "--total-memory=50%", "--total-cpus=2"
    mirrored.nodefit("mirror", MODEL, *totals)
    nodes = [mirrored.control_plane, *mirrored.workers]
    half = Engine().get("/info")["MemTotal"] // 2
    assert half - 4 * MI <= sum(node.limits()["memory"] for node in nodes) <= half
    assert [node.limits()["cpu"] for node in nodes] == [950, 260, 260, 520]
    mirrored.nodefit("set", mirrored.workers[2].name, "--memory=2g")
    assert "warning" not in mirrored.nodefit("set", mirrored.workers[2].name, "--cpus=none").stdout
    before = generations()
    newer = tmp_path / "newer.yaml"
    newer.write_text(Path(MODEL).read_text().replace("7910m", "7800m"))
    mirrored.nodefit("mirror", newer, *totals)
    assert [name for name, generation in generations().items() if generation != before[name]] == [
        name for name in before if "gpu" in name
    ]
    assert mirrored.workers[2].shown("allocatable", "cpu") == ("7800m",)
    assert mirrored.workers[2].limits()["memory"] == 2 * GI


@pytest.mark.long
def test_profiles_that_kubectl_has_applied_are_left_alone(mirrored):
    mirrored.nodefit("delete", "--all")
    mirrored.kubectl("apply", "-f-", input=mirrored.nodefit("mirror", MODEL, "--dry-run", "-o=yaml").stdout)
    assert "was not the last to write it" in mirrored.nodefit("mirror", MODEL, "--zones=1", status=1).stderr
    assert len(mirrored.get(PROFILES)["items"]) == 4
