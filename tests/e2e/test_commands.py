"""Every command, with its failures."""

import json
import os
import pty
import re

import pytest

from harness.advice import advice_in
from harness.cluster import BINDINGS, LEASE, PROFILES, profile
from harness.nodes import UNLIMITED, limits
from harness.sandbox import GI, NODEFIT, equals, run, sandbox

COMMANDS = [
    "run",
    "set",
    "mirror",
    "top",
    "apply",
    "undo",
    "redo",
    "reconcile",
    "export",
    "delete",
    "uninstall",
    "restore",
    "plan",
    "validate",
    "status",
    "doctor",
    "completion",
]
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def with_profile(cluster, command, item, *flags, **options):
    return cluster.nodefit(command, "-f", "-", *flags, input=json.dumps(item), **options)


def test_plan_apply_status_and_delete_work_on_a_cluster_that_has_never_seen_nodefit(main, workers, proxy):
    main.kubectl("delete", "-k", "crds")
    example = ["-f", "examples/small-workers.yaml"]
    assert (
        "--install-crds"
        in main.nodefit("run", "--metrics-bind-address=0", "--health-probe-bind-address=0", status=1).stderr
    )
    plan = main.nodefit("plan", *example, proxy.endpoint, f"--kubeconfig={proxy.kubeconfig}").stdout
    assert plan.count("→ 1400m") == plan.count("→ 1792Mi") == plan.count("restart") == 2
    assert f"Limits total 3 of {os.cpu_count()} CPUs and 4Gi of" in plan
    assert [write for write in proxy.writes() if "/exec/" not in write and "/archive" not in write] == []
    assert (main.find(PROFILES), workers[0].limits(), workers[0].files_of_nodefit()) == (None, UNLIMITED, "")

    lines = main.nodefit("apply", *example, "--context=main").stdout.splitlines()
    lines = [line for line in lines if not line.startswith("…")]
    assert lines[0].startswith("Context main, cluster https://")
    assert lines[1:] == [
        *(f"✓ {node.name}: cpu 1500m, memory 2Gi, pids 4096" for node in workers),
        *(f"Left for more pods on {node.name}: cpu 1390m, memory 1784Mi." for node in workers),
        "Profile small-workers is ready: 2 of 2 nodes are sized.",
        "To undo: nodefit undo small-workers --context main",
    ]

    workers[0].update(CpuQuota=50000)
    resources = {
        node["name"]: node["resources"] for node in json.loads(main.nodefit("status", "-o", "json").stdout)["nodes"]
    }
    cpu, memory = (resources[workers[0].name][name] for name in ("cpu", "memory"))
    assert (cpu["declared"], cpu["enforced"], cpu["advertised"], cpu["drift"]) == (1500, 500, 1400, True)
    assert 0 < memory["used"] < memory["enforced"] == 2 * GI
    table = main.nodefit("status", "--check", status=1).stdout
    assert (table.count("drift"), table.count("Drifted"), table.count("Sized")) == (1, 1, 1)
    assert "main-worker: Drifted" in main.nodefit("doctor", status=1).stdout
    main.nodefit(*advice_in(table)[0])
    assert workers[0].limits() == limits(1500, 2 * GI, pids=4096)
    workers[0].update(CpuQuota=50000)
    main.nodefit("apply", *example)
    assert workers[0].limits() == limits(1500, 2 * GI, pids=4096), "apply repairs drift though the status says Ready"
    main.nodefit("status", "--check")

    assert main.nodefit(*lines[-1].split()[3:]).stdout.count(": restored") == 2
    assert [node.limits() for node in workers] == [UNLIMITED] * 2


def test_apply_and_kubectl_can_each_remove_what_the_other_set(main, light, with_policy):
    with_profile(main, "apply", profile("small", [light], limits={"cpu": 1, "pids": 100}))
    main.kubectl("apply", "-f", "-", input=json.dumps(profile("small", [light], limits={"cpu": 1, "memory": "1Gi"})))
    assert main.get(f"{PROFILES}/small")["spec"]["limits"] == {"cpu": 1, "memory": "1Gi"}
    with_profile(main, "apply", profile("small", [light], limits={"pids": 200}))
    assert light.limits() == limits(pids=200)


