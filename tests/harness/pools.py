"""Pools on the real kind, and what is left of their workers."""

import json
from typing import Any

from harness.cluster import NODES, Cluster, ready_condition
from harness.nodes import Engine
from harness.sandbox import BUSYBOX, eventually

POOLS = "/apis/nodefit.dev/v1alpha1/namespaces/default/machinesets"
MACHINES = "/apis/nodefit.dev/v1alpha1/namespaces/default/machines"
SECRETS = "/api/v1/namespaces/kube-system/secrets"


def names(cluster: Cluster, path: str) -> list[str]:
    return [item["metadata"]["name"] for item in (cluster.find(path) or {"items": []})["items"]]


def traces(cluster: Cluster) -> dict[str, list[str]]:
    """Everything that a worker could leave behind."""
    engine = Engine()
    return {
        "containers": sorted(engine.cli("ps", "--all", "--format={{.Names}}").split()),
        "volumes": sorted(engine.cli("volume", "ls", "--quiet").split()),
        "nodes": names(cluster, NODES),
        "tokens": names(cluster, SECRETS),
        "machines": names(cluster, MACHINES),
        "bindings": names(cluster, "/apis/nodefit.dev/v1alpha1/noderesourcebindings"),
    }


def expect_pool(cluster: Cluster, name: str, reason: str) -> str:
    """Waits until a pool has this reason, and returns the message."""

    def check() -> str:
        found = ready_condition(cluster.get(f"{POOLS}/{name}"))
        assert found["reason"] == reason, f"pool {name}: {found}"
        return str(found["message"])

    return eventually(check, period=0.3)


def apply(cluster: Cluster, *items: dict[str, Any]) -> None:
    cluster.kubectl("apply", "-f-", input=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))


def deployment(name: str, replicas: int, limits: dict[str, Any] | None = None, **pod: Any) -> dict[str, Any]:
    labels = {"app": name}
    container = {"name": "main", "image": BUSYBOX, "command": ["sleep", "inf"], "resources": {"limits": limits or {}}}
    spec = {"containers": [container], "terminationGracePeriodSeconds": 1} | pod
    template = {"metadata": {"labels": labels}, "spec": spec}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template},
    }


def one_on_each_node(app: str) -> dict[str, Any]:
    """A pod's affinity."""
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": app}}}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def budget(app: str, least: int) -> dict[str, Any]:
    spec = {"minAvailable": least, "selector": {"matchLabels": {"app": app}}}
    return {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": app}, "spec": spec}


def roll_out(cluster: Cluster, item: dict[str, Any], *more: dict[str, Any]) -> None:
    apply(cluster, item, *more)
    cluster.kubectl("rollout", "status", f"deployment/{item['metadata']['name']}", "--timeout=90s")


def remove_workloads(cluster: Cluster) -> None:
    cluster.kubectl("delete", "deployments,pdb", "--all")
    cluster.delete_pods()
