"""The real kind, from examples/clusters/kind.yaml. A sized node can do all that an unsized one can."""

import contextlib
import json
import threading
import time

import pytest

from harness import manual
from harness.cluster import profile
from harness.nodes import UNLIMITED, limits
from harness.pod_view import limits_in, meminfo
from harness.sandbox import BUSYBOX, GI, MI, NODEFIT, STATE, equals, eventually, run, stays

KIND_FLAGS = ("--config=examples/clusters/kind.yaml",)
EXAMPLE = ("-f", "examples/small-workers.yaml")
ENDPOINTS = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices?labelSelector=kubernetes.io/service-name=web"
JOBS = "/apis/batch/v1/namespaces/default/jobs"
# The test node's own covers of /proc/sys would stop a user namespace too, so they are taken off for this one shell.
MOUNT_PROC = """unshare --mount sh -ec 'grep -o " /proc/sys[^ ]*" /proc/mounts | sort -r | xargs -rn 1 umount
unshare --user --map-root-user --pid --fork --mount-proc echo mounted'"""
FORK = "for i in $(seq 700); do sleep 600 & done; echo forked >/tmp/done; wait"


def test_the_example_applies_straight_after_the_cluster_is_made(fresh):
    assert fresh.nodefit("plan", *EXAMPLE).stdout.count("restart") == 2
    assert "2 of 2 nodes are sized" in fresh.nodefit("apply", *EXAMPLE).stdout
    assert "StartError" not in json.dumps(fresh.wait_settled().system_pods())
    for node in fresh.workers:
        assert (node.limits(), node.shown("allocatable")) == (limits(1500, 2 * GI, pids=4096), ("1400m", "1792Mi"))


def test_only_the_kubelet_sees_our_mounts_and_pods_get_the_nodes_pids(kind):
    node = kind.workers[0]
    kind.nodefit("apply", *EXAMPLE)
    assert node.sh(MOUNT_PROC) == "mounted"
    total, used = (int(word) for word in node.sh("free --bytes").splitlines()[1].split()[1:3])
    assert (total > 2 * GI, used > 0) == (True, True)
    node.restart()
    kind.run_pod("forks", node, FORK)
    assert (
        kind.in_pod("forks", "cat /tmp/done /var/run/secrets/kubernetes.io/serviceaccount/namespace")
        == "forked\ndefault"
    )
    assert node.sh("systemctl show --value --property TasksMax kubelet") == "infinity"
    kind.delete_pods()
    equals(lambda: node.sh("grep -c kubernetes.io~projected /proc/mounts"), "2")  # Those of the system pods.


@pytest.mark.long
def test_a_pids_limit_alone_leaves_no_cap(kind):
    node = kind.workers[1]
    cap = node.sh("systemctl show --value --property DefaultTasksMax")
    kind.nodefit("set", node.name, "--pids=4096")
    kind.run_pod("forks", node, FORK)
    assert kind.in_pod("forks", "cat /tmp/done") == "forked"
    kind.nodefit("delete", "--all")
    assert node.sh("systemctl show --value --property DefaultTasksMax") == cap
    assert node.files_of_nodefit() == ""


@contextlib.contextmanager
def fewest_ready_endpoints(kind):
    counts, done = [], threading.Event()

    def count():
        while not done.wait(0.05):
            counts.append(ready_endpoints(kind))

    thread = threading.Thread(target=count)
    thread.start()
    try:
        yield lambda: min(counts)
    finally:
        done.set()
        thread.join()


def ready_endpoints(kind):
    return sum(point["conditions"]["ready"] for item in kind.get(ENDPOINTS)["items"] for point in item["endpoints"])


def test_nodes_under_one_service_take_turns_and_ready_means_that_their_pods_are_back(kind):
    kind.serve(kind.workers)
    try:
        equals(lambda: ready_endpoints(kind), 2)
        pods = kind.kubectl("get", "pods", "--output=name").stdout.split()
        with fewest_ready_endpoints(kind) as fewest:
            kind.nodefit("set", "--role=worker", "--memory=2g")
        for pod in pods:
            assert kind.kubectl("exec", pod, "--", "wget", "-qO-", "web").stdout == "ok\n"
        assert fewest() >= 1
        stays(lambda: ready_endpoints(kind), 2, 4)
    finally:
        kind.kubectl("delete", "deployment/web", "service/web")


