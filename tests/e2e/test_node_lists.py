"""Lists of Nodes as each provider writes them, and as people save them. No cluster is needed."""

import json

import pytest
import yaml

from harness.sandbox import NODEFIT, ROOT, run

ZONE = "topology.kubernetes.io/zone"
SECRETS = "10.0.7.9", "i-0secret", "an annotation"


def node(name, labels, memory="16Gi", taints=(), **resources):
    figures = {"cpu": "4", "memory": memory, "pods": "110"} | resources
    return {
        "metadata": {
            "name": name,
            "labels": {"kubernetes.io/hostname": name} | labels,
            "annotations": {"a": SECRETS[2]},
        },
        "spec": {"providerID": f"aws:///{SECRETS[1]}", "taints": list(taints)},
        "status": {
            "capacity": figures,
            "allocatable": figures,
            "addresses": [{"type": "InternalIP", "address": SECRETS[0]}],
        },
    }


def pools_in(text):
    config = yaml.safe_load(run(NODEFIT, "mirror", "-", "--kind-config", input=text).stdout)
    return ["/".join(worker["labels"].values()) for worker in config["nodes"][1:]]


def as_list(*nodes):
    return yaml.dump({"apiVersion": "v1", "kind": "List", "items": list(nodes)})


@pytest.mark.parametrize(
    "label",
    [
        "eks.amazonaws.com/nodegroup",
        "cloud.google.com/gke-nodepool",
        "kubernetes.azure.com/agentpool",
        "karpenter.sh/nodepool",
    ],
)
def test_a_providers_pool_gets_one_worker_for_each_zone(label):
    nodes = [node(f"n{i}", {label: pool, ZONE: zone}) for i, (pool, zone) in enumerate(["xa", "xa", "xb", "za"])]
    assert pools_in(as_list(*nodes)) == ["x/a", "x/b", "z/a"]


def test_without_a_pool_label_nodes_go_by_role_and_shape_and_control_planes_are_left_out():
    master = "node-role.kubernetes.io/master"
    nodes = [
        node("m", {master: ""}, taints=[{"key": master, "effect": "NoSchedule"}]),
        node("w1", {"node-role.kubernetes.io/worker": ""}, "16393244Ki"),
        node("w2", {"node-role.kubernetes.io/worker": ""}, "16393252Ki"),
        node("i", {"node-role.kubernetes.io/infra": ""}, "32Gi"),
        node("win", {"kubernetes.io/os": "windows"}, "64Gi"),
    ]
    assert pools_in(as_list(*nodes)) == ["4cpu-16gi/none", "infra-4cpu-32gi/none"]


def test_a_file_gives_the_same_however_it_was_saved():
    text = (ROOT / "examples/nodes/production.yaml").read_text()
    parsed = yaml.safe_load(text)
    saved = (
        text.replace("\n", "\r\n"),
        "\ufeff" + text,
        json.dumps(parsed, indent=4),
        "\ufeff" + json.dumps(parsed),
        yaml.dump_all(parsed["items"]),
        yaml.dump(parsed),
        json.dumps(parsed["items"]),
    )
    assert [pools_in(variant) for variant in saved] == [
        ["general/eu-west-1a", "general/eu-west-1b", "gpu/eu-west-1a"]
    ] * len(saved)


def test_what_is_no_list_of_nodes_is_named(tmp_path):
    described = "Name:               n1\nRoles:              <none>\nLabels:             a=b\n                    c=d\n"
    assert "describe's output" in run(NODEFIT, "mirror", "-", "--kind-config", input=described, status=1).stderr
    with (tmp_path / "huge.yaml").open("w") as huge:
        huge.truncate(257 << 20)
    assert "256" in run(NODEFIT, "mirror", huge.name, "--kind-config", status=1).stderr


def test_a_dump_of_a_cluster_gives_its_nodes_and_a_config_says_what_it_leaves_out():
    nodes = {"kind": "NodeList", "items": [node("n", {"nodepool": "a"}), node("w", {"kubernetes.io/os": "windows"})]}
    logs = "\n==== START logs for container etcd of pod kube-system/etcd ====\na: b: c\n"
    dump = json.dumps(nodes, indent=4) + "\n" + json.dumps({"kind": "EventList"}, indent=4) + logs
    assert pools_in(dump) == pools_in(dump.replace("\n", "\r\n")) == ["a/none"]
    assert "Not mirrored, Nodes: Windows Nodes (1)" in run(NODEFIT, "mirror", "-", "--kind-config", input=dump).stderr
    assert "dump of a whole cluster" in run(NODEFIT, "mirror", "-", input=yaml.dump(nodes) + logs, status=1).stderr


def test_the_objects_for_git_need_no_cluster_and_have_the_pools_on_request():
    def objects(*flags):
        command = "mirror", "examples/nodes/production.yaml", "--dry-run", "-o=yaml", *flags
        printed = run(NODEFIT, *command, env={"KUBECONFIG": "/nowhere"}).stdout
        run(NODEFIT, "validate", "-f-", input=printed)
        return list(yaml.safe_load_all(printed))

    assert {item["kind"] for item in objects()} == {"NodeResourceProfile"}
    assert [item["spec"]["replicas"] for item in objects("--with-pools") if item["kind"] == "MachineSet"] == [2, 2, 1]


def test_profiles_hold_what_describes_the_pool_and_nothing_of_one_machine(main):
    labels = {"eks.amazonaws.com/nodegroup": "x", "team": "a", "kubernetes.io/arch": "arm64", "private-ip": SECRETS[0]}
    taints = [
        {"key": "for", "value": "db", "effect": "NoSchedule"},
        {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"},
    ]
    printed = main.nodefit(
        "mirror", "-", "--dry-run", "-o=yaml", input=as_list(node("n", labels, taints=taints))
    ).stdout
    spec = next(yaml.safe_load_all(printed))["spec"]
    assert (spec["labels"], spec["taints"]) == ({"eks.amazonaws.com/nodegroup": "x", "team": "a"}, taints[:1])
    assert [secret for secret in SECRETS if secret in printed] == []


def test_like_takes_a_list_only_if_its_nodes_are_alike_and_tells_of_huge_pages(main, worker):
    def like(*nodes, **options):
        return main.nodefit("set", worker.name, "--like=-", "--dry-run", input=as_list(*nodes), **options)

    small = {"memory": "3Gi", "cpu": "1"}
    assert '"a", "b"; choose one with --like-node' in like(node("a", {}, **small), node("b", {}), status=1).stderr
    huge = node("a", {}, **small, **{"hugepages-2Mi": "1Gi"})
    huge["status"]["allocatable"] = huge["status"]["allocatable"] | {"memory": "1900Mi"}
    said = like(huge, huge).stdout
    assert ("huge pages (1Gi) are not copied" in said, "1900Mi" in said) == (True, True)
