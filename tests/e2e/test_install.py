"""The image, the two installs, and the packages."""

import json
import os
import re
import signal

import pytest
import yaml

from harness.cluster import LEASE, PROFILES, profile
from harness.nodes import UNLIMITED, Engine, limits
from harness.pools import POOLS
from harness.sandbox import GI, NODEFIT, ROOT, STATE, equals, eventually, run

IMAGE = "nodefit:0.2.0"
SOCKET_GROUP = 2375
PODS = "/api/v1/namespaces/nodefit-system/pods"
CHART = ["nodefit", "manifests/chart", "--namespace=nodefit-system"]


@pytest.fixture(scope="module")
def image():
    run("hack/image.sh", NODEFIT)
    Engine().cli("save", "--output", STATE / "engine/image.tar", IMAGE)


@pytest.fixture
def nodes_with_image(image, workers):
    for node in workers:
        node.sh("ctr --namespace k8s.io images import /engine/image.tar")
    return workers


def check_deployment(cluster, nodes):
    def leader():
        return cluster.get(LEASE)["spec"]["holderIdentity"].split("_")[0]

    cluster.kubectl("rollout", "status", "--namespace=nodefit-system", "deployment/nodefit", "--timeout=90s")
    equals(lambda: len(cluster.get(PODS)["items"]), 2)
    cluster.size("all", nodes, limits={"cpu": 1, "memory": "2Gi"})
    assert [(node.limits(), node.shown()[1]) for node in nodes] == [(limits(1000, 2 * GI), "2Gi")] * 2
    eventually(lambda: "Sized" in cluster.event_reasons("all"))

    first = eventually(leader)
    cluster.call("DELETE", f"{PODS}/{first}")
    eventually(lambda: leader() not in ("", first))
    nodes[0].update(CpuQuota=50000)
    equals(nodes[0].limits, limits(1000, 2 * GI))
    # The replacement pod may win the Lease before its kubelet has seen it start.
    log = eventually(lambda: cluster.kubectl("logs", "--namespace=nodefit-system", leader()).stdout)
    assert "forbidden" not in log
    cluster.delete("all")
    assert [node.limits() for node in nodes] == [UNLIMITED] * 2


@pytest.mark.long
def test_the_kustomize_install_sizes_its_own_nodes_and_hands_over(main, nodes_with_image):
    main.kubectl("delete", "mutatingadmissionpolicy", "--all", status=None)  # The shipped RBAC must suffice to add it.
    main.kubectl("apply", "-k", "manifests")
    try:
        main.size("all", nodes_with_image, "RuntimeUnavailable", limits={"cpu": 1})
        assert f"supplementalGroups: [{SOCKET_GROUP}]" in main.condition("all")["message"]
        change = {"spec": {"template": {"spec": {"securityContext": {"supplementalGroups": [SOCKET_GROUP]}}}}}
        main.patch("/apis/apps/v1/namespaces/nodefit-system/deployments/nodefit", change)
        check_deployment(main, nodes_with_image)
        assert not main.has_policy or "nodefit" in main.kubectl("get", "mutatingadmissionpolicy").stdout
    finally:
        main.kubectl("delete", "-f", "manifests/deployment.yaml", "--cascade=foreground")
        main.kubectl("delete", "-f", "manifests/rbac.yaml")


@pytest.mark.long
def test_the_helm_install_reads_only_granted_secrets(main, nodes_with_image):
    grant = '--set-json=kubeconfigSecrets=[{"namespace": "default", "name": "granted"}]'
    run("helm", "install", *CHART, "--create-namespace", f"--set=engine.socketGroup={SOCKET_GROUP}", grant)
    try:
        for name, words in ("granted", "it does not exist"), ("other", "may not read it"):
            reference = {"secretRef": {"namespace": "default", "name": name}}
            assert words in main.size(name, [], "ClusterUnreachable", kubeConfig=reference)
    finally:
        run("helm", "uninstall", "nodefit", "--namespace=nodefit-system", "--cascade=foreground", "--wait")


