"""One control plane of the sandbox."""

import contextlib
import http.client
import json
import os
import socket
import ssl
import subprocess
import threading
from collections.abc import Iterator
from typing import Any

from harness.advice import advice_in, check_usage
from harness.rest import Rest
from harness.sandbox import BUSYBOX, NODEFIT, STATE, equals, eventually, run, sandbox

PROFILES = "/apis/nodefit.dev/v1alpha1/noderesourceprofiles"
BINDINGS = "/apis/nodefit.dev/v1alpha1/noderesourcebindings"
ALL_POOLS = "/apis/nodefit.dev/v1alpha1/machinesets"
NODES = "/api/v1/nodes"
PODS = "/api/v1/namespaces/default/pods"
LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/nodefit"
POLICY = "nodefit-hold-capacity"


def profile(name: str, nodes: list[Any] | None = None, **spec: Any) -> dict[str, Any]:
    """A profile that selects these nodes by name. An empty list selects none."""
    if nodes is not None:
        names = {"key": "kubernetes.io/hostname", "operator": "In", "values": [node.name for node in nodes] or ["none"]}
        spec["nodeSelector"] = {"matchExpressions": [names]}
    return {
        "apiVersion": "nodefit.dev/v1alpha1",
        "kind": "NodeResourceProfile",
        "metadata": {"name": name},
        "spec": spec,
    }


def ready_condition(item: Any) -> dict[str, Any]:
    """The Ready condition, or an empty one while the status is of an older generation."""
    status = item["status"]
    if status["observedGeneration"] != item["metadata"]["generation"]:
        return {"reason": "", "message": ""}
    return next(condition for condition in status["conditions"] if condition["type"] == "Ready")