def test_apply_never_downgrades_a_crd(main, light):
    crd = f"{CRDS}/noderesourceprofiles.nodefit.dev"
    for stored, after in ("99", "99"), ("0", "4"):
        main.patch(crd, {"metadata": {"annotations": {"nodefit.dev/revision": stored}}})
        with_profile(main, "apply", profile("small", [light], limits={"pids": 100}))
        assert main.get(crd)["metadata"]["annotations"]["nodefit.dev/revision"] == after


def test_apply_and_delete_leave_the_work_to_a_running_operator(main, light, operator, proxy):
    equals(lambda: operator.metric("leader_election_master_status"), 1)
    assert (
        "holds the Lease"
        in with_profile(main, "apply", profile("small", [light], limits={"pids": 100}), proxy.endpoint).stdout
    )
    assert light.limits() == limits(pids=100)
    main.nodefit("delete", "small", proxy.endpoint)
    assert (light.limits(), proxy.writes()) == (UNLIMITED, [])


def test_apply_and_plan_fail_with_the_reason(main, light):
    for command in "plan", "apply":
        done = with_profile(main, command, profile("huge", [light], limits={"memory": "900Ti"}), status=1)
        assert "light: ExceedsHost: limits.memory is 900Ti" in done.stdout
    done = with_profile(main, "apply", profile("nobody", []), status=1)
    assert "error: profile nobody is not ready: NoMatchingNodes" in done.stderr
    done = with_profile(
        main, "apply", profile("unstored", [light]), "--runtime-endpoint=unix:///nowhere.sock", status=1
    )
    assert "there is no socket there" in done.stderr
    assert main.find(f"{PROFILES}/unstored") is None
    assert "there is no profile" in main.nodefit("delete", "unstored", status=1).stderr
    assert "no context named" in main.nodefit("status", "--context=typo", status=1).stderr


def test_apply_and_doctor_say_at_once_that_an_old_k3d_cluster_cannot_hold_a_size(plain, temporary_node):
    node = temporary_node("k3d-agent", plain)
    node.create_light_container({"k3d.cluster": "c", "k3d.role": "agent"})
    node.register(nodeInfo={"kubeletVersion": "v1.34.1+k3s1"})
    done = with_profile(plain, "apply", profile("small", [node], limits={"memory": "1Gi"}), status=1)
    assert "gave up" not in done.stderr
    for report in done.stderr, plain.nodefit("doctor", status=1).stdout:
        assert "CapacityNotHeld" in report
    assert "--kube-apiserver-arg=feature-gates=MutatingAdmissionPolicy=true" in done.stderr


def test_restore_works_with_the_api_server_down(plain, layouts, tmp_path):
    node = layouts[2]
    with_profile(plain, "apply", profile("small", [node], limits={"cpu": 1, "memory": "1Gi"}))
    sandbox("stop", "plain-apiserver")
    try:
        assert "restore" not in plain.nodefit("status", status=1).stderr, "that node does not run this API server"
        on_node = tmp_path / "kubeconfig"
        address = node.inspect()["NetworkSettings"]["IPAddress"]
        on_node.write_text(re.sub(r"https://[\d.]+", f"https://{address}", plain.kubeconfig.read_text()))
        for command in "status", "doctor", "delete --all", "set --cpus=2", "plan -f examples/swap.yaml", "uninstall":
            advice = plain.nodefit(*command.split(), f"--kubeconfig={on_node}", status=1).stderr
            assert f"this needs no cluster:\n  nodefit restore {node.name}" in advice
        assert "restored to cpu unlimited, memory unlimited" in plain.nodefit("restore", "--all").stdout
        assert (node.limits(), node.files_of_nodefit()) == (UNLIMITED, "")
        assert "has not changed it" in plain.nodefit("restore", node.name).stdout
        assert "no such container" in plain.nodefit("restore", "typo", status=1).stdout
        report = plain.nodefit("doctor", status=1).stdout
        assert "✓ engine" in report
        assert "✗ cluster" in report
    finally:
        sandbox("start", "plain-apiserver")
        equals(lambda: plain.get("/readyz"), "ok")


