import os
import sys

from bench import calls, footprint, mirror, real_kind, request_times, speed
from harness.cluster import Cluster
from harness.nodes import Node
from harness.sandbox import sandbox

PARTS = {
    "resize": speed.resize,
    "first-apply": speed.first_apply,
    "request-times": request_times.measure,
    "calls": calls.count,
    "settled": footprint.settled,
    "churn": footprint.churn,
    "scale": footprint.scale,
}

wanted = sys.argv[1:] or ["mirror", *real_kind.PARTS, *PARTS]
if "mirror" in wanted:
    wanted.remove("mirror")
    mirror.run()
if on_kind := [name for name in wanted if name in real_kind.PARTS]:
    wanted = [name for name in wanted if name not in on_kind]
    real_kind.run(on_kind)
if wanted:
    cluster = Cluster("main", policy=True)
    cluster.install_crds()
    # These two would spend the machine on Nodes that have no kubelet.
    for service in "main-controller-manager", "main-scheduler":
        sandbox("stop", service)
    nodes = [Node(cluster, f"light-{index}").start_light(**footprint.WITH_VOLUME) for index in range(60)]
    print(f"{os.cpu_count()} CPUs, Kubernetes 1.{cluster.minor}, Docker {nodes[0].engine.get('/version')['Version']}")
    for name in wanted:
        PARTS[name](cluster, nodes)
