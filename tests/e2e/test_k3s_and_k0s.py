"""Nodes with no systemd: stand-ins for k3d, k3s and k0s, each around a real kubelet (hack/sandbox/busybox-node)."""

import json
import shlex

import pytest

from harness.cluster import profile
from harness.nodes import UNLIMITED, limits
from harness.pod_view import limits_in, meminfo
from harness.sandbox import GI, MI, STATE, equals, stays

SIZE = {"limits": {"cpu": "1500m", "memory": "1Gi"}, "reserved": {"memory": "200Mi"}}
RESTARTING = {"sync": "AllowNodeRestart", "evictionMemory": "100Mi"}
# A kubelet reads this file after it has opened its ports, and before it sizes its pods' cgroup. It reads it twice, so
# the real file must be back before the first read ends.
SLOW_START = """#!/bin/sh
state=/var/lib/kubelet/cpu_manager_state
mv $state $state.kept && mkfifo $state
(sleep 10; exec >$state; mv $state.kept $state; cat $state) &
"""


def run_of(node):
    return node.inspect()["State"]["StartedAt"]


def test_k3d_follows_at_once_and_has_the_rest_from_its_next_start(main, temporary_node, operator, with_policy):
    node = temporary_node("k3d-agent").start("k3d").wait_ready()
    run, found = run_of(node), node.pods_memory_limit()
    spec = SIZE | {"kubelet": {"evictionMemory": "100Mi"}, "podView": "Node"}
    assert "takes kubelet.evictionMemory only when" in main.size("small", [node], "RestartRequired", **spec)
    assert (run_of(node), node.pods_memory_limit(), node.shown("allocatable")) == (run, 824 * MI, ("1500m", "724Mi"))
    equals(node.memory_in_stats, GI)
    main.run_pod("viewer", node)
    assert (meminfo(main, "viewer")["MemTotal"], limits_in(main, "viewer")) == (GI, (GI, 1500))
    published = operator.log() + operator.page("/metrics") + json.dumps(main.bindings())
    assert "join-secret" not in published + main.kubectl("get", "events").stdout
    main.delete_pods()

    operator.stop()
    node.restart()
    assert node.kubelet_config()["evictionHard"]["memory.available"] == str(100 * MI)
    equals(lambda: (node.memory_in_stats(), node.pods_memory_limit()), (GI, 824 * MI))
    main.nodefit("apply", "-f-", input=json.dumps(profile("small", [node], **spec)))
    assert "keeps its size until the node restarts" in main.nodefit("delete", "small", status=1).stdout
    assert (node.limits(), node.pods_memory_limit()) == (UNLIMITED, found)
    node.restart()
    assert node.files_of_nodefit() == ""


@pytest.mark.long
def test_a_restart_of_k3d_keeps_its_host_names_and_outranks_a_kubelet_arg_in_its_configuration(main, temporary_node):
    node = temporary_node("k3d-names").start("k3d").wait_ready()
    config = "/etc/rancher/k3s/config.yaml"
    node.sh(f"""mkdir -p /etc/rancher/k3s; printf 'kubelet-arg:\\n- "max-pods=50"\\n' >{config}""")
    node.sh("echo '172.30.0.1 host.k3d.internal k3d-registry' >>/etc/hosts")
    main.nodefit("set", node.name, "--memory=1g", "--capacity=pods=20", "--kubelet-sync=allow-node-restart")
    assert (node.kubelet_config()["maxPods"], node.sh("grep -c 172.30.0.1 /etc/hosts")) == (20, "2")
    main.nodefit("delete", "--all")
    assert (node.kubelet_config()["maxPods"], node.sh("grep -c 172.30.0.1 /etc/hosts")) == (50, "2")
    assert node.files_of_nodefit() == ""


@pytest.mark.long
def test_a_node_made_with_agents_memory_grows_shrinks_and_is_restored(main, temporary_node, operator, with_policy):
    fake = STATE / "meminfo"
    fake.write_text("MemTotal: 1048576 kB\nSwapTotal: 0 kB")
    node = temporary_node("k3d-fixed").start("k3d", "--memory=1g", f"--volume={fake}:/proc/meminfo:ro").wait_ready()
    main.size("small", [node], limits={"memory": "3Gi"})
    main.run_pod("large", node, "dd if=/dev/zero bs=1300M count=1 of=/dev/null && echo fits >/tmp/out; sleep inf")
    assert main.in_pod("large", "cat /tmp/out") == "fits"
    equals(node.memory_in_stats, 3 * GI)
    main.delete_pods()
    main.size("small", [node], limits={"memory": "768Mi"})
    assert node.pods_memory_limit() == 768 * MI
    main.delete("small")
    assert (node.limits()["memory"], node.pods_memory_limit()) == (GI, GI)
    assert node.sh("cat /proc/meminfo") == fake.read_text()


