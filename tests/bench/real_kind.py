"""The parts that run on the real kind."""

import json

from bench import commands, pod_view, pools
from harness.kind import KindCluster

# Each with the number of workers that its cluster has.
PARTS = {
    "commands": (commands.measure, 2),
    "pod-view": (pod_view.measure, 2),
    "pools": (pools.measure, 2),
    "ten-nodes": (commands.measure, 9),
}


def run(names: list[str]) -> None:
    for workers in sorted({PARTS[name][1] for name in names}):
        nodes = [{"role": "control-plane"}, *[{"role": "worker"}] * workers]
        config = {"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster", "nodes": nodes}
        kind = KindCluster("--config=-", config=json.dumps(config))
        try:
            kind.turn_policy_on()
            print(f"kind, Kubernetes {kind.get('/version')['gitVersion']}", flush=True)
            for measure, its_workers in (PARTS[name] for name in names):
                if its_workers == workers:
                    measure(kind.wait_settled())
        finally:
            kind.remove()
