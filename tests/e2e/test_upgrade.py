"""What earlier releases stored, and left in nodes, is taken over by this one."""

import json

import pytest

from harness.cluster import PROFILES, profile
from harness.nodes import UNLIMITED, limits
from harness.pod_view import limits_in, meminfo
from harness.sandbox import GI, equals, released_binary, run

OUR_FILES = "/etc/nodefit/* /etc/nodefit/*/* /bin/k3d-entrypoint-nodefit.sh /usr/local/sbin/k0s"
SCRIPTS = f'for file in {OUR_FILES}; do [ "$(head -c 2 $file 2>/dev/null)" != "#!" ] || echo $file; done'
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
SIZE = {"limits": {"cpu": "1500m", "memory": "2Gi", "pids": 4000}, "capacity": {"example.com/gpu": 1}}


def apply_with_second_release(cluster, text, *flags):
    environment = {"KUBECONFIG": str(cluster.kubeconfig)}
    cluster.nodefit("uninstall")
    run(released_binary("second"), "apply", "-f-", *flags, input=text, env=environment)


@pytest.mark.long
def test_nodes_that_the_first_release_sized_are_taken_over_resized_and_restored(main, workers, start_operator):
    taken_over, restored = workers
    found = [(node.shown(), node.shown("allocatable")) for node in workers]
    main.nodefit("uninstall")
    text = json.dumps(profile("old", workers, **SIZE))
    run(released_binary(), "apply", "-f-", input=text, env={"KUBECONFIG": str(main.kubeconfig)})
    assert "meminfo" in taken_over.read("/proc/1/mounts")
    main.run_pod("holder", taken_over, limits={"example.com/gpu": "1"})

    main.nodefit("restore", restored.name)
    assert (restored.limits(), restored.files_of_nodefit()) == (UNLIMITED, "")

    # The operator is upgraded, and its CRDs are not.
    operator = start_operator()
    assert "kubectl apply -k crds" in operator.log()
    main.kubectl("patch", "nrp/old", "--type=merge", '-p={"spec": {"priority": 1}}')
    main.size("other", [], "NoMatchingNodes")
    main.kubectl("patch", "nrp/old", "--type=merge", '-p={"spec": {"limits": {"memory": "1Gi"}}}')
    main.expect("old", "Sized")
    operator.stop()
    assert (
        main.get(f"{CRDS}/noderesourceprofiles.nodefit.dev")["metadata"]["annotations"]["nodefit.dev/revision"] == "1"
    )
    for node in workers:
        assert (node.limits(), node.pods_memory_limit()) == (limits(1500, GI, pids=4000), GI)
        assert ("meminfo" in node.read("/proc/1/mounts"), node.sh(SCRIPTS)) == (False, "")
    assert main.pod("holder")["phase"] == "Running"

    main.nodefit("set", "--total-memory=4g", *(node.name for node in workers))
    assert taken_over.limits() == limits(1500, 2 * GI, pids=4000)
    main.delete_pods()
    main.nodefit("delete", "--all")
    assert [(node.shown(), node.shown("allocatable")) for node in workers] == found
    assert [(node.limits(), node.mark(), node.files_of_nodefit()) for node in workers] == [(UNLIMITED, None, "")] * 2
    assert main.get(PROFILES)["items"] == []


@pytest.mark.long
def test_a_node_of_the_second_release_is_taken_over_with_no_restart_and_keeps_no_script(main, workers):
    taken_over, restored = workers
    text = json.dumps(profile("old", workers, podView="Node", limits={"cpu": "1500m", "memory": "2Gi"}))
    apply_with_second_release(main, text)
    assert taken_over.sh(SCRIPTS) != ""
    main.nodefit("restore", restored.name)
    assert (restored.limits(), restored.files_of_nodefit()) == (UNLIMITED, "")

    kubelet = taken_over.kubelet_pid()
    main.nodefit("apply", "-f-", input=text)
    assert (taken_over.kubelet_pid(), taken_over.sh(SCRIPTS)) == (kubelet, "")
    main.run_pod("viewer", taken_over)
    assert (meminfo(main, "viewer")["MemTotal"], limits_in(main, "viewer")) == (2 * GI, (2 * GI, 1500))
    taken_over.sh("systemctl restart kubelet")
    equals(taken_over.wait_ready().memory_in_stats, 2 * GI)
    main.delete_pods()
    main.nodefit("delete", "--all")
    assert [node.files_of_nodefit() for node in workers] == ["", ""]


@pytest.mark.long
@pytest.mark.parametrize("release", ["second", "third"])
def test_what_an_earlier_set_stored_keeps_its_sizes_and_can_be_undone(main, workers, with_policy, release):
    def sizes():
        return [node.limits() for node in workers]

    def earlier(*words):
        run(released_binary(release), *words, env={"KUBECONFIG": str(main.kubeconfig)})

    first, second = (node.name for node in workers)
    main.nodefit("uninstall")
    earlier("set", "--role=worker", "--total-memory=4g", "--cpus=1")
    earlier("set", first, "--pids=4000")
    earlier("set", first, "--pids=5000")
    stored = sizes()
    main.nodefit("reconcile")
    main.nodefit("status", "--check")
    assert sizes() == stored == [limits(1000, 2 * GI, pids=5000), limits(1000, 2 * GI)]
    # The second release did not note which limit was a share, so that stays a limit.
    kept = {"memory": "2Gi"} if release == "second" else {}
    assert main.get(f"{PROFILES}/set-node-{first}")["spec"]["limits"] == kept | {"pids": 5000}

    main.nodefit("undo", f"set-node-{first}")
    assert sizes()[0] == limits(1000, 2 * GI, pids=4000)
    if kept:
        main.nodefit("set", first, "--memory=inherit")
    main.nodefit("set", second, "--memory=3g")
    assert sizes()[0] == limits(1000, GI, pids=4000), "its share is a share again"
    main.nodefit("delete", "--all")
    assert [(node.limits(), node.files_of_nodefit()) for node in workers] == [(UNLIMITED, "")] * 2


@pytest.mark.long
@pytest.mark.parametrize("tool", ["k3d", "k0s"])
def test_the_second_releases_hooks_give_way_to_the_agent(main, temporary_node, with_policy, tool):
    node = temporary_node(f"old-{tool}").start(tool).wait_ready()
    text = json.dumps(profile("old", [node], limits={"memory": "1Gi"}, podView="Node"))
    apply_with_second_release(main, text, "--match-unlabeled-containers")
    main.nodefit("apply", "-f-", "--match-unlabeled-containers", input=text)
    assert node.sh(SCRIPTS) == ""
    node.restart()
    equals(lambda: (node.memory_in_stats(), node.pods_memory_limit()), (GI, GI))
    main.nodefit("restore", node.name, status=None)
    node.restart()
    assert node.files_of_nodefit() == ""