def test_the_chart_and_the_kustomization_agree():
    def objects(text):
        return {(item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(text) if item}

    plain = objects(run("kubectl", "kustomize", "manifests").stdout)
    del plain["Namespace", "nodefit-system"]
    assert objects(run("helm", "template", *CHART, "--include-crds").stdout) == plain
    remote = '--set-json=engine.remotes=[{"address": "tcp://a:2376", "secret": "tls"}]'
    changed = objects(
        run("helm", "template", *CHART, "--set=serviceMonitor.enabled=true,engine.socket=", remote).stdout
    )
    assert ("ServiceMonitor", "nodefit") in changed
    pod = changed["Deployment", "nodefit"]["spec"]["template"]["spec"]
    assert pod["containers"][0]["args"] == [
        "run",
        "--log-format=json",
        "--runtime-endpoint=tcp://a:2376?certs=/run/remote-0",
    ]
    assert pod["volumes"] == [{"name": "remote-0", "secret": {"secretName": "tls"}}]
    assert "- 999" in run("kubectl", "kustomize", "examples/gitops/operator").stdout


@pytest.mark.long
def test_a_leader_that_loses_its_lease_stops_writing(main, light, start_operator, with_policy):
    first = start_operator()
    main.size("small", [light], limits={"cpu": 1})
    second = start_operator()
    first.process.send_signal(signal.SIGSTOP)
    equals(lambda: second.metric("leader_election_master_status"), 1)
    second.stop()
    light.update(CpuQuota=50000)
    first.process.send_signal(signal.SIGCONT)
    assert first.process.wait(30) == 1
    assert "lost the Lease" in first.log()
    assert light.limits() == limits(500)


@pytest.mark.long
def test_the_docker_run_recipe_sizes_a_node(main, image, worker, tmp_path):
    """As in docs/install.md, with the sandbox's network and socket."""
    (tmp_path / "kubeconfig").write_text(main.kubeconfig.read_text())
    (tmp_path / "profile.yaml").write_text(json.dumps(profile("small", [worker], limits={"memory": "1Gi"})))
    recipe = ["run", "--rm", "--user=0", "--network=bridge", f"--volume={Engine().socket}:/var/run/docker.sock"]
    recipe += [f"--volume={tmp_path}:/work:ro", "--workdir=/work", "--env=KUBECONFIG=kubeconfig", IMAGE]
    Engine().cli(*recipe, "apply", "-f", "profile.yaml")
    assert worker.limits() == limits(memory=GI)
    Engine().cli(*recipe, "delete", "small")
    assert worker.limits() == UNLIMITED


@pytest.mark.parametrize("way", ["install", "deb", "tar"])
def test_an_installed_copy_sizes_a_node_as_a_kubectl_plugin(main, light, tmp_path, way, with_policy):
    build = ROOT / "build"
    if way == "install":
        run("cmake", "--install", build, "--prefix", tmp_path / "root")
    else:
        run("cpack", "--config", build / "CPackConfig.cmake", "-G", {"deb": "DEB", "tar": "TGZ"}[way], cwd=tmp_path)
        [package] = tmp_path.glob("nodefit*")
        run(
            *(["dpkg-deb", "-x", package, "root"] if way == "deb" else ["tar", "-xf", package, "--one-top-level=root"]),
            cwd=tmp_path,
        )
        assert way != "deb" or "libcurl4" in run("dpkg-deb", "--field", package, "Depends").stdout
    [plugin] = (tmp_path / "root").rglob("kubectl-nodefit")
    text = json.dumps(profile("small", [light], limits={"cpu": 1}))
    run(
        "kubectl",
        "nodefit",
        "apply",
        "-f",
        "-",
        input=text,
        cwd="/",
        env={"PATH": f"{plugin.parent}:{os.environ['PATH']}"},
    )
    assert light.limits() == limits(1000)


def test_metrics_pass_promtool_serve_the_dashboard_and_go_with_the_node(main, light, start_operator, with_policy):
    operator = start_operator("--log-format=json")
    main.size("small", [light], limits={"cpu": "500m", "memory": "1Gi"}, reserved={"cpu": "100m"})
    main.call(
        "POST",
        POOLS,
        {"apiVersion": "nodefit.dev/v1alpha1", "kind": "MachineSet", "metadata": {"name": "empty"}, "spec": {}},
    )
    eventually(lambda: 'pool="empty"' in operator.page("/metrics"))
    page = operator.page("/metrics") + operator.page("/metrics/usage")
    main.kubectl("delete", "pool/empty")
    run("promtool", "check", "metrics", input=page)
    sizes = [operator.metric(f"nodefit_node_{kind}", resource="cpu") for kind in ("declared", "enforced", "advertised")]
    assert sizes == [0.5, 0.5, 0.4]
    has_stalls = light.sh("cat /sys/fs/cgroup/cpu.pressure || true") != ""
    queries = "".join((ROOT / "manifests/monitoring" / file).read_text() for file in ("dashboard.json", "alerts.yaml"))
    for name in re.findall(r"\b(?:nodefit|controller_runtime|workqueue|rest_client|leader_election)_\w+", queries):
        assert f"\n{name}{{" in page or (name == "nodefit_node_pressure_stall_ratio" and not has_stalls)
    main.delete("small")
    eventually(lambda: 'node="light"' not in operator.page("/metrics"))
    assert operator.page("/healthz") == "ok\n"
    assert {"ts", "level", "msg"} <= set.intersection(*(set(json.loads(line)) for line in operator.log().splitlines()))


def test_the_argo_health_check_reads_real_statuses(main, light, operator, with_policy):
    check, of_applications = yaml.safe_load((ROOT / "examples/gitops/argocd/health.yaml").read_text())["data"].values()

    def lua(value):
        if isinstance(value, dict):
            return "{" + ",".join(f"[{lua(key)}]={lua(item)}" for key, item in value.items()) + "}"
        return "{" + ",".join(map(lua, value)) + "}" if isinstance(value, list) else json.dumps(value)

    for nodes, reason, spec, health in [
        ([], "NoMatchingNodes", {}, "Progressing"),
        ([light], "Sized", {"limits": {"cpu": 1}}, "Healthy"),
        ([light], "ExceedsHost", {"limits": {"cpu": 9000}}, "Degraded"),
        ([light], "Suspended", {"suspend": True}, "Suspended"),
    ]:
        main.size("small", nodes, reason, **spec)
        script = f"obj = {lua(main.get(f'{PROFILES}/small'))}\nprint((function() {check} end)().status)"
        assert run("lua5.1", "-", input=script).stdout.strip() == health
    for application, health in ({}, "Progressing"), ({"status": {"health": {"status": "Healthy"}}}, "Healthy"):
        script = f"obj = {lua(application)}\nprint((function() {of_applications} end)().status)"
        assert run("lua5.1", "-", input=script).stdout.strip() == health
