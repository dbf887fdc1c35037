import pytest

from harness.kind import KindCluster


@pytest.fixture(scope="module")
def fresh(request):
    """A cluster as `kind create cluster` leaves it, made with the module's KIND_FLAGS."""
    cluster = KindCluster(*request.module.KIND_FLAGS)
    yield cluster
    cluster.remove()


@pytest.fixture
def kind(fresh):
    yield fresh.wait_settled()
    fresh.delete_pods()
    fresh.nodefit("delete", "--all")