def test_delete_all_restores_orphans_too(main, light):
    with_profile(main, "apply", profile("small", [light], limits={"pids": 100}, deletionPolicy="Orphan"))
    assert "left as it is" in main.nodefit("delete", "small").stdout
    assert light.limits() == limits(pids=100)
    main.nodefit("delete", "--all")
    assert (light.limits(), main.get(BINDINGS)["items"]) == (UNLIMITED, [])


def test_doctor_checks_each_node_and_suggests_a_reservation(main, worker, temporary_node):
    small = profile("small", [worker], limits={"memory": "1Gi"})
    assert "consider `reserved: {memory: " in with_profile(main, "plan", small).stdout
    with_profile(main, "apply", small)
    report = main.nodefit("doctor").stdout
    for words in "cgroup v", "permissions: sufficient", "kubelet sync", "consider `reserved", "No problems found":
        assert words in report
    temporary_node("stray").register()
    assert "✗ node stray: ContainerNotFound" in main.nodefit("doctor", status=1).stdout


def test_colour_and_bars_appear_only_on_a_terminal(main, light):
    with_profile(main, "apply", profile("small", [light], limits={"pids": 100}))

    def on_terminal(*environment):
        chunks = []
        pty.spawn(
            ["env", "TERM=xterm", *environment, NODEFIT, "status"],
            lambda fd: chunks.append(os.read(fd, 9999)) or chunks[-1],
        )
        return b"".join(chunks).decode()

    outputs = on_terminal("NO_COLOR="), on_terminal("NO_COLOR=1"), main.nodefit("status").stdout
    assert [("\x1b[" in text, "░" in text) for text in outputs] == [(True, True), (False, True), (False, False)]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_an_example(command):
    assert f"nodefit {command}" in run(NODEFIT, command, "--help").stdout.split("Example:")[1]


@pytest.mark.parametrize(
    "words",
    [
        "",
        "aply",
        "apply",
        "delete",
        "restore",
        "status -o xml",
        "run --workers 0",
        "apply -f x --timeout soon",
        "set",
        "set --memory 2x",
        "set a --role worker --cpus 1",
        "set --cpus 1 -o yaml",
        "set --cpus 1 --total-cpus 2",
        "set -l a,, --cpus 1",
    ],
)
def test_bad_usage_exits_with_2(words):
    assert run(NODEFIT, *words.split(), status=2).stderr


def test_version_and_completion(main, light):
    assert run(NODEFIT, "--version").stdout == "nodefit 0.2.0\n"
    script = run(NODEFIT, "completion", "bash").stdout
    main.apply(profile("small", []))
    for typed, offered in ("apply --time", "--timeout"), ("set li", "light"), ("delete sm", "small"):
        complete = f'COMP_WORDS=({NODEFIT} {typed}) COMP_CWORD=2; _nodefit; echo "$COMPREPLY"'
        assert run("bash", "-c", script + complete).stdout == f"{offered}\n"


def test_apply_takes_over_from_a_lease_holder_that_has_died(main, light):
    small = profile("small", [light], limits={"pids": 100})
    with_profile(main, "apply", small)
    main.patch(LEASE, {"spec": {"holderIdentity": "dead", "leaseDurationSeconds": 4}})
    light.update(PidsLimit=500)
    assert "dead holds the Lease and no longer renews it" in with_profile(main, "apply", small).stdout
    assert light.limits() == limits(pids=100)


def test_delete_does_not_take_a_container_that_it_cannot_see_for_gone(main, temporary_node, proxy):
    def another_engine(exchange):
        if exchange.path.endswith("/info"):
            exchange.answer(200, json.dumps(json.loads(exchange.fetch()[1]) | {"ID": "another"}).encode())
        elif "/containers/" in exchange.path:
            exchange.answer(*((200, b"[]") if "/containers/json" in exchange.path else (404, b"{}")))

    node = temporary_node("plain-run").start_light({})
    flag = "--match-unlabeled-containers"
    with_profile(main, "apply", profile("small", [node], limits={"pids": 100}), flag)
    assert flag in main.nodefit("delete", "small", "--timeout=1s", status=1).stdout
    proxy.rule = another_engine
    assert "none of ours" in main.nodefit("delete", "small", "--timeout=1s", flag, proxy.endpoint, status=1).stdout
    main.nodefit("delete", "small", flag)
    assert node.limits() == UNLIMITED
