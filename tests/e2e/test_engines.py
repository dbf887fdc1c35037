"""Podman, remote engines, and the ways of finding an engine and a cluster."""

import json
import os

import pytest
import yaml

from harness.cluster import profile
from harness.nodes import UNLIMITED, Engine, limits
from harness.sandbox import GI, STATE, equals, run, sandbox

TLS = STATE / "engine-tls"


@pytest.mark.long
def test_podman_and_docker_nodes_are_sized_repaired_and_restored_together(main, worker, temporary_node, start_operator):
    podman = Engine("podman")
    if not os.path.exists(podman.socket):
        sandbox("podman")
    node = temporary_node("podman-worker", engine=podman).start("kind").wait_ready()
    found = node.limits()
    assert found["pids"] == 2048, "Podman's own default must come back, and not 'unlimited'"
    start_operator(f"--runtime-endpoint={podman.address}", f"--runtime-endpoint={Engine().address}")
    main.size("small", [node, worker], limits={"cpu": "1500m", "memory": "1Gi", "pids": 3000})
    wanted = limits(1500, GI, pids=3000)
    assert (node.limits(), worker.limits(), node.shown("allocatable")) == (wanted, wanted, ("1500m", "1Gi"))
    podman.cli("update", "--cpus=1", node.name)
    equals(node.limits, wanted)
    node.restart()
    equals(node.limits, wanted)
    main.delete("small")
    assert (node.limits(), node.files_of_nodefit()) == (found, "")


def test_docker_over_mutual_tls(main, worker, start_operator):
    environment = {"DOCKER_HOST": "tcp://127.0.0.1:2376", "DOCKER_TLS_VERIFY": "1", "DOCKER_CERT_PATH": str(TLS)}
    start_operator(env=os.environ | environment)
    main.size("small", [worker], limits={"cpu": 1, "memory": "1Gi"})
    worker.update(CpuQuota=50000)
    equals(worker.limits, limits(1000, GI))
    main.delete("small")
    assert worker.limits() == UNLIMITED


def test_a_tls_engine_is_verified_and_needs_our_certificate(main, tmp_path):
    for authority in TLS, main.home:
        (tmp_path / "ca.pem").write_text((authority / "ca.pem").read_text())
        report = main.nodefit("doctor", f"--runtime-endpoint=tcp://127.0.0.1:2376?certs={tmp_path}", status=1).stdout
        assert "✗ engine tcp://127.0.0.1:2376" in report
    assert "certificate" in report


def test_the_environments_proxy_is_not_used_for_loopback(main):
    endpoint = f"--runtime-endpoint=tcp://127.0.0.1:2376?certs={TLS}"
    assert (
        "✓ engine"
        in main.nodefit(
            "doctor", endpoint, env={"HTTPS_PROXY": "http://127.0.0.1:1", "no_proxy": "", "NO_PROXY": ""}, status=1
        ).stdout
    )


def test_the_current_docker_context_is_used(main, tmp_path):
    environment = {"DOCKER_CONFIG": str(tmp_path), "DOCKER_HOST": ""}
    host = f"host=tcp://127.0.0.1:2376,ca={TLS}/ca.pem,cert={TLS}/cert.pem,key={TLS}/key.pem"
    run("docker", "context", "create", "far", "--docker", host, env=environment)
    assert (
        "✓ engine tcp://"
        in main.nodefit("doctor", "--runtime-endpoint=context://far", env=environment, status=None).stdout
    )
    run("docker", "context", "use", "far", env=environment)
    assert "✓ engine tcp://" in main.nodefit("doctor", env=environment, status=None).stdout


@pytest.mark.parametrize("offered", ["1.44", "1.52", "1.99"])
def test_the_api_version_is_negotiated(main, light, proxy, offered):
    """The real engine stands behind a proxy that claims to be a later one."""
    wanted = "/v" + min(offered, "1.55")

    def rule(exchange):
        if exchange.path == "/_ping":
            exchange.answer(200, b"OK", {"Api-Version": offered})
        elif exchange.path.startswith(wanted):
            exchange.path = exchange.path.replace(wanted, "/v1.41")
        else:
            exchange.refuse(400)

    proxy.rule = rule
    main.nodefit("apply", "-f-", proxy.endpoint, input=json.dumps(profile("small", [light], limits={"pids": 100})))
    assert light.limits() == limits(pids=100)


def test_a_kind_node_that_the_engine_leaves_out_of_its_list_is_found_by_name(main, worker, proxy):
    """The proxy stands in for Docker Desktop, which hides its own cluster's nodes."""
    proxy.rule = lambda exchange: "/containers/json" in exchange.path and exchange.answer(200, b"[]")
    main.nodefit("set", worker.name, "--pids=3000", proxy.endpoint)
    assert worker.limits() == limits(pids=3000)
    main.nodefit("delete", "--all", proxy.endpoint)
    assert worker.limits() == UNLIMITED


def test_a_rootless_engine_that_lacks_a_controller_is_unsupported(main, light, proxy):
    """The real engine stands behind a proxy that describes it as rootless."""

    def rule(exchange):
        if exchange.path.endswith("/info"):
            info = json.loads(exchange.fetch()[1]) | {"SecurityOptions": ["name=rootless"], "CpuCfsQuota": False}
            exchange.answer(200, json.dumps(info).encode())

    proxy.rule = rule
    done = main.nodefit(
        "apply", "-f-", proxy.endpoint, input=json.dumps(profile("small", [light], limits={"cpu": 1})), status=1
    )
    assert "Unsupported" in done.stderr
    assert "Delegate=cpu" in done.stderr


@pytest.mark.parametrize("way", ["files", "token", "tokenFile", "exec", "impersonation", "server-name"])
def test_each_kind_of_kubeconfig_reaches_the_real_api_server(main, tmp_path, way):
    config = yaml.safe_load(main.kubeconfig.read_text())
    admin = config["users"][0]["user"]
    main.kubectl(
        "create",
        "clusterrolebinding",
        "default",
        "--clusterrole=cluster-admin",
        "--serviceaccount=default:default",
        status=None,
    )
    token = main.kubectl("create", "token", "default").stdout
    (tmp_path / "token").write_text(token)
    (tmp_path / "pki").symlink_to(main.home)
    version = "client.authentication.k8s.io/v1"
    (tmp_path / "reply").write_text(json.dumps({"apiVersion": version, "status": {"token": token.strip()}}))
    plugin = {"apiVersion": version, "interactiveMode": "Never", "command": "cat", "args": [str(tmp_path / "reply")]}
    config["users"][0]["user"] = {
        "files": {"client-certificate": "pki/admin-cert.pem", "client-key": "pki/admin-key.pem"},
        "token": {"token": token.strip()},
        "tokenFile": {"tokenFile": "token", "token": "outranked"},
        "exec": {"exec": plugin},
        "impersonation": admin | {"as": "nobody"},
        "server-name": admin,
    }[way]
    if way == "server-name":
        config["clusters"][0]["cluster"] |= {
            "server": f"https://127.0.0.2:{main.port}",
            "tls-server-name": "kubernetes",
        }
    (tmp_path / "users").write_text(json.dumps({"users": config.pop("users")}))
    (tmp_path / "rest").write_text(yaml.dump(config))
    merged = {"KUBECONFIG": f"{tmp_path}/missing:{tmp_path}/users:{tmp_path}/rest:{main.kubeconfig}"}
    done = main.nodefit("status", env=merged, status=int(way == "impersonation"))
    assert 'User "nobody" cannot' in done.stderr if way == "impersonation" else "No node is sized" in done.stdout