@pytest.mark.long
def test_a_pod_that_is_being_resized_in_place_counts_with_what_it_still_holds(kind):
    node = kind.workers[0]
    kind.run_pod("resized", node, requests={"cpu": "1200m"})
    node.sh("systemctl kill --signal STOP --kill-who main kubelet")
    try:
        smaller = {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "100m"}}}]}}
        kind.kubectl("patch", "pod/resized", "--subresource=resize", "--patch", json.dumps(smaller))
        refusal = kind.nodefit("set", node.name, "--cpus=1", "--kubelet-sync=never", status=1).stderr
        assert "its pods request 1300m of cpu" in refusal
    finally:
        node.sh("systemctl kill --signal CONT --kill-who main kubelet")


def exact_cpu(node, config):
    assert node.shown("allocatable")[0] == "500m"


def pinned(node, config):
    assert node.shown()[0] == node.shown("allocatable")[0] == "1"


def no_pressure(node, config):
    assert config["evictionSoft"]["memory.available"] == "0%"


def soft_threshold_kept(node, config):
    assert (config["evictionSoft"], node.pods_memory_limit()) == ({"memory.available": "200Mi"}, GI)


def disk_threshold_kept(node, config):
    assert int(config["evictionHard"]["nodefs.available"]) > 0
    assert node.shown("allocatable", "ephemeral-storage")[0] in ("200Mi", str(200 * MI))


def memory_manager_kept(node, config):
    assert (config["memoryManagerPolicy"], node.shown("allocatable")[1]) == ("Static", "2972Mi")


def static_cpus_kept(node, config):
    assert (config["cpuManagerPolicy"], node.shown("allocatable")[0]) == ("static", "1500m")


SOFT = "evictionSoft: {memory.available: %s}\nevictionSoftGracePeriod: {memory.available: 1s}"
SOFT_FLAGS = "--eviction-soft=memory.available<1Gi --eviction-soft-grace-period=memory.available=1s"
MEMORY_MANAGER = "memoryManagerPolicy: Static\nreservedMemory: [{numaNode: 0, limits: {memory: 1124Mi}}]"
MEMORY_MANAGER += "\nsystemReserved: {memory: 1124Mi}"
ENFORCED = (
    "enforceNodeAllocatable: [pods, system-reserved]\nsystemReservedCgroup: /reserved\nsystemReserved: {memory: 2Gi}"
)
STATIC_CPUS = "cpuManagerPolicy: static\nkubeReserved: {cpu: 1000m}"
HALF_A_CPU, PIN = {"limits": {"cpu": "500m"}}, {"cpuPinning": {"cpus": "1"}}
SMALL, LARGE = {"limits": {"memory": "1Gi"}}, {"limits": {"memory": "4Gi"}}
DISK = {"capacity": {"ephemeral-storage": "200Mi"}}


def setting(name, config="", flags="", cases=(), long=False):
    """Each case is a spec, words that plan and apply must both print, and a check, or None for a refusal."""
    return pytest.param(config, flags, cases, id=name, marks=[pytest.mark.long] if long else [])


