"""However a change ends, the next command finishes it or takes it back, and says what is true meanwhile."""

import json
import signal

import pytest

from harness.advice import advice_in
from harness.cluster import PROFILES, profile
from harness.nodes import UNLIMITED, limits
from harness.sandbox import GI, equals, eventually, stays

pytestmark = pytest.mark.usefixtures("with_policy")


def start_until_update(cluster, proxy, *words):
    """Starts a command, and returns when its first update of a container hangs."""
    hung = []

    def rule(exchange):
        if exchange.path.endswith("/update"):
            hung.append(exchange.path)
            exchange.hang()

    proxy.rule = rule
    command = cluster.start_nodefit(*words, proxy.endpoint, "--leader-elect=false")
    eventually(lambda: hung)
    return command


def test_a_node_that_restarts_during_its_first_set_is_sized_when_it_is_back(main, worker):
    command = main.start_nodefit("set", worker.name, "--cpus=1", "--memory=1g")
    eventually(lambda: worker.inspect()["HostConfig"]["Memory"] == GI, period=0.02)
    worker.engine.cli("restart", "-t", "0", worker.name)
    said = command.communicate()[0]
    assert (command.returncode, "NodeStarved" in said) == (0, False), said
    equals(worker.wait_ready().memory_in_stats, GI)
    main.nodefit("delete", "--all")
    assert worker.files_of_nodefit() == ""


def test_a_kubelet_that_its_user_broke_loses_its_limits_and_fails_the_delete_with_its_last_words(main, worker):
    main.nodefit("set", worker.name, "--memory=1g")
    worker.sh("cp /var/lib/kubelet/config.yaml /tmp; echo 'maxPods: many' >>/var/lib/kubelet/config.yaml")
    try:
        done = main.nodefit("delete", "--all", status=1)
        assert (worker.limits(), "maxPods" in done.stdout + done.stderr) == (UNLIMITED, True), done
        assert "✓" not in done.stdout
    finally:
        worker.sh("cp /tmp/config.yaml /var/lib/kubelet; systemctl restart kubelet")
        worker.wait_ready()


def test_a_sized_node_that_has_not_been_ready_for_a_minute_says_so(main, light, operator):
    def report(status):
        condition = {"type": "Ready", "status": status, "lastTransitionTime": "2020-01-01T00:00:00Z"}
        main.patch(f"{light.path}/status", {"status": {"conditions": [condition]}})

    main.size("small", [light], limits={"pids": 100})
    report("False")
    main.expect("small", "NodeNotReady")
    assert "NodeNotReady" in main.nodefit("status", "--check", status=1).stdout
    report("True")
    main.expect("small", "Sized")


@pytest.mark.parametrize("path", ["/nodes/light/status", "/noderesourcebindings"])
def test_one_403_in_passing_does_not_end_a_set(main, light, proxy, path):
    refused = []

    def rule(exchange):
        if exchange.call.is_write and path in exchange.path and not refused:
            refused.append(exchange.path)
            exchange.refuse(403)

    proxy.rule = rule
    said = main.nodefit("set", "light", "--memory=1g", proxy.endpoint, f"--kubeconfig={proxy.kubeconfig}").stdout
    assert (len(refused), light.limits(), "Unreachable" in said) == (1, limits(memory=GI), False)


def test_a_retry_that_succeeds_does_not_repeat_the_earlier_fault(main, light, proxy):
    proxy.rule = lambda exchange: exchange.path.endswith("/update") and exchange.refuse(503)
    failed = main.nodefit("set", "light", "--pids=100", proxy.endpoint, "--timeout=2s", status=1)
    assert "light: RuntimeUnavailable" in failed.stdout
    assert main.nodefit("set", "light", "--pids=100").stdout.count("light: ") == 1


def test_after_a_killed_set_status_says_that_it_is_unfinished_and_the_next_set_finishes_it(main, light, proxy):
    main.nodefit("set", "light", "--pids=100")
    command = start_until_update(main, proxy, "set", "light", "--pids=200")
    command.kill()
    command.communicate()
    said = main.nodefit("status", "--check", status=1).stdout
    assert "has changed" not in said, said
    main.nodefit("set", "light", "--cpus=1")
    assert light.limits() == limits(1000, pids=200)


@pytest.mark.parametrize("way", ["typed again", "as status advises"])
def test_an_interrupted_delete_is_finished(main, light, proxy, way):
    main.nodefit("set", "light", "--pids=100")
    command = start_until_update(main, proxy, "delete", "set-node-light")
    command.send_signal(signal.SIGINT)
    assert ("restored" in command.communicate()[0], command.returncode) == (False, 1)
    advised = advice_in(main.nodefit("status", "--check", status=1).stdout)[0]
    main.nodefit(*(["delete", "set-node-light"] if way == "typed again" else advised))
    assert (light.limits(), main.get(PROFILES)["items"]) == (UNLIMITED, [])


def test_an_interrupted_undo_is_finished_by_the_next_and_goes_no_further(main, light, proxy):
    main.nodefit("set", "light", "--pids=100")
    main.nodefit("set", "light", "--pids=200")
    command = start_until_update(main, proxy, "undo")
    command.send_signal(signal.SIGINT)
    assert "run the command again to finish" in command.communicate()[0]
    main.nodefit("undo")
    assert light.limits() == limits(pids=100)


def test_a_lasting_fault_is_logged_once(main, light, proxy, proxied_operator):
    def rule(exchange):
        if exchange.call.is_write and "/noderesourcebindings" in exchange.path:
            exchange.refuse(503)

    proxy.rule = rule
    main.apply(profile("small", [light], limits={"pids": 100}))
    eventually(lambda: sum(call.is_write and "/noderesourcebindings" in call.path for call in proxy.calls) >= 5)
    stays(lambda: proxied_operator.log().count("will retry"), 1, 0.5)
    proxy.rule = lambda exchange: None
    main.expect("small", "Sized")


def test_a_node_that_has_just_started_is_not_blamed_on_the_engine(main, light):
    light.sh("echo new >/etc/machine-id")
    main.patch(f"{light.path}/status", {"status": {"nodeInfo": {"machineID": "old"}}})
    assert "has just started" in main.nodefit("set", "light", "--pids=100", status=1).stderr


def test_top_gives_no_figure_for_a_node_that_it_cannot_measure(main, light):
    light.engine.cli("stop", light.name)
    seen = json.loads(main.nodefit("top", "light", "-o=json", status=1).stdout)["nodes"][0]
    assert (seen["throttled"], "is stopped" in seen["error"]) == (None, True)
