"""Workers that nodefit adds to a kind cluster of one node."""

import json
import re

import pytest
import yaml

from harness.cluster import NODES, PODS
from harness.nodes import UNLIMITED, Engine, Node, limits
from harness.operator import Operator
from harness.pools import (
    MACHINES,
    POOLS,
    apply,
    budget,
    deployment,
    expect_pool,
    names,
    remove_workloads,
    roll_out,
    traces,
)
from harness.proxy import Proxy
from harness.sandbox import BUSYBOX, GI, MI, NODEFIT, equals, eventually, run

KIND_FLAGS = ("--config", "tests/kind/mounting_control_plane.yaml")
REGISTRY = "/etc/containerd/certs.d/localhost:5001"
TEMPLATE = "capacity.cluster-autoscaler.kubernetes.io/"


@pytest.fixture
def kind(fresh):
    found = traces(fresh.wait_settled())
    yield fresh
    remove_workloads(fresh)
    fresh.nodefit("uninstall", "--force", "--delete-volumes")
    assert traces(fresh) == found


def claim_with_volume_on(node):
    term = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]}
    common = {"accessModes": ["ReadWriteOnce"], "storageClassName": "standard"}
    volume = common | {
        "capacity": {"storage": "1Gi"},
        "hostPath": {"path": "/var/local-path-provisioner/data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
        "claimRef": {"namespace": "default", "name": "data"},
    }
    claim = common | {"resources": {"requests": {"storage": "1Gi"}}}
    return [
        {"apiVersion": "v1", "kind": kind, "metadata": {"name": "data"}, "spec": spec}
        for kind, spec in (("PersistentVolume", volume), ("PersistentVolumeClaim", claim))
    ]


def lose_the_end_of_long_output(exchange):
    """Docker does so when a command exits while the reader of its output is busy."""
    if not re.search(r"/exec/\w+/start$", exchange.path):
        return
    status, frames, headers = exchange.fetch()
    if len(frames) > MI:
        end = 0
        while end < len(frames) - MI // 4:
            # A frame's header is 8 bytes long, and ends with the length of what follows.
            end += 8 + int.from_bytes(frames[end + 4 : end + 8])
        frames = frames[:end]
    exchange.answer(status, frames, headers)


def test_a_worker_is_born_at_its_size_and_runs_what_its_model_runs(kind):
    Engine().cli("build", "--tag=loaded:1", "-", input=f"FROM {BUSYBOX}\nRUN head -c 9000000 /dev/urandom >/mine")
    run("kind", "load", "docker-image", "loaded:1")
    kind.control_plane.sh(f"mkdir -p {REGISTRY}; echo '[host.\"http://kind-registry:5000\"]' >{REGISTRY}/hosts.toml")
    worker, proxy = Node(kind, "kind-gpu-1"), Proxy(kind, Engine())
    proxy.rule = lose_the_end_of_long_output
    watch = kind.connect()
    watch.request("GET", f"{NODES}?watch=true&timeoutSeconds=60&fieldSelector=metadata.name={worker.name}")
    size = "--cpus=1", "--memory=2g", "--capacity=nvidia.com/gpu=1"
    done = kind.nodefit("scale", "gpu", "--replicas=1", *size, proxy.endpoint, "--log-level=debug")
    proxy.close()
    assert "✓ kind-gpu-1: joined, cpu 1, memory 2Gi; shows nvidia.com/gpu 1" in done.stdout

    first = json.loads(watch.getresponse().readline())["object"]
    watch.close()
    assert (first["status"]["capacity"]["memory"], first["status"]["allocatable"]["cpu"]) == ("2Gi", "1")
    assert "nodefit.dev/unsized" in json.dumps(first["spec"]["taints"])
    assert worker.sh("journalctl -u kubelet | grep -c 'systemd.*Started'") == "1"
    assert (worker.limits(), worker.shown("allocatable", "nvidia.com/gpu")) == (limits(1000, 2 * GI), ("1",))

    holders = [call for call in proxy.calls if b"token: " in call.body]
    secret = holders[0].body.split(b"token: ")[1].split()[0].strip(b"\"'").split(b".")[1]
    assert [call.method for call in proxy.calls if secret in call.body + call.path.encode()] == ["PUT"]
    assert secret.decode() not in done.stdout + done.stderr + kind.kubectl("get", "machines,events", "-oyaml").stdout
    assert worker.sh(f"grep -rlF {secret.decode()} /kind /etc/kubernetes /var/lib/kubelet/*.* || true") == ""
    assert traces(kind)["tokens"] == ["bootstrap-token-abcdef"]

    assert "kind-registry" in worker.sh(f"cat {REGISTRY}/hosts.toml")
    assert (worker.sh("ls /examples || true"), worker.inspect()["NetworkSettings"]["Ports"]) == ("", {})
    kind.run_container("loaded", worker, image="loaded:1", imagePullPolicy="Never")
    assert kind.in_pod("loaded", "wc -c </mine") == "9000000"
    assert worker.name in run("kind", "get", "nodes").stdout.split()
    kind.nodefit("status", "--check")
    assert "pool gpu: 1 of 1 worker ready" in kind.nodefit("doctor").stdout
    exported = kind.nodefit("export").stdout
    assert [item["kind"] for item in yaml.safe_load_all(exported)] == ["NodeResourceProfile", "MachineSet"]
    assert "gains" not in kind.nodefit("plan", "-f-", input=exported).stdout

    kind.nodefit("delete", "set-pool-gpu")
    assert (worker.limits(), worker.files_of_nodefit()) == (UNLIMITED, "")


def test_the_emptiest_goes_a_budget_holds_a_drain_up_and_a_volume_keeps_its_worker(kind):
    kind.nodefit("scale", "w", "--replicas=3")
    assert Node(kind, "kind-w-1").limits() == UNLIMITED
    roll_out(kind, deployment("web", 1, nodeSelector={"kubernetes.io/hostname": "kind-w-3"}), budget("web", 1))
    apply(kind, *claim_with_volume_on("kind-w-2"))
    assert "Pool w loses kind-w-1: drained" in kind.nodefit("scale", "w", "--replicas=2").stdout

    held = kind.nodefit("scale", "w", "--replicas=1", "--timeout=4s", status=1).stderr
    assert f"pod default/{names(kind, PODS)[0]} cannot be evicted: The disruption budget web" in held
    kind.kubectl("delete", "pdb/web")
    kind.nodefit("scale", "w", "--replicas=1")
    assert names(kind, NODES) == ["kind-control-plane", "kind-w-2"]

    for command in ("scale", "w", "--replicas=0"), ("delete", "pool/w"), ("uninstall",):
        refused = kind.nodefit(*command, "--force", status=1).stderr
        assert "worker kind-w-2: it holds the data of claim default/data" in refused
    kind.kubectl("delete", "machine/kind-w-2", "--wait=false")
    kind.kubectl("scale", "pool/w", "--replicas=0")
    assert "VolumeInUse" in kind.nodefit("reconcile", status=1).stderr
    assert "unschedulable" not in Node(kind, "kind-w-2").object()["spec"]
    kind.nodefit("delete", "pool/w", "--delete-volumes")
    kind.kubectl("delete", "pvc/data", "pv/data")


def test_a_total_makes_room_first_and_refuses_a_worker_that_does_not_fit(kind):
    kind.nodefit("set", "--total-memory=4g")
    for flags in ("--replicas=3", "--memory=1500m"), ("--max=9",):
        refused = kind.nodefit("scale", "w", *flags, status=1).stderr
        assert ("it has room for" in refused, "Nothing was changed" in refused) == (True, True)
    assert "0 to 100" in kind.nodefit("scale", "w", "--replicas=101", status=2).stderr
    assert names(kind, POOLS) == []

    proxy, at_creation = Proxy(kind, Engine()), []
    proxy.rule = lambda call: "/containers/create" in call.path and at_creation.append(kind.control_plane.limits())
    kind.nodefit("scale", "w", "--replicas=1", proxy.endpoint)
    proxy.close()
    assert [found["memory"] for found in at_creation] == [2 * GI] == [Node(kind, "kind-w-1").limits()["memory"]]
    kind.nodefit("undo")
    assert (kind.control_plane.limits()["memory"], names(kind, MACHINES)) == (4 * GI, [])


def test_the_operator_follows_the_calls_of_cluster_autoscaler_under_the_shipped_roles(kind, tmp_path):
    """The calls are those that its clusterapi provider makes."""

    def as_account(namespace, name):
        config = yaml.safe_load(kind.kubeconfig.read_text())
        config["users"][0]["user"] = {"token": kind.kubectl("create", "token", "-n", namespace, name).stdout}
        (tmp_path / name).write_text(yaml.dump(config))
        return tmp_path / name

    def autoscaler(*arguments):
        return run("kubectl", "--kubeconfig", autoscalers, *arguments)

    def resize(replicas):
        patch = json.dumps({"spec": {"replicas": replicas}})
        autoscaler("patch", "machineset/gpu", "--subresource=scale", "--type=merge", f"--patch={patch}")
        equals(lambda: len(names(kind, MACHINES)), replicas)
        expect_pool(kind, "gpu", "Scaled")

    size = "--memory=1g", "--cpus=1", "--capacity=nvidia.com/gpu=2,example.com/fpga=1", "--taint=gpu=yes:NoSchedule"
    kind.nodefit("scale", "gpu", "--min=0", "--max=2", *size, "--label=tier=fast")
    kind.nodefit("status", "--check")
    kind.kubectl("apply", "-f", "manifests/namespace.yaml", "-f", "manifests/rbac.yaml")
    kind.kubectl("apply", "-f", "examples/cluster-autoscaler.yaml", "--selector=app.kubernetes.io/component=rbac")
    autoscalers = as_account("kube-system", "cluster-autoscaler")
    operator = Operator(as_account("nodefit-system", "nodefit")).wait_ready()
    try:
        pool = json.loads(autoscaler("get", "machineset/gpu", "-ojson").stdout)
        notes = pool["metadata"]["annotations"]
        assert notes["nodefit.dev/cluster-api-autoscaler-node-group-max-size"] == "2"
        resize(2)
        selector = ",".join(map("=".join, pool["spec"]["selector"]["matchLabels"].items()))
        machine = json.loads(autoscaler("get", "machines", "-l", selector, "-ojson").stdout)["items"][0]
        worker = Node(kind, machine["status"]["nodeRef"]["name"])
        node = worker.object()
        assert machine["spec"]["providerID"] == node["spec"]["providerID"]
        allocatable = {name: amount for name, amount in node["status"]["allocatable"].items() if amount != "0"}
        assert pool["status"]["capacity"] == allocatable
        assert [notes[TEMPLATE + name] for name in ("cpu", "memory", "taints")] == ["1", "924Mi", "gpu=yes:NoSchedule"]
        # Kubernetes removes its own not-ready taint up to 5 s after the Node is Ready.
        equals(lambda: worker.object()["spec"]["taints"], [{"key": "gpu", "value": "yes", "effect": "NoSchedule"}])
        labels = dict(label.split("=") for label in notes[TEMPLATE + "labels"].split(","))
        assert labels | {"kubernetes.io/hostname": "kind-gpu-1"} == node["metadata"]["labels"]
        assert operator.metric("nodefit_pool_replicas", pool="gpu") == 2

        autoscaler("annotate", "machine/kind-gpu-1", "nodefit.dev/delete-machine=now")
        resize(1)
        assert names(kind, MACHINES) == ["kind-gpu-2"]
        assert "replicas" not in kind.nodefit("export").stdout

        Engine().cli("rm", "--force", "kind-gpu-2")
        eventually(lambda: names(kind, MACHINES) == ["kind-gpu-1"] and expect_pool(kind, "gpu", "Scaled"))
        resize(0)
        assert "forbidden" not in operator.log()
    finally:
        operator.stop()


@pytest.mark.long
def test_a_worker_that_cannot_join_is_removed_and_its_machine_has_kubeadms_error(kind):
    before = traces(kind)
    kind.control_plane.sh("sed -i.kept 's/apiServerEndpoint: .*/apiServerEndpoint: 127.0.0.1:1/' /kind/kubeadm.conf")
    try:
        said = kind.nodefit("scale", "w", "--replicas=1", status=1).stderr
    finally:
        kind.control_plane.sh("mv /kind/kubeadm.conf.kept /kind/kubeadm.conf")
    status = kind.get(f"{MACHINES}/kind-w-1")["status"]
    assert (status["phase"], status["failureMessage"] in said, "kubeadm join: " in said) == ("Failed", True, True)
    assert traces(kind) == before | {"machines": ["kind-w-1"]}
    kind.nodefit("scale", "w", "--replicas=1")


@pytest.mark.long
def test_a_worker_is_born_with_its_disk_and_its_cpus_and_comes_back_after_a_restart(kind):
    kind.nodefit("scale", "w", "--replicas=1", "--disk=2g", "--cpus-per-node=1", "--pids=2000", "--memory=1g")
    worker = Node(kind, "kind-w-1")
    assert worker.shown("capacity", "cpu", "ephemeral-storage") == ("1", "2Gi")
    assert worker.sh("journalctl -u kubelet | grep -c 'systemd.*Started'") == "1"
    assert (
        worker.inspect()["HostConfig"]["RestartPolicy"] == kind.control_plane.inspect()["HostConfig"]["RestartPolicy"]
    )
    kind.nodefit("stop", "--pool=w")
    kind.nodefit("stop", kind.control_plane.name)
    kind.nodefit("start")
    eventually(lambda: kind.nodefit("status", "--check"), period=1)
    assert worker.limits()["memory"] == 1024 * MI


@pytest.mark.long
def test_a_pool_in_another_namespace_comes_from_a_file_and_goes_with_it(kind):
    kind.kubectl("create", "namespace", "team")
    spec = {"replicas": 1, "nodeLabels": {"team": "a"}}
    pool = {"apiVersion": "nodefit.dev/v1alpha1", "kind": "MachineSet", "metadata": {"name": "w", "namespace": "team"}}
    kind.nodefit("apply", "-f-", input=json.dumps(pool | {"spec": spec}))
    assert Node(kind, "kind-w-1").object()["metadata"]["labels"]["team"] == "a"
    other = json.dumps(pool | {"spec": spec | {"nodeLabels": {"team": "b"}}})
    assert "nodeLabels cannot change" in kind.nodefit("apply", "-f-", input=other, status=1).stderr
    assert "nodeLabels cannot change" in kind.kubectl("apply", "-f-", input=other, status=1).stderr
    assert "is valid" in run(NODEFIT, "validate", "-f-", input=other).stdout
    assert "Deleted 1 pool: team/w" in kind.nodefit("delete", "-f-", input=other).stdout