class Cluster(Rest):
    def __init__(self, name: str, policy: bool) -> None:
        self.name = name
        self.home = STATE / "clusters" / name
        self.kubeconfig = self.home / "admin.yaml"
        if not self.home.exists():
            sandbox("cluster", name, "policy" if policy else "plain")
        self.port = int((self.home / "port").read_text())
        tls = ssl.create_default_context(cafile=self.home / "ca.pem")
        tls.load_cert_chain(self.home / "admin-cert.pem", self.home / "admin-key.pem")
        super().__init__(lambda: http.client.HTTPSConnection("127.0.0.1", self.port, context=tls))
        self.minor = int(self.get("/version")["minor"])
        self.has_policy = policy and self.minor >= 32

    def kubectl(self, *arguments: Any, **options: Any) -> "subprocess.CompletedProcess[str]":
        return run("kubectl", "--kubeconfig", self.kubeconfig, *arguments, **options)

    def nodefit(self, *arguments: Any, **options: Any) -> "subprocess.CompletedProcess[str]":
        """Also checks that each command which the output advises can be typed as it is printed."""
        options["env"] = {"KUBECONFIG": str(self.kubeconfig)} | options.get("env", {})
        done = run(NODEFIT, *arguments, **options)
        for advised in advice_in(done.stdout + done.stderr):
            check_usage(*advised)
        return done

    def start_nodefit(self, *arguments: str) -> "subprocess.Popen[str]":
        environment = os.environ | {"KUBECONFIG": str(self.kubeconfig)}
        return subprocess.Popen(
            [NODEFIT, *arguments], env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def install_crds(self) -> None:
        if self.find(BINDINGS) is None or self.find(ALL_POOLS) is None:
            self.kubectl("apply", "-k", "crds")
            eventually(lambda: bool(self.get(PROFILES) and self.get(BINDINGS) and self.get(ALL_POOLS)))

    def apply(self, item: dict[str, Any]) -> None:
        """Server-side apply of a profile, as a GitOps tool does it."""
        self.call("PATCH", f"{PROFILES}/{item['metadata']['name']}?fieldManager=gitops", item, "apply-patch+yaml")

    def condition(self, name: str) -> dict[str, Any]:
        return ready_condition(self.get(f"{PROFILES}/{name}"))

    def expect(self, name: str, reason: str) -> str:
        """Waits until a profile has this reason, and returns the message."""

        def check() -> str:
            found = self.condition(name)
            assert found["reason"] == reason, f"profile {name}: {found}"
            return str(found["message"])

        return eventually(check, period=0.05)

    def size(self, name: str, nodes: list[Any] | None = None, reason: str = "Sized", **spec: Any) -> str:
        self.apply(profile(name, nodes, **spec))
        return self.expect(name, reason)

    def delete(self, name: str, wait: bool = True) -> None:
        self.find(f"{PROFILES}/{name}", "DELETE")
        if wait:
            eventually(lambda: self.find(f"{PROFILES}/{name}") is None)

    def bindings(self) -> list[Any]:
        return list(self.get(BINDINGS)["items"])

    def binding(self, node: Any) -> Any:
        return {binding["spec"]["nodeName"]: binding for binding in self.bindings()}[node.name]

    def event_reasons(self, name: str) -> set[str]:
        events = self.get("/apis/events.k8s.io/v1/namespaces/default/events")["items"]
        return {event["reason"] for event in events if event["regarding"]["name"] == name}

    def create_pod(self, name: str, node: Any, script: str = "sleep inf", **resources: Any) -> None:
        container = {"name": "main", "image": BUSYBOX, "command": ["sh", "-c", script], "resources": resources}
        spec = {
            "containers": [container],
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
            "nodeSelector": {"kubernetes.io/hostname": node.name},
        }
        self.call("POST", PODS, {"metadata": {"name": name}, "spec": spec})

    def run_pod(self, name: str, node: Any, script: str = "sleep inf", **resources: Any) -> None:
        self.create_pod(name, node, script, **resources)
        equals(lambda: str(self.pod(name)["phase"]), "Running")

    def run_container(self, name: str, node: Any, mounts: dict[str, str] | None = None, **fields: Any) -> None:
        """Runs a pod whose container has these fields. `mounts` maps its directories to the node's."""
        directories = list(enumerate((mounts or {}).items()))
        volumes = [{"name": f"v{index}", "hostPath": {"path": outer}} for index, (_, outer) in directories]
        mounted = [{"name": f"v{index}", "mountPath": inner} for index, (inner, _) in directories]
        container = {"name": "main", "image": BUSYBOX, "command": ["sleep", "inf"], "volumeMounts": mounted} | fields
        spec = {
            "containers": [container],
            "volumes": volumes,
            "terminationGracePeriodSeconds": 1,
            "nodeName": node.name,
        }
        self.call("POST", PODS, {"metadata": {"name": name}, "spec": spec})
        equals(lambda: str(self.pod(name)["phase"]), "Running")

    def pod(self, name: str) -> Any:
        return self.get(f"{PODS}/{name}")["status"]

    def in_pod(self, name: str, script: str) -> str:
        """Tries again while a kubelet that has just restarted does not know the pod yet."""
        return eventually(lambda: self.kubectl("exec", name, "--", "sh", "-c", script).stdout.strip())

    def delete_pods(self) -> None:
        self.call("DELETE", PODS)
        equals(lambda: len(self.get(PODS)["items"]), 0)

    @contextlib.contextmanager
    def watching(self, node: Any) -> Iterator[list[Any]]:
        """Collects every version of a Node that is written while the block runs, beginning with the present one."""
        connection = self.connect()
        connection.request("GET", f"{NODES}?watch=true&resourceVersion=0&fieldSelector=metadata.name={node.name}")
        response = connection.getresponse()
        versions = [json.loads(response.readline())["object"]]

        def collect() -> None:
            with contextlib.suppress(OSError, http.client.HTTPException):
                for line in response:
                    versions.append(json.loads(line)["object"])

        thread = threading.Thread(target=collect)
        thread.start()
        try:
            yield versions
            assert thread.is_alive(), "the watch ended early"
        finally:
            connection.sock.shutdown(socket.SHUT_RDWR)
            thread.join()
