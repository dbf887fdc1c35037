"""`nodefit scale` beside the same workers, with no size, made by hand with docker and kubeadm."""

from concurrent.futures import ThreadPoolExecutor

from bench.timing import ROUNDS, compare, report, summary, timed
from harness.cluster import NODES
from harness.kind import KindCluster
from harness.sandbox import eventually


def is_ready(kind: KindCluster, name: str) -> bool:
    conditions = kind.get(f"{NODES}/{name}")["status"]["conditions"]
    return any(one["type"] == "Ready" and one["status"] == "True" for one in conditions)


def add_by_hand(kind: KindCluster, name: str) -> None:
    """Copies no image and no setting of containerd, which nodefit does."""
    model, engine = kind.workers[0], kind.control_plane.engine
    inspected = model.inspect()
    spec = {key: inspected["Config"][key] for key in ("Image", "Env", "Labels", "Tty", "Volumes")}
    engine.call(
        "POST", f"/containers/create?name={name}", spec | {"Hostname": name, "HostConfig": inspected["HostConfig"]}
    )
    engine.cli("start", name)
    eventually(lambda: "Multi-User System" in engine.cli("logs", name), period=0.1)
    join = engine.cli("exec", kind.control_plane.name, "kubeadm", "token", "create", "--print-join-command")
    engine.cli("exec", name, *join.split(), "--skip-phases=preflight")
    eventually(lambda: is_ready(kind, name), period=0.1)


def time_by_hand(kind: KindCluster, count: int) -> float:
    names = [f"by-hand-{number}" for number in range(count)]
    with ThreadPoolExecutor(count) as pool:
        seconds = timed(lambda: list(pool.map(lambda name: add_by_hand(kind, name), names)))
    kind.control_plane.engine.cli("rm", "--force", "--volumes", *names)
    kind.kubectl("delete", "nodes", *names)
    return seconds


def measure(kind: KindCluster) -> None:
    """The two take turns, because the machine's own speed drifts."""
    kind.nodefit("scale", "w", "--replicas=0", "--memory=1g", "--cpus=1")
    for count in 1, 5:
        by_hand, ours, removals = [], [], []
        for _ in range(ROUNDS):
            by_hand.append(time_by_hand(kind, count))
            ours.append(timed(kind.nodefit, "scale", "w", f"--replicas={count}"))
            removals.append(timed(kind.nodefit, "scale", "w", "--replicas=0"))
        report(f"pools: {count} with no size, by hand", summary(by_hand))
        compare(f"pools: {count} with a size, against that", ours, by_hand)
        report(f"pools: removing {count}", summary(removals))
    kind.nodefit("uninstall")
