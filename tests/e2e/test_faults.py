"""Crashes, failed calls and stale views, injected between the operator and the real API server, engine and node."""

import contextlib
import itertools
import json
import os
import random
import threading

import pytest

from harness.cluster import NODES, PROFILES, profile
from harness.nodes import UNLIMITED, Node, limits
from harness.sandbox import GI, MI, STATE, equals, eventually, run, sandbox, stays

pytestmark = pytest.mark.usefixtures("with_policy")
UNSYNCED = {"kubelet": {"sync": "Never"}}
SIZES = {
    "small": ({"limits": {"cpu": "500m", "memory": "1Gi"}} | UNSYNCED, limits(500, GI), ("500m", "1Gi")),
    "large": ({"limits": {"cpu": "1", "memory": "2Gi"}} | UNSYNCED, limits(1000, 2 * GI), ("1", "2Gi")),
    "mixed": ({"limits": {"cpu": "1", "memory": "512Mi"}} | UNSYNCED, limits(1000, GI // 2), ("1", "512Mi")),
    "synced": ({"limits": {"cpu": "500m", "memory": "1Gi"}}, limits(500, GI), ("500m", "1Gi")),
    "viewed": ({"limits": {"cpu": "1", "memory": "2Gi"}, "podView": "Node"}, limits(1000, 2 * GI), ("1", "2Gi")),
    "restarted": (
        {"limits": {"cpu": "1", "memory": "2Gi"}, "kubelet": {"sync": "AllowNodeRestart", "evictionMemory": "1Mi"}},
        limits(1000, 2 * GI),
        ("1", "2Gi"),
    ),
    "shaped": ({"limits": {"cpu": "500m", "memory": "1Gi", "bandwidth": "50M"}}, limits(500, GI), ("500m", "1Gi")),
    "on-disk": (
        {"limits": {"cpu": "1", "memory": "2Gi", "disk": "1Gi"}, "kubelet": {"sync": "AllowNodeRestart"}},
        limits(1000, 2 * GI),
        ("1", "2Gi"),
    ),
}
# The size before, the size after, and the profile that gives it.
SCENARIOS = {
    "first-apply": (None, "small", "a"),
    "grow": ("small", "large", "a"),
    "shrink": ("large", "small", "a"),
    "hand-over": ("small", "mixed", "0-wins-by-name"),
    "kubelet-sync": (None, "synced", "a"),
    "deletion": ("synced", None, "a"),
    "live-resize": ("viewed", "synced", "a"),
    "k3d": (None, "viewed", "a"),
    "k3d-restart": (None, "restarted", "a"),
    "bandwidth": ("synced", "shaped", "a"),
    "disk": (None, "on-disk", "a"),
}
SLOW_SCENARIOS = ["k3d-restart", "disk"]
LOOP_DEVICES = "--device=/dev/loop-control", "--device-cgroup-rule=b 7:* rwm"
FAULTS = {
    "kill-before": lambda exchange, operator: (operator.kill(), exchange.drop()),
    "kill-after": lambda exchange, operator: (exchange.fetch(), operator.kill(), exchange.drop()),
    "409": lambda exchange, _: exchange.refuse(409),
    "429": lambda exchange, _: exchange.refuse(429, {"Retry-After": "1"}),
    "500": lambda exchange, _: exchange.refuse(500),
    "timeout": lambda exchange, _: exchange.hang(),
    "reply-lost": lambda exchange, _: (exchange.fetch(), exchange.answer(200, b"", {"Connection": "close"})),
    "garbled": lambda exchange, _: exchange.answer(200, b'{"items": 3, "Id": [], "metadata": "x"}'),
}


def commit():
    """Chooses the sample of the sweep, so that each commit tries other cases and a run can be repeated."""
    return run("git", "-c", "safe.directory=*", "rev-parse", "HEAD", status=None).stdout


def in_base_units(shown):
    cpu, memory = shown
    unit = {"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30}[memory[-2:]]
    return {"cpu": int(cpu[:-1]) if cpu.endswith("m") else int(cpu) * 1000, "memory": int(memory[:-2]) * unit}


class Trial:
    """Takes one node through a scenario, and checks the invariants after every write."""

    def __init__(self, cluster, node, proxy, operator):
        self.cluster, self.node, self.proxy, self.operator = cluster, node, proxy, operator
        self.found = node.shown()
        self.must_stay_limited = False
        self.violations = []
        self.restarts = 0
        proxy.after_write = self.check_invariants

    def check_invariants(self, call):
        if call.path.endswith("/restart?t=0"):
            eventually(self.node.limits)
        enforced, shown = self.node.limits(), in_base_units(self.node.shown())
        if any(enforced[name] is not None and shown[name] > enforced[name] for name in shown):
            self.violations.append(f"advertises {shown} with {enforced} after {call}")
        stored = [
            item["limits"] for binding in self.cluster.bindings() for item in binding["spec"].get("originals", [])
        ]
        if enforced != UNLIMITED and stored != [dict.fromkeys(("cpu", "memory", "swap"), "unlimited")]:
            self.violations.append(f"limited with the originals {stored} after {call}")
        if enforced["memory"] is None and self.must_stay_limited:
            self.violations.append(f"unlimited in between, after {call}")

    def go_to(self, size, name="a"):
        """Changes the profiles, and waits until the profile, the cgroup and the Node agree."""
        if size:
            self.cluster.apply(profile(name, [self.node], **SIZES[size][0]))
        else:
            self.cluster.call("DELETE", PROFILES)

        def agrees():
            if self.operator.process.poll() == -9:
                self.operator.start()
            assert self.operator.process.poll() is None, self.operator.log()
            assert (
                self.cluster.condition(name)["reason"] == "Sized" if size else not self.cluster.get(PROFILES)["items"]
            )
            assert (self.node.limits(), self.node.shown()) == (SIZES[size][1:] if size else (UNLIMITED, self.found))
            return True

        eventually(agrees, period=0.3)
        assert not self.violations
        self.check_link_and_disk(size)

    def check_link_and_disk(self, size):
        found = self.node.sh("tc qdisc show dev eth0 || true; grep /var/lib/kubelet /proc/mounts || true")
        assert ("rate 50Mbit" in found, "/dev/loop" in found) == (size == "shaped", size == "on-disk"), found

    def run(self, scenario, fault, position):
        """Returns the call that got the fault, or None when the scenario makes too few."""
        before, after, name = SCENARIOS[scenario]
        if before:
            self.go_to(before)
        counter, hit = itertools.count(), []

        def rule(exchange):
            call = exchange.call
            eligible = call.is_write if fault.startswith("kill") else not call.is_stream
            # The answer to an exec may take minutes, so its timeout is not waited for. Events are fire and forget.
            eligible &= "/events" not in call.path and not (
                fault == "timeout" and call.path.endswith(("/start", "t=0"))
            )
            if eligible and next(counter) == position:
                hit.append(call)
                FAULTS[fault](exchange, self.operator)

        self.must_stay_limited, self.proxy.rule = bool(before and after), rule
        self.go_to(after, name)
        self.must_stay_limited, self.proxy.rule = False, lambda exchange: None
        self.go_to(after, name)
        self.go_to(None)
        assert (self.cluster.bindings(), self.node.mark()) == ([], None)
        assert not os.path.exists(f"/proc/{self.node.inspect()['State']['Pid']}/root/etc/nodefit")
        return hit[0] if hit else None


def pytest_generate_tests(metafunc):
    """The full sweep pairs every fault with every scenario. The sample pairs it with one."""
    if "scenario" not in metafunc.fixturenames:
        return
    if metafunc.config.getoption("--full-sweep"):
        pairs = list(itertools.product(FAULTS, SCENARIOS))
    else:
        dice = random.Random(commit())
        quick = [scenario for scenario in SCENARIOS if scenario not in SLOW_SCENARIOS]
        pairs = list(zip(FAULTS, dice.sample(quick, len(FAULTS)), strict=True))
        for scenario in SLOW_SCENARIOS:
            pairs += [pytest.param(fault, scenario, marks=pytest.mark.long) for fault in dice.sample(list(FAULTS), 2)]
    metafunc.parametrize("fault, scenario", pairs)


@pytest.fixture
def trial(main, proxy, proxied_operator, temporary_node, scenario):
    if scenario.startswith("k3d"):
        node = temporary_node("k3d-swept").start("k3d")
    elif scenario == "disk":
        node = temporary_node("disk-swept").start("kind", *LOOP_DEVICES)
    else:
        node = Node(main, "main-worker").start("kind")
    yield Trial(main, node.wait_ready(), proxy, proxied_operator)
    proxy.after_write = lambda call: None
    if not node.inspect()["State"]["Running"]:
        print(run("docker", "logs", "--tail=20", node.container))


def test_a_fault_at_any_call_is_survived(trial, fault, scenario, request, record_property):
    def meets_fault(position):
        print("at call", position)
        return trial.run(scenario, fault, position) is not None

    if request.config.getoption("--full-sweep"):
        cases = len(list(itertools.takewhile(meets_fault, itertools.count())))
        assert cases > 0
    else:
        cases = 1
        position = random.Random(f"{fault} {scenario} {commit()}").randrange(8 if fault.startswith("kill") else 20)
        # A scenario that makes fewer calls than that is tried again, earlier.
        while not meets_fault(position):
            assert position > 0
            position //= 2
    record_property("fault_cases", cases)


@contextlib.contextmanager
def delayed(proxy, stream):
    """Holds back what the streams with this in their path deliver."""
    gate = threading.Event()
    proxy.hold_back = lambda call: stream in call.path and gate.wait()
    try:
        yield
    finally:
        gate.set()


@pytest.mark.parametrize("what", ["noderesourceprofiles", "noderesourcebindings", "nodes", "events"])
def test_a_delayed_watch_across_a_recreation_ends_right(main, light, proxy, proxied_operator, what):
    main.size("small", [light], limits={"memory": "1Gi"})
    with delayed(proxy, f"/{what}?"):
        if what == "nodes":
            main.call("DELETE", light.path)
            light.register()
        elif what == "events":
            light.remove_container()
            light.create_light_container()
        else:
            main.patch(f"{PROFILES}/small", {"metadata": {"finalizers": None}})
            main.delete("small", wait=False)
            main.find(f"{PROFILES}/small") and main.patch(f"{PROFILES}/small", {"metadata": {"finalizers": None}})
        main.apply(profile("small", [light], limits={"memory": "2Gi"}))
        stays(proxied_operator.process.poll, None, 1)
    main.expect("small", "Sized")
    equals(lambda: (light.limits(), light.shown()[1]), (limits(memory=2 * GI), "2Gi"))
    main.delete("small")
    assert (light.limits(), light.shown()[1]) == (UNLIMITED, "64Gi")


def test_a_node_is_restored_only_once_however_late_the_watch(main, light, proxy, proxied_operator):
    main.size("small", [light], limits={"cpu": 1})
    with delayed(proxy, "/noderesourcebindings?"):
        main.delete("small", wait=False)
        equals(main.bindings, [])
        light.update(CpuQuota=50000)
        stays(light.limits, limits(500), 2)
    main.delete("small")


def test_a_slice_whose_write_lost_its_reply_is_not_given_again(main, light, temporary_node, proxy, proxied_operator):
    def rule(exchange):
        if exchange.command == "POST" and "/noderesourcebindings" in exchange.path:
            proxy.rule = lambda exchange: None
            FAULTS["reply-lost"](exchange, proxied_operator)

    def slices():
        return sorted(binding["spec"]["size"]["limits"]["cpus"] for binding in main.bindings())

    first_by_name = temporary_node("a-light").start_light()
    pinning = {"cpus": "0-1", "cpusPerNode": 1}
    proxy.rule = rule
    with delayed(proxy, "/noderesourcebindings?watch"):
        main.apply(profile("small", [light], cpuPinning=pinning))
        equals(slices, ["0"])
        main.apply(profile("small", [light, first_by_name], cpuPinning=pinning))
        equals(slices, ["0", "1"])
    main.delete("small")


def send_stream(exchange, data):
    exchange.open_stream()
    exchange.wfile.write(data)


EXPIRED = json.dumps({"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired"}}).encode()
BROKEN_WATCHES = {
    "410-status": lambda exchange: exchange.refuse(410),
    "410-event": lambda exchange: send_stream(exchange, EXPIRED + b"\n"),
    "garbled": lambda exchange: send_stream(exchange, b"\xff{not json\n"),
    "nested": lambda exchange: send_stream(exchange, b"[" * 200_000 + b"]" * 200_000 + b"\n"),
    "oversized": lambda exchange: send_stream(exchange, b"x" * (33 << 20)),
}


@pytest.mark.parametrize("fault", BROKEN_WATCHES)
def test_a_watch_that_cannot_resume_lists_again_and_sees_what_it_missed(main, light, proxy, proxied_operator, fault):
    main.size("small", [light], limits={"pids": 100})
    listed = threading.Event()

    def rule(exchange):
        if exchange.path.startswith(f"{NODES}?limit"):
            listed.set()
        elif exchange.path.startswith(f"{NODES}?watch") and not listed.is_set():
            BROKEN_WATCHES[fault](exchange)

    proxy.rule = rule
    with delayed(proxy, NODES):
        proxy.cut_streams(NODES)
        main.call("DELETE", light.path)
        equals(light.limits, UNLIMITED)
    assert listed.is_set()


@pytest.mark.long
def test_a_stalled_watch_is_given_up(main, light, proxy, proxied_operator):
    main.size("small", [light], limits={"pids": 100})
    stalled, gate = {id(call) for call, _ in proxy.streams}, threading.Event()
    proxy.hold_back = lambda call: id(call) in stalled and gate.wait()
    main.apply(profile("small", [light], limits={"pids": 200}))
    equals(light.limits, limits(pids=200), 150)
    gate.set()


def test_a_pod_that_lands_during_a_shrink_rolls_it_back(main, worker, proxy, proxied_operator):
    main.size("small", [worker], **SIZES["large"][0])

    def rule(exchange):
        if exchange.path.startswith(f"{worker.path}/status") and b"1Gi" in exchange.call.body:
            proxy.rule = lambda exchange: None
            main.create_pod("late", worker, requests={"memory": "1500Mi"})
            eventually(lambda: main.pod("late")["conditions"])

    proxy.rule = rule
    main.size("small", [worker], "ShrinkBlocked", **SIZES["small"][0])
    assert (worker.limits(), worker.shown()) == SIZES["large"][1:]


def test_a_pod_that_lands_just_before_a_restart_starts_once(main, worker, proxy, proxied_operator):
    def rule(exchange):
        if exchange.path.endswith("/exec") and json.loads(exchange.call.body)["Cmd"][-1].endswith(",true]]"):
            proxy.rule = lambda exchange: None
            main.create_pod("late", worker)
            eventually(lambda: main.pod("late")["startTime"], period=0.02)

    proxy.rule = rule
    main.size("small", [worker], limits={"memory": "2Gi"})
    equals(lambda: main.pod("late")["phase"], "Running")
    assert main.pod("late")["containerStatuses"][0]["restartCount"] == 0


def test_an_update_that_is_accepted_and_ignored_is_not_a_success(main, light, proxy, proxied_operator):
    proxy.rule = lambda exchange: exchange.path.endswith("/update") and exchange.answer(200, b"{}")
    assert "reads back pids unlimited" in main.size("small", [light], "RuntimeUnavailable", limits={"pids": 100})
    proxy.rule = lambda exchange: None
    main.expect("small", "Sized")


def test_no_limit_is_set_while_the_record_is_accepted_and_ignored(main, light, proxy, proxied_operator):
    before = light.limits()
    tar_header = b"lib/nodefit-originals"
    proxy.rule = lambda exchange: exchange.call.body.startswith(tar_header) and exchange.answer(200, b"")
    assert "reads back another" in main.size("small", [light], "RuntimeUnavailable", limits={"pids": 5000})
    assert light.limits() == before
    proxy.rule = lambda exchange: None
    main.expect("small", "Sized")


def ignore(proxy, method, words):
    """Answers such calls with success, and does not pass them on."""
    proxy.rule = lambda exchange: exchange.command == method and words in exchange.path and exchange.answer(200, b"{}")


@pytest.mark.long
def test_a_restart_that_is_accepted_and_ignored_is_not_held_against_the_size(
    main, temporary_node, proxy, proxied_operator
):
    node = temporary_node("k3d-ignored").start("k3d").wait_ready()
    ignore(proxy, "POST", "/restart")
    assert "accepted a restart" in main.size("small", [node], "RuntimeUnavailable", **SIZES["restarted"][0])
    proxy.rule = lambda exchange: None
    main.expect("small", "Sized")
    assert node.kubelet_config()["evictionHard"]["memory.available"] == str(MI)
    main.delete("small")


@pytest.mark.long
def test_a_stopped_node_is_not_restored_by_writes_that_are_accepted_and_ignored(
    main, temporary_node, proxy, proxied_operator
):
    node = temporary_node("k3d-ignored").start("k3d").wait_ready()
    main.size("small", [node], limits={"memory": "1Gi"})
    node.engine.cli("stop", node.container)
    ignore(proxy, "PUT", "/archive")
    main.delete("small", wait=False)
    eventually(lambda: "accepted a write" in json.dumps(main.bindings()))
    proxy.rule = lambda exchange: None
    equals(main.bindings, [])


@pytest.mark.parametrize("service", ["main-apiserver", "dockerd"])
def test_a_restart_of_the_api_server_or_the_engine_is_survived(main, light, start_operator, service):
    start_operator("--leader-elect=false")
    main.size("small", [light], limits={"cpu": 1})
    sandbox("stop", service)
    try:
        if service == "dockerd":
            main.expect("small", "RuntimeUnavailable")
    finally:
        sandbox("start", service)
    try:
        eventually(lambda: main.get("/readyz") and light.inspect())
    finally:
        print((STATE / "services" / f"{service}.log").read_text()[-2000:])
    light.update(CpuQuota=50000)
    equals(light.limits, limits(1000))
    main.size("small", [light], limits={"cpu": 2})
    main.delete("small")
    assert light.limits() == UNLIMITED
