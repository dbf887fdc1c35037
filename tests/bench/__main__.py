import os
import sys

from bench import footprint, speed
from harness.cluster import Cluster
from harness.nodes import Node
from harness.sandbox import sandbox

PARTS = {"resize": speed.resize, "settled": footprint.settled, "churn": footprint.churn, "scale": footprint.scale}

cluster = Cluster("main", policy=True)
cluster.install_crds()
# These two would spend the machine on Nodes that have no kubelet.
for service in "main-controller-manager", "main-scheduler":
    sandbox("stop", service)
nodes = [Node(cluster, f"light-{index}").start_light() for index in range(60)]
print(f"{os.cpu_count()} CPUs, Kubernetes 1.{cluster.minor}, Docker {nodes[0].engine.get('/version')['Version']}")
for name in sys.argv[1:] or PARTS:
    PARTS[name](cluster, nodes)