@pytest.mark.long
def test_with_no_policy_nodes_restart_in_turn_only_if_allowed_and_none_is_drained(
    plain, temporary_node, plain_operator
):
    own = "server --kubelet-arg=system-reserved=memory=3Gi --kubelet-arg=eviction-hard=nodefs.available<2%"
    server = temporary_node("k3d-server", plain).start("k3d", k3s=own)
    old = temporary_node("k3d-old", plain).start("k3d", "--env=K3S_MINOR=31")
    nodes = [server.wait_ready(), old.wait_ready()]
    runs, found = [run_of(node) for node in nodes], [node.shown("allocatable") for node in nodes]
    assert "set kubelet.sync: AllowNodeRestart" in plain.size("small", nodes, "CapacityNotHeld", **SIZE)
    assert [run_of(node) for node in nodes] == runs

    plain.size("small", nodes, kubelet=RESTARTING, **SIZE)
    first, second = sorted(nodes, key=run_of)
    assert min(run_of(node) for node in nodes) > max(runs)
    assert first.sh("date -u -r /var/lib/kubelet/device-plugins/kubelet.sock +%FT%T") <= run_of(second)
    assert "NodeRestarted" in plain.event_reasons(plain.binding(server)["metadata"]["name"])
    plain_operator.stop()
    stays(lambda: [node.shown("allocatable") for node in nodes], [("1500m", "724Mi")] * 2, 11)
    assert [node.kubelet_config()["evictionHard"]["nodefs.available"] for node in nodes] == ["2%", "1%"]

    plain.nodefit("delete", "small")
    equals(lambda: [node.shown("allocatable") for node in nodes], found)
    assert [node.files_of_nodefit() for node in nodes] == ["", ""]
    assert server.sh("cat /var/log/drains || true") == ""
    server.engine.cli("stop", server.container)
    server.engine.cli("start", server.container)
    assert server.sh("cat /var/log/drains") != "", "an ordinary stop does drain it"


@pytest.mark.long
def test_a_restarted_k3d_node_is_judged_only_once_its_kubelet_has_started(main, temporary_node, operator, with_policy):
    node = temporary_node("k3d-slow").start("k3d").wait_ready()
    hook = "/bin/k3d-entrypoint-slow.sh"
    node.sh(f"printf %s {shlex.quote(SLOW_START)} >{hook}; chmod +x {hook}")
    run = run_of(node)
    main.size("small", [node], kubelet=RESTARTING, **SIZE)
    assert run_of(node) > run
    assert node.pods_memory_limit() == 824 * MI
    node.sh(f"rm {hook}")


@pytest.mark.long
def test_a_k3d_node_that_does_not_come_up_gets_its_previous_size(plain, temporary_node, plain_operator):
    node = temporary_node("k3d-breaks", plain).start("k3d").wait_ready()
    plain.size("small", [node], limits={"memory": "2Gi"}, kubelet=RESTARTING)
    node.sh("""sed -i '2i ! grep -q "MemTotal: *1048576" /proc/meminfo || exit 1' /bin/k3s""")
    message = plain.size("small", [node], "KubeletSyncFailed", limits={"memory": "1Gi"}, kubelet=RESTARTING)
    assert "did not come up with this size" in message
    assert (node.wait_ready().limits(), node.shown()[1]) == (limits(memory=2 * GI), "2Gi")


@pytest.mark.long
def test_a_k3d_node_that_was_restored_while_stopped_comes_up_clean(main, temporary_node, with_policy):
    node = temporary_node("k3d-stopped").start("k3d").wait_ready()
    found = node.pods_memory_limit()
    main.nodefit("set", node.name, "--memory=1g", "--kubelet-sync=allow-node-restart")
    node.engine.cli("stop", node.container)
    main.nodefit("delete", "--all")
    node.engine.cli("start", node.container)
    equals(node.wait_ready().pods_memory_limit, found)
    assert node.files_of_nodefit() == "/var/lib/nodefit-originals.json", "which is empty"


@pytest.mark.long
def test_k3s_without_k3d_is_shown_its_size_again_after_a_restart(main, temporary_node, start_operator, with_policy):
    start_operator("--match-unlabeled-containers")
    node = temporary_node("k3s-alone").start("k3s").wait_ready()
    main.size("small", [node], **SIZE)
    node.restart()
    equals(lambda: (node.memory_in_stats(), node.pods_memory_limit()), (GI, 824 * MI))
    assert "k3d's entrypoint" in main.size("small", [node], "Unsupported", kubelet=RESTARTING, **SIZE)
    main.delete("small")


@pytest.mark.long
def test_the_kubelet_of_k0s_restarts_alone_and_keeps_its_size_with_no_operator(plain, temporary_node):
    node = temporary_node("k0s-worker", plain).start("k0s").wait_ready()
    run, found = run_of(node), node.shown("allocatable")
    plain.run_pod("stays", node)
    plain.nodefit("set", node.name, "--cpus=1.5", "--memory=1g", "--pod-view=node", "--match-unlabeled-containers")
    assert (run_of(node), plain.pod("stays")["phase"], node.pods_memory_limit()) == (run, "Running", GI)
    plain.delete_pods()
    node.restart()
    plain.run_pod("viewer", node)
    assert (meminfo(plain, "viewer")["MemTotal"], node.shown("allocatable")) == (GI, ("1500m", "924Mi"))
    plain.delete_pods()
    plain.nodefit("delete", "--all", "--match-unlabeled-containers")
    equals(lambda: node.shown("allocatable"), found)
    assert (node.limits(), node.files_of_nodefit()) == (UNLIMITED, "")
