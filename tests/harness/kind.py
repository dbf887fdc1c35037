"""Clusters that the real kind makes in the sandbox."""

import base64
import json
import shutil
from typing import Any

from harness.cluster import NODES, Cluster
from harness.nodes import Node
from harness.sandbox import BUSYBOX, NODE_IMAGE, STATE, eventually, run

SYSTEM_PODS = "/api/v1/namespaces/kube-system/pods"


class KindCluster(Cluster):
    def __init__(self, *flags: str, config: str = "", name: str = "kind") -> None:
        """Returns when `kind create cluster` does, with the system pods still starting."""
        home = STATE / "clusters" / name
        home.mkdir(parents=True)
        if NODE_IMAGE:
            flags += (f"--image={NODE_IMAGE}",)
        run(
            "kind",
            "create",
            "cluster",
            f"--name={name}",
            *flags,
            input=config,
            env={"KUBECONFIG": str(home / "admin.yaml")},
        )
        if NODE_IMAGE:
            run("kind", "load", "docker-image", f"--name={name}", BUSYBOX)
        admin = json.loads(
            run("kubectl", f"--kubeconfig={home}/admin.yaml", "config", "view", "--raw", "-ojson").stdout
        )
        cluster, user = admin["clusters"][0]["cluster"], admin["users"][0]["user"]
        (home / "port").write_text(cluster["server"].rsplit(":", 1)[1])
        (home / "ca.pem").write_bytes(base64.b64decode(cluster["certificate-authority-data"]))
        (home / "admin-cert.pem").write_bytes(base64.b64decode(user["client-certificate-data"]))
        (home / "admin-key.pem").write_bytes(base64.b64decode(user["client-key-data"]))
        super().__init__(name, policy=False)
        self.control_plane = Node(self, f"{name}-control-plane")
        names = (item["metadata"]["name"] for item in self.get(NODES)["items"])
        self.workers = [Node(self, one) for one in names if "worker" in one]

    def remove(self) -> None:
        run("kind", "delete", "cluster", f"--name={self.name}", env={"KUBECONFIG": str(self.kubeconfig)})
        shutil.rmtree(self.home)

    def system_pods(self) -> list[Any]:
        return list(self.get(SYSTEM_PODS)["items"])

    def system_pods_are_ready(self) -> bool:
        statuses = [pod["status"] for pod in self.system_pods() if pod["status"]["phase"] != "Failed"]
        return all(container["ready"] for status in statuses for container in status["containerStatuses"])

    def wait_settled(self) -> "KindCluster":
        eventually(self.system_pods_are_ready, period=0.5)
        return self

    def edit_static_pods(self, names: str, sed_script: str) -> None:
        """Edits manifests of the control plane, among them the API server's, and waits for its new process."""
        before = self.control_plane.sh("pidof kube-apiserver")
        self.control_plane.engine.cli(
            "exec",
            self.control_plane.name,
            "bash",
            "-c",
            f'sed -i "$0" /etc/kubernetes/manifests/{names}.yaml',
            sed_script,
        )
        eventually(lambda: self.control_plane.sh("pidof kube-apiserver") != before and self.get("/readyz"), period=0.5)

    def turn_policy_on(self) -> None:
        if self.minor >= 36 or self.find("/apis/admissionregistration.k8s.io/v1beta1"):
            return
        flags = (
            "--feature-gates=MutatingAdmissionPolicy=true",
            "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
        )
        self.edit_static_pods(
            "kube-apiserver", "s|^    - kube-apiserver$|&" + "".join(rf"\n    - {f}" for f in flags) + "|"
        )

    def serve(self, nodes: list[Node]) -> None:
        """Makes the Service `web`, with one probed replica on each of these nodes."""
        container = {
            "name": "web",
            "image": BUSYBOX,
            "command": ["sh", "-c", "echo ok >/tmp/index.html; exec httpd -f -h /tmp"],
            "readinessProbe": {"httpGet": {"port": 80}, "periodSeconds": 3},
        }
        labels = {"app": "web"}
        apart = [{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": labels}}]
        pod = {
            "containers": [container],
            "terminationGracePeriodSeconds": 1,
            "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}},
        }
        template = {"metadata": {"labels": labels}, "spec": pod}
        spec = {"replicas": len(nodes), "selector": {"matchLabels": labels}, "template": template}
        self.call("POST", "/apis/apps/v1/namespaces/default/deployments", {"metadata": {"name": "web"}, "spec": spec})
        self.kubectl("expose", "deployment/web", "--port=80")
        self.kubectl("rollout", "status", "deployment/web", "--timeout=90s")
