"""A management cluster that sizes the nodes of another."""

import base64
import json
import os

import pytest
import yaml

from harness.nodes import UNLIMITED, limits
from harness.sandbox import GI, equals, eventually, sandbox

SECRETS = "/api/v1/namespaces/default/secrets"


def reference(name, **more):
    return {"secretRef": {"namespace": "default", "name": name}} | more


@pytest.fixture
def secret(main, plain):
    """Stores the second cluster's kubeconfig as Cluster API does, with changes to its user or cluster."""

    def store(name, user=None, **cluster):
        config = yaml.safe_load(plain.kubeconfig.read_text())
        config["users"][0]["user"] = user or config["users"][0]["user"]
        config["clusters"][0]["cluster"] |= cluster
        data = {"value": base64.b64encode(json.dumps(config).encode()).decode()}
        body = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data}
        main.call("PATCH", f"{SECRETS}/{name}?fieldManager=test", body, "apply-patch+yaml")
        return reference(name)

    yield store
    main.call("DELETE", SECRETS)


@pytest.mark.long
def test_a_second_cluster_is_sized_and_its_outage_delays_nothing(main, plain, worker, layouts, secret, operator):
    node = layouts[1]
    main.size("remote", [node], limits={"memory": "1Gi"}, kubeConfig=secret("plain-kubeconfig"))
    assert (node.limits(), node.shown()[1], plain.bindings()) == (limits(memory=GI), "1Gi", [])
    sandbox("stop", "plain-apiserver")
    try:
        main.expect("remote", "ClusterUnreachable")
        main.size("own", [worker], limits={"memory": "1Gi"})
        main.delete("own")
        assert node.limits() == limits(memory=GI)
    finally:
        sandbox("start", "plain-apiserver")
    main.expect("remote", "Sized")
    main.delete("remote")
    assert (node.limits(), node.mark()) == (UNLIMITED, None)


def test_two_secrets_are_one_cluster_and_same_named_nodes_stay_apart(main, plain, temporary_node, secret, operator):
    own, other = temporary_node("twin", container="own"), temporary_node("twin", plain, container="other")
    for node in own, other:
        node.create_light_container(NetworkMode="bridge")
        node.register(addresses=[{"type": "InternalIP", "address": node.inspect()["NetworkSettings"]["IPAddress"]}])
    main.size("own", [own], limits={"pids": 100})
    main.size("low", [other], limits={"pids": 200}, kubeConfig=secret("a"))
    secret("b", server="https://127.0.0.1:1")
    main.size(
        "high",
        [other],
        priority=1,
        limits={"pids": 300},
        kubeConfig=reference("b", server=f"https://127.0.0.1:{plain.port}"),
    )
    main.expect("low", "Superseded")
    assert (own.limits(), other.limits(), len(main.bindings())) == (limits(pids=100), limits(pids=300), 2)

    def connections():
        with (
            open(f"/proc/{operator.process.pid}/net/tcp") as table,
            os.scandir(f"/proc/{operator.process.pid}/fd") as fds,
        ):
            mine = {str(fd.stat().st_ino) for fd in fds}
            return [row for row in map(str.split, table) if row[2].endswith(f":{plain.port:X}") and row[9] in mine]

    assert connections()
    for name in "low", "high":
        main.delete(name)
    equals(connections, [])


@pytest.mark.long
def test_rotated_credentials_are_picked_up(main, plain, temporary_node, secret, operator):
    node = temporary_node("far", plain).start_light()
    for account, pids in ("first", 100), ("second", 200):
        plain.kubectl("create", "serviceaccount", account)
        plain.kubectl(
            "create",
            "clusterrolebinding",
            account,
            "--clusterrole=cluster-admin",
            f"--serviceaccount=default:{account}",
        )
        token = plain.kubectl("create", "token", account).stdout.strip()
        main.size(
            "far",
            [node],
            limits={"pids": pids},
            capacity={"a.io/b": pids},
            kubeConfig=secret("rotating", {"token": token}),
        )
        assert node.shown("capacity", "a.io/b") == (str(pids),)
        plain.kubectl("delete", f"clusterrolebinding/{account}", f"serviceaccount/{account}")
        main.expect("far", "ClusterUnreachable")
    main.call("DELETE", f"{SECRETS}/rotating")
    main.delete("far")
    assert node.limits() == UNLIMITED
    eventually(lambda: "NodeLeftMarked" in main.kubectl("get", "events").stdout)


@pytest.mark.long
def test_a_container_is_restored_when_its_cluster_does_not_answer(main, plain, temporary_node, secret, operator):
    node = temporary_node("far", plain).start_light()
    main.size("far", [node], limits={"pids": 100}, kubeConfig=secret("moving"))
    secret("moving", server="https://127.0.0.1:1")
    main.expect("far", "ClusterUnreachable")
    main.delete("far", wait=False)
    equals(node.limits, UNLIMITED)
    main.delete("far")


def test_a_secret_may_not_run_programs_or_read_files(main, secret, operator, tmp_path):
    proof = tmp_path / "ran"
    plugin = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "touch", "args": [str(proof)]}
    for index, (key, value) in enumerate(
        {"exec": plugin, "tokenFile": str(proof), "auth-provider": {"name": "x"}}.items()
    ):
        message = main.size(f"p{index}", [], "ClusterUnreachable", kubeConfig=secret(f"s{index}", {key: value}))
        assert f"{key} is not allowed" in message
    assert not proof.exists()
