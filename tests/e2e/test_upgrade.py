"""What the first release stored, and left in nodes, is taken over by this one."""

import json

from harness.cluster import PROFILES, profile
from harness.nodes import UNLIMITED, limits
from harness.sandbox import GI, ROOT, released_binary, run

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
SIZE = {"limits": {"cpu": "1500m", "memory": "2Gi", "pids": 4000}, "capacity": {"example.com/gpu": 1}}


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
        assert "meminfo" not in node.read("/proc/1/mounts")
    assert main.pod("holder")["phase"] == "Running"

    main.nodefit("set", "--total-memory=4g", *(node.name for node in workers))
    assert taken_over.limits() == limits(1500, 2 * GI, pids=4000)
    main.delete_pods()
    main.nodefit("delete", "--all")
    assert [(node.shown(), node.shown("allocatable")) for node in workers] == found
    assert [(node.limits(), node.mark(), node.files_of_nodefit()) for node in workers] == [(UNLIMITED, None, "")] * 2
    assert main.get(PROFILES)["items"] == []


def test_an_outdated_start_script_is_renewed_and_comes_back_if_the_kubelet_breaks(main, worker):
    text = json.dumps(profile("old", [worker], limits={"memory": "2Gi"}))
    run(released_binary(), "apply", "-f-", input=text, env={"KUBECONFIG": str(main.kubeconfig)})
    old_script = worker.read("/etc/nodefit/kubelet-start")
    worker.sh("mv /usr/bin/unshare /usr/bin/unshare.kept")  # Only the new script needs it.
    try:
        assert "KubeletSyncFailed" in main.nodefit("apply", "-f-", input=text, status=1).stderr
    finally:
        worker.sh("mv /usr/bin/unshare.kept /usr/bin/unshare")
    assert (worker.read("/etc/nodefit/kubelet-start"), worker.wait_ready().pods_memory_limit()) == (old_script, 2 * GI)
    main.nodefit("apply", "-f-", input=text)
    assert worker.read("/etc/nodefit/kubelet-start").endswith(
        (ROOT / "src/capacity/node/installed.sh").read_text().strip()
    )