@pytest.mark.parametrize(
    ("config", "flags", "cases"),
    [
        setting(
            "reserved-cpus",
            'reservedSystemCPUs: "0"',
            "",
            [(HALF_A_CPU, "takes the place", exact_cpu), (PIN, "takes the place", pinned)],
        ),
        setting("soft-threshold", SOFT % "1Gi", "", [(SMALL, "thresholds are off", no_pressure)]),
        setting(
            "memory-manager",
            MEMORY_MANAGER,
            "",
            [
                (LARGE | {"reserved": {"memory": "256Mi"}}, "add up to 1124Mi", None),
                (LARGE | {"reserved": {"memory": "1124Mi"}}, "memory 4Gi", memory_manager_kept),
            ],
        ),
        setting(
            "disk-threshold",
            "",
            "--eviction-hard=nodefs.available<1%",
            [({"capacity": DISK["capacity"] | {"pods": 300}}, "addresses end at 254", disk_threshold_kept)],
        ),
        setting("reserved-cpus-flag", "", "--reserved-cpus=0", [(HALF_A_CPU, "takes the place", exact_cpu)], long=True),
        setting("soft-threshold-flag", "", SOFT_FLAGS, [(SMALL, "thresholds are off", no_pressure)], long=True),
        setting("small-soft-threshold", SOFT % "200Mi", "", [(SMALL, "memory 1Gi", soft_threshold_kept)], long=True),
        setting(
            "enforced-reservation",
            ENFORCED,
            "",
            [(SMALL, "enforceNodeAllocatable", None), (HALF_A_CPU, "500m", exact_cpu)],
            long=True,
        ),
        setting("nothing-enforced", "enforceNodeAllocatable: [none]", "", [(HALF_A_CPU, "500m", exact_cpu)], long=True),
        setting(
            "no-storage",
            "localStorageCapacityIsolation: false",
            "",
            [(DISK, "localStorageCapacityIsolation", None)],
            long=True,
        ),
        setting(
            "static-cpus",
            STATIC_CPUS,
            "",
            [(PIN, "cpuManagerPolicy: static", None), ({"limits": {"cpu": "1500m"}}, "1500m", static_cpus_kept)],
            long=True,
        ),
    ],
)
def test_a_users_kubelet_setting_gives_an_exact_size_or_a_refusal_before_anything_is_touched(
    kind, config, flags, cases
):
    node = kind.workers[1]
    if config == ENFORCED:
        node.sh("for root in /sys/fs/cgroup/*/; do [ ! -w $root ] || mkdir -p $root/reserved.slice; done")
    with node.users_setup(flags, config):
        for spec, words, check in cases:
            kubelet, text = node.kubelet_pid(), json.dumps(profile("own", [node], **spec))
            for command in "plan", "apply":
                output = kind.nodefit(command, "-f-", input=text, status=int(not check)).stdout
                assert (words in output, "KubeletConflict" in output) == (True, not check), output
            if check:
                check(node, node.kubelet_config())
                assert not node.object()["spec"].get("taints")
            else:
                assert (node.kubelet_pid(), node.limits(), node.mark()) == (kubelet, UNLIMITED, None)
        kind.nodefit("delete", "own")


@pytest.mark.long
def test_helm_installs_an_operator_that_is_ready_only_with_its_socket_and_uninstall_leaves_nothing(kind):
    def helm(*words, **options):
        return run("helm", *words, "--namespace=nodefit-system", f"--kubeconfig={kind.kubeconfig}", **options)

    run("hack/image.sh", NODEFIT, "nodefit:0.2.0")
    run("kind", "load", "docker-image", "nodefit:0.2.0")
    kind.nodefit("uninstall")
    release = ("nodefit", "manifests/chart", "--wait", "--set=replicas=1")
    helm("install", *release, "--create-namespace", "--timeout=12s", status=1)
    assert "cannot open the engine's socket" in kind.nodefit("doctor", status=1).stdout
    group = (STATE / "engine/docker.sock").stat().st_gid
    assert "nodefit uninstall" in helm("upgrade", *release, f"--set=engine.socketGroup={group}").stdout
    kind.kubectl("apply", *EXAMPLE)
    kind.kubectl("wait", "--for=condition=Ready", "nrp/small-workers", "--timeout=90s")
    assert [node.limits() for node in kind.workers] == [limits(1500, 2 * GI, pids=4096)] * 2

    helm("uninstall", "nodefit", "--wait", "--cascade=foreground")
    kind.nodefit("uninstall")
    assert [(node.limits(), node.mark()) for node in kind.workers] == [(UNLIMITED, None)] * 2
    eventually(lambda: "nodefit" not in kind.kubectl("get", "crds,leases", "--all-namespaces").stdout)


@pytest.mark.long
def test_a_single_replica_loses_no_request_while_its_node_is_resized_ten_times(kind):
    kind.turn_policy_on()
    node, other = kind.wait_settled().workers
    kind.nodefit("set", node.name, "--cpus=1", "--memory=1g", "--pod-view=node")
    kind.kubectl("cordon", other.name)
    kind.serve([node])
    kind.kubectl("uncordon", other.name)
    try:
        address = kind.get("/api/v1/namespaces/default/services/web")["spec"]["clusterIP"]
        ask = f"timeout 5 wget -qO- {address}"
        asking = f"until {ask}; do sleep 0.2; done; while :; do {ask} || echo lost; sleep 0.05; done >/tmp/answers"
        kind.run_pod("client", node, asking)
        eventually(lambda: kind.in_pod("client", "cat /tmp/answers"))
        kubelet = node.kubelet_pid()
        for cpus, memory in [(2, "3g"), (1, "1g")] * 5:
            kind.nodefit("set", node.name, f"--cpus={cpus}", f"--memory={memory}")
        stays(lambda: ready_endpoints(kind), 1, 4)
        assert set(kind.in_pod("client", "cat /tmp/answers").split()) == {"ok"}
        assert (node.kubelet_pid() == kubelet, meminfo(kind, "client")["MemTotal"]) == (kind.minor < 35, GI)
    finally:
        kind.kubectl("delete", "deployment/web", "service/web")


