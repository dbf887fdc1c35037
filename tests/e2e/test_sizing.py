"""A profile limits real nodes, and they report their size and keep it."""

import pytest

from harness.cluster import POLICY, PROFILES, profile
from harness.nodes import UNLIMITED, limits
from harness.sandbox import GI, MI, equals, eventually, stays

NO_SYNC = {"sync": "Never"}


def test_kubectl_apply_limits_the_cgroup_and_deletion_restores_it(main, workers, operator, with_policy):
    found = [(node.shown(), node.shown("allocatable")) for node in workers]
    main.kubectl("apply", "-f", "examples/small-workers.yaml")
    main.kubectl("wait", "--for=condition=Ready", "nrp/small-workers", "--timeout=90s")
    for node in workers:
        assert node.limits() == limits(1500, 2 * GI, pids=4096)
        assert node.shown() == ("1500m", "2Gi")
        assert node.shown("allocatable") == ("1400m", "1792Mi")
    assert main.kubectl("get", "nrp", "--no-headers").stdout.split()[:7] == [
        "small-workers",
        "1500m",
        "2Gi",
        "2",
        "2",
        "True",
        "Sized",
    ]
    assert "Policy+Kubelet" in main.kubectl("get", "nrb").stdout
    eventually(lambda: "Sized" in main.event_reasons("small-workers"))

    main.kubectl("delete", "-f", "examples/small-workers.yaml")
    assert main.bindings() == []
    assert [(node.shown(), node.shown("allocatable")) for node in workers] == found
    assert [(node.limits(), node.mark(), node.files_of_nodefit()) for node in workers] == [(UNLIMITED, None, "")] * 2


def test_a_pod_that_takes_too_much_is_killed_and_the_node_stays_ready(main, worker, operator):
    main.size("small", [worker], limits={"memory": "1Gi"})
    main.create_pod("hog", worker, "exec dd if=/dev/zero of=/dev/null bs=1500M count=1")
    equals(lambda: main.pod("hog")["containerStatuses"][0]["state"]["terminated"]["exitCode"], 137)
    worker.wait_ready()


@pytest.mark.long
def test_the_policy_alone_holds_the_size_with_no_operator_and_across_a_kubelet_restart(
    main, worker, operator, with_policy
):
    size = {"limits": {"cpu": "500m", "memory": "1Gi"}, "capacity": {"pods": 30, "nvidia.com/gpu": 2}}
    main.size("small", [worker], kubelet=NO_SYNC, **size)
    operator.stop()
    with main.watching(worker) as versions:
        stays(worker.shown, ("500m", "1Gi"), 10)
        worker.sh("systemctl stop kubelet; rm -rf /var/lib/kubelet/device-plugins; systemctl start kubelet")
        stays(worker.shown, ("500m", "1Gi"), 12)
    assert len(versions) >= 3, "the kubelet should have tried to reset the Node"
    for version in versions:
        for figures in version["status"]["capacity"], version["status"]["allocatable"]:
            assert [figures[name] for name in ("cpu", "memory", "pods", "nvidia.com/gpu")] == ["500m", "1Gi", "30", "2"]


def test_a_pod_that_does_not_fit_stays_pending_until_the_profile_grows(main, worker, operator):
    main.size("small", [worker], limits={"memory": "1Gi"})
    main.create_pod("big", worker, requests={"memory": "2Gi"})
    eventually(lambda: "Insufficient memory" in main.pod("big")["conditions"][0]["message"])
    assert main.pod("big")["phase"] == "Pending"
    main.size("small", [worker], limits={"memory": "3Gi"})
    equals(lambda: main.pod("big")["phase"], "Running")


def test_a_late_node_is_sized_before_it_loses_its_startup_taint(main, operator, temporary_node, with_policy):
    node = temporary_node("late")
    main.size("late", [node], "NoMatchingNodes", limits={"memory": "1Gi"})
    node.start(
        "k3d", k3s="agent --kubelet-arg=register-with-taints=nodefit.dev/unsized:NoSchedule,other=kept:NoSchedule"
    )
    main.expect("late", "Sized")
    taints = {taint["key"] for taint in node.object()["spec"]["taints"]}
    assert "other" in taints
    assert "nodefit.dev/unsized" not in taints
    assert (node.limits(), node.shown()[1]) == (limits(memory=GI), "1Gi")


def test_removing_a_field_restores_that_resource_alone(main, worker, operator):
    host_cpus = worker.shown()[0]
    main.size("small", [worker], limits={"cpu": 1, "memory": "1Gi", "pids": 2000}, capacity={"example.com/dongle": 1})
    worker.update(CpuShares=512)
    main.size("small", [worker], limits={"memory": "1Gi"})
    assert worker.limits() == limits(memory=GI)
    assert worker.shown("allocatable", "cpu", "memory", "example.com/dongle") == (host_cpus, "1Gi", None)
    assert worker.inspect()["HostConfig"]["CpuShares"] == 512
    worker.update(CpuShares=1024)


