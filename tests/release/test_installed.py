"""The release's packages, installed outside the checkout and used on the real kind."""

import os

import pytest

from harness.cluster import NODES
from harness.kind import KindCluster
from harness.nodes import UNLIMITED, Node, limits
from harness.pools import names, traces
from harness.release import DIST, VERSION, unpacked
from harness.sandbox import GI, run


def install_deb(root):
    """Returns the directory of the programs. dpkg gets a root of its own, so that this machine's stays as it is."""
    package = DIST / f"nodefit_{VERSION}_amd64.deb"
    run("dpkg", f"--root={root}", f"--log={root}/dpkg.log", "--install", package)
    return root / "usr/bin"


def install_tarball(root):
    return unpacked("linux_amd64", root).parent


@pytest.fixture(scope="module")
def kind():
    cluster = KindCluster()
    yield cluster.wait_settled()
    cluster.remove()


@pytest.mark.parametrize("install", [install_deb, install_tarball])
def test_an_installed_package_sizes_a_cluster_adds_a_worker_and_takes_both_back(kind, tmp_path, install):
    programs = install(tmp_path)
    environment = {"PATH": f"{programs}:{os.environ['PATH']}", "KUBECONFIG": str(kind.kubeconfig)}

    def typed(line):
        return run("sh", "-c", line, env=environment, cwd=tmp_path)

    found = traces(kind)
    typed("nodefit set --cpus 2 --memory 4g")
    assert (kind.control_plane.limits(), kind.control_plane.shown()) == (limits(2000, 4 * GI), ("2", "4Gi"))

    typed("nodefit scale small --replicas 1 --cpus 1 --memory 1g")
    assert names(kind, NODES) == ["kind-control-plane", "kind-small-1"]
    assert Node(kind, "kind-small-1").limits() == limits(1000, GI)
    typed("kubectl nodefit status --check")

    typed("nodefit undo")
    assert names(kind, NODES) == ["kind-control-plane"]
    typed("nodefit undo")
    assert (kind.control_plane.limits(), kind.control_plane.files_of_nodefit()) == (UNLIMITED, "")
    typed("nodefit uninstall")
    assert traces(kind) == found