@pytest.mark.long
@pytest.mark.parametrize("guide", ["size-a-cluster", "run-out", "use-in-ci", "add-workers"])
def test_the_lines_of_a_guide_print_what_it_shows(kind, tmp_path, guide):
    kind.turn_policy_on()
    assert manual.follow(f"docs/guides/{guide}.md", kind.wait_settled(), tmp_path) >= 4


def test_containers_start_and_exec_under_the_pod_view_also_after_a_restart_of_the_node(kind):
    node = kind.workers[0]
    kind.nodefit("set", node.name, "--memory=1g", "--pod-view=node")
    kind.run_pod("before", node)
    kind.nodefit("set", node.name, "--memory=2g")
    assert meminfo(kind, "before")["MemTotal"] == 2 * GI
    kind.delete_pods()
    node.restart()
    kind.run_pod("after", node)
    assert (meminfo(kind, "after")["MemTotal"], limits_in(kind, "after")[0]) == (2 * GI, 2 * GI)
    kind.nodefit("delete", "--all")
    kind.run_pod("restored", node)
    assert (meminfo(kind, "restored")["MemTotal"] > 2 * GI, node.files_of_nodefit()) == (True, "")


@pytest.mark.long
def test_oom_scores_follow_a_resize_in_new_and_in_running_containers(kind):
    def score(pod):
        return int(kind.in_pod(pod, "cat /proc/1/oom_score_adj"))

    kind.turn_policy_on()
    node = kind.wait_settled().workers[0]
    kind.nodefit("set", node.name, "--memory=1g")
    kind.run_pod("earlier", node, requests={"memory": "600Mi"})
    assert score("earlier") == 415
    kind.nodefit("set", node.name, "--memory=6g")
    kind.run_pod("later", node, requests={"memory": "3Gi"})
    assert (score("earlier"), score("later")) == (903, 500)
    if kind.minor >= 35:
        metrics = kind.kubectl("get", "--raw", f"{node.path}/proxy/metrics/cadvisor").stdout.splitlines()
        assert [float(line.split()[1]) for line in metrics if line.startswith("machine_memory_bytes")] == [6 * GI]


@pytest.mark.long
def test_no_job_fails_to_start_while_its_kubelet_is_restarted(kind):
    node = kind.workers[0]
    container = {"name": "main", "image": BUSYBOX, "command": ["true"]}
    pod = {"containers": [container], "restartPolicy": "Never", "nodeName": node.name}
    job = {"completions": 256, "parallelism": 6, "backoffLimit": 256, "template": {"spec": pod}}
    kind.call("POST", JOBS, {"metadata": {"name": "busy"}, "spec": job})
    try:
        restarts = 0
        while not kind.get(f"{JOBS}/busy")["status"].get("completionTime"):
            restarts += 1
            kind.nodefit("set", node.name, f"--capacity=pods={100 + restarts}")
            time.sleep(5)  # For Jobs to be starting again.
        print(f"{restarts} restarts")
        assert (restarts >= 3, kind.get(f"{JOBS}/busy")["status"].get("failed", 0)) == (True, 0)
    finally:
        kind.kubectl("delete", "job/busy")


@pytest.mark.long
def test_a_pod_under_the_pod_view_can_be_resized_in_place_to_have_a_cpu_limit(kind):
    node = kind.workers[0]
    kind.nodefit("set", node.name, "--cpus=1500m", "--memory=2g", "--pod-view=node")
    kind.run_pod("resized", node, requests={"cpu": "100m"})
    patch = '{"spec": {"containers": [{"name": "main", "resources": {"limits": {"cpu": "300m"}}}]}}'
    kind.kubectl("patch", "pod", "resized", "--subresource=resize", "--patch", patch)
    equals(lambda: kind.pod("resized")["containerStatuses"][0]["resources"]["limits"], {"cpu": "300m"})
    eventually(lambda: not any("Resize" in condition["type"] for condition in kind.pod("resized")["conditions"]))
