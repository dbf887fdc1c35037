"""Where the admission policy holds the Node's figures, a synced kubelet follows a resize while it runs."""

import json

import pytest

from harness.cluster import profile
from harness.sandbox import GI, MI, equals, stays

pytestmark = pytest.mark.usefixtures("with_policy")
GROWER = "for i in $(seq 13); do (dd if=/dev/zero bs=50M count=1 | sleep inf) & sleep 0.2; done; wait"


def weight(node):
    return node.of_pods_cgroup("cpu.shares", "cpu.weight")


def test_stats_and_the_pods_cgroup_follow_and_the_next_start_has_the_same_size(main, worker, operator):
    found = worker.pods_memory_limit(), weight(worker)
    main.size("small", [worker], limits={"cpu": 1, "memory": "1Gi"})
    kubelet, first_weight = worker.kubelet_pid(), weight(worker)
    larger = {"limits": {"cpu": "1500m", "memory": "3Gi"}, "reserved": {"memory": "256Mi"}}
    main.size("small", [worker], capacity={"example.com/gpu": 1}, **larger)
    wanted = worker.pods_memory_limit(), weight(worker)
    assert (wanted[0], wanted[1] > first_weight) == (3 * GI - 256 * MI, True)
    assert (worker.kubelet_pid() == kubelet) == (main.minor in (33, 34))
    equals(worker.memory_in_stats, 3 * GI)
    main.run_pod("large", worker, requests={"memory": "2Gi", "cpu": "1200m"})

    operator.stop()
    worker.sh("systemctl daemon-reload")
    assert (worker.pods_memory_limit(), weight(worker)) == wanted
    worker.sh("systemctl restart kubelet")
    equals(lambda: worker.kubelet_config()["systemReserved"]["memory"], str(256 * MI))
    stays(lambda: (worker.pods_memory_limit(), weight(worker)), wanted, 1)
    main.nodefit("delete", "small")
    assert (worker.pods_memory_limit(), weight(worker), worker.files_of_nodefit()) == (*found, "")


@pytest.mark.long
def test_eviction_follows_a_live_shrink(main, worker, operator):
    threshold = {"evictionMemory": "400Mi"}
    main.size("small", [worker], limits={"memory": "4Gi"}, kubelet=threshold)
    kubelet = worker.kubelet_pid()
    main.size("small", [worker], limits={"memory": "1Gi"}, kubelet=threshold)
    main.create_pod("grower", worker, GROWER)
    equals(lambda: main.pod("grower").get("reason"), "Evicted")
    assert (worker.kubelet_pid() == kubelet) == (main.minor in (33, 34))
    main.delete("small")
    equals(lambda: worker.object()["spec"].get("taints"), None)


def test_plan_names_the_field_that_needs_a_restart(main, worker):
    def plan(*flags, **spec):
        return main.nodefit("plan", "-f-", *flags, input=json.dumps(profile("set-node-main-worker", [worker], **spec)))

    assert "restart for limits.memory" in plan(limits={"memory": "1Gi"}).stdout
    main.nodefit("set", worker.name, "--memory=1g", "--eviction-memory=0")
    assert " live " in plan(limits={"memory": "1Gi"}, reserved={"memory": "100Mi"}).stdout
    (node,) = json.loads(plan("-ojson", limits={"memory": "1Gi"}, capacity={"pods": 20}).stdout)["nodes"]
    assert (node["restartsKubelet"], node["restartFor"]) == (True, ["capacity.pods"])
