"""What a command asks of the API server and the engine. Time is left to the benchmarks."""

import json

import pytest

from harness.cluster import LEASE
from harness.sandbox import GI

pytestmark = pytest.mark.usefixtures("with_policy")
REQUESTS = ("machine", "cgroup", "cpusets", "leave", "ping", "probe", "change")


@pytest.fixture
def proxied(main, proxy):
    """Runs a command through the proxy, which then holds the calls of that command alone."""

    def run(*arguments):
        proxy.calls.clear()
        proxy.connections.clear()
        return main.nodefit(*arguments, proxy.endpoint, f"--kubeconfig={proxy.kubeconfig}")

    return run


def agent_requests(proxy):
    """A request begins with its number. The agent is sent into the node only after a first try has not found it."""
    commands = [json.loads(call.body)["Cmd"] for call in proxy.calls if call.path.endswith("/exec")]
    tries = [one for one, after in zip(commands, [*commands[1:], [""]], strict=True) if ".visit-" not in after[0]]
    return [REQUESTS[json.loads(command[1])[0]] for command in tries]


def reads_of_the_originals(proxy):
    return sum(call.method == "GET" and "nodefit-originals" in call.path for call in proxy.calls)


def test_set_looks_into_a_node_once_for_its_plan_and_its_change(worker, proxy, proxied):
    proxied("set", worker.name, "--memory=1g")
    assert agent_requests(proxy).count("probe") <= 2, "one to plan, and one when its pods are served again"
    proxied("set", worker.name, "--memory=2g")
    assert (agent_requests(proxy), reads_of_the_originals(proxy)) == (["probe", "change"], 0)
    assert worker.pods_memory_limit() == 2 * GI


def test_set_looks_again_when_another_writer_came_between_its_plan_and_its_change(main, worker, proxy, proxied):
    def rule(exchange):
        if exchange.command == "PATCH" and exchange.path.startswith(LEASE):
            proxy.rule = lambda exchange: None
            # As a command would leave it that was cut short after it had changed the node.
            worker.sh("sed -i s/^memory_kib=.*/memory_kib=3145728/ /etc/nodefit/kubelet-settings")
            main.patch(LEASE, {"spec": {"leaseTransitions": 99}})

    proxied("set", worker.name, "--memory=1g")
    proxy.rule = rule
    proxied("set", worker.name, "--memory=1g")
    assert "memory_kib=1048576" in worker.read("/etc/nodefit/kubelet-settings")


def test_status_lists_each_kind_of_object_once_over_one_connection(light, proxy, proxied):
    proxied("set", light.name, "--pids=100")
    assert "Sized" in proxied("status", light.name).stdout
    lists = [call.path.split("/")[-1] for call in proxy.calls if "limit=" in call.path or "watch=" in call.path]
    kinds = "nodes", "noderesourceprofiles", "noderesourcebindings", "machinesets"
    assert lists == [f"{kind}?limit=100" for kind in kinds]
    assert proxy.connections.count("api") == 1


def test_a_look_leaves_nothing_in_a_node_that_is_not_sized(main, worker):
    main.nodefit("set", worker.name, "--cpuset-cpus=0", "--memory=1g", "--dry-run")
    main.nodefit("status")
    main.nodefit("doctor", status=None)
    assert worker.files_of_nodefit() == ""


def test_set_reads_a_machine_id_once_for_each_run_of_a_container(main, light, proxy):
    def reads_of_set(pids):
        proxy.calls.clear()
        main.nodefit("set", "light", f"--pids={pids}", proxy.endpoint)
        return sum("machine-id" in call.path for call in proxy.calls)

    light.sh("echo mine >/etc/machine-id")
    main.patch(f"{light.path}/status", {"status": {"nodeInfo": {"machineID": "mine"}}})
    assert (reads_of_set(100), reads_of_set(200)) == (1, 0)
    light.engine.cli("restart", "-t", "0", light.name)
    assert reads_of_set(300) == 1
    main.patch(f"{light.path}/status", {"status": {"nodeInfo": {"machineID": "another"}}})
    assert "ContainerNotFound" in main.nodefit("set", "light", "--pids=400", status=1).stderr
    main.patch(f"{light.path}/status", {"status": {"nodeInfo": {"machineID": "mine"}}})