@pytest.mark.long
def test_capacity_overrides_model_a_large_node(main, worker, operator, with_policy):
    main.size("big", [worker], limits={"memory": "1Gi"}, capacity={"cpu": 64, "memory": "256Gi"}, reserved={"cpu": 1})
    assert worker.shown("allocatable") == ("63", "256Gi")
    assert worker.limits() == limits(memory=GI)
    main.run_pod("large", worker, requests={"cpu": "40", "memory": "100Gi"})
    assert worker.pods_memory_limit() == GI - 256 * MI, "the rest is kept for the kubelet"

    main.delete("big", wait=False)
    assert "cannot be restored yet" in main.expect("big", "ShrinkBlocked")
    main.delete_pods()
    main.delete("big")


def test_a_shrink_below_requests_or_usage_is_blocked_and_keeps_the_previous_size(main, worker, operator):
    main.size("small", [worker], limits={"cpu": 2, "memory": "2Gi"})
    main.run_pod("user", worker, "dd if=/dev/zero bs=600M count=1 | sleep inf", requests={"memory": "400Mi"})
    eventually(
        lambda: (
            int(
                main.in_pod(
                    "user", "cat /sys/fs/cgroup/memory/memory.usage_in_bytes /sys/fs/cgroup/memory.current; true"
                )
            )
            > 600 * MI
        )
    )
    for spec, cause in [
        ({"limits": {"cpu": 1, "memory": "600Mi"}}, "the memory in use would take over 90% of the usable 600Mi"),
        ({"limits": {"cpu": 2, "memory": "2Gi"}, "reserved": {"memory": "1800Mi"}}, "pods request 408Mi of memory"),
        (
            {"limits": {"cpu": 2, "memory": "2Gi"}, "reserved": {"memory": "1500Mi"}},
            "the memory in use by its pods would take over 90%",
        ),
        ({"limits": {"cpu": 2, "memory": "2Gi", "pids": 20}}, "processes would take over 90% of the usable 20"),
        ({"limits": {"cpu": 2, "memory": "2Gi"}, "capacity": {"pods": 1}}, "request 2 of pods"),
    ]:
        assert cause in main.size("small", [worker], "ShrinkBlocked", **spec)
        assert (worker.limits(), worker.shown("allocatable")) == (limits(2000, 2 * GI), ("2", "2Gi"))
    assert operator.metric("nodefit_blocked_shrinks_total") >= 5

    main.size("small", [worker], "ShrinkBlocked", limits={"memory": "600Mi"})
    worker.update(CpuQuota=150000)
    equals(worker.limits, limits(2000, 2 * GI))
    assert main.pod("user")["phase"] == "Running"
    main.delete_pods()
    main.expect("small", "Sized")
    assert worker.limits() == limits(memory=600 * MI)


def test_force_shrinks_below_requests(main, worker, operator, with_policy):
    main.run_pod("user", worker, requests={"memory": "2Gi"})
    main.size("small", [worker], limits={"memory": "1Gi"}, shrinkPolicy="Force", kubelet=NO_SYNC)
    assert worker.limits() == limits(memory=GI)


@pytest.mark.long
def test_a_settled_operator_writes_nothing(main, workers, proxy, proxied_operator):
    main.size("small", workers, limits={"cpu": "1500m", "memory": "1Gi"}, capacity={"pods": 30})
    eventually(lambda: any(b'"reason":"Sized"' in call.body and "/events" in call.path for call in proxy.calls))
    proxy.calls.clear()
    stays(proxy.writes, [], 12)
    assert [call for call in proxy.calls if not call.is_stream] == []


def test_deleting_the_policy_or_the_mark_by_hand_is_repaired(main, worker, operator, with_policy):
    main.size("small", [worker], limits={"memory": "1Gi"}, kubelet=NO_SYNC)
    mark = worker.mark()
    main.kubectl("annotate", "node", worker.name, "nodefit.dev/mark-")
    equals(worker.mark, mark)
    main.kubectl("delete", "mutatingadmissionpolicy", POLICY)
    eventually(lambda: POLICY in main.kubectl("get", "mutatingadmissionpolicy").stdout, period=1)
    equals(lambda: worker.shown()[1], "1Gi")
    main.expect("small", "Sized")


def test_the_operator_never_writes_a_profiles_spec(main, light, operator):
    wanted = profile("owned", [light], limits={"pids": 100})
    main.size("owned", [light], limits={"pids": 100})
    main.apply(wanted)
    stored = main.get(f"{PROFILES}/owned")
    assert stored["metadata"]["generation"] == 1
    owners = [entry["manager"] for entry in stored["metadata"]["managedFields"] if "f:spec" in entry["fieldsV1"]]
    assert owners == ["gitops"]
