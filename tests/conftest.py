import pytest

from harness.cluster import BINDINGS, LEASE, PROFILES, Cluster
from harness.nodes import Engine, Node
from harness.operator import Operator
from harness.proxy import Proxy


def pytest_addoption(parser):
    parser.addoption("--full-sweep", action="store_true", help="run every case of the fault sweeps, not a sample")
    parser.addoption("--long", action="store_true", help="also run the tests that are too slow for every run")


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not item.config.getoption("--long"):
        pytest.skip("too slow for every run; see hack/test.sh --long")


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.stats.get("passed", [])
    cases = sum(value for report in reports for key, value in report.user_properties if key == "fault_cases")
    if cases:
        terminalreporter.write_line(f"fault cases swept: {cases}")


@pytest.fixture(scope="session")
def main_cluster():
    """Serves the admission policy, where its version can."""
    return Cluster("main", policy=True)


@pytest.fixture(scope="session")
def plain_cluster(main_cluster):
    return Cluster("plain", policy=False)


def cleaned(cluster):
    cluster.install_crds()
    yield cluster
    cluster.delete_pods()
    if cluster.find(PROFILES) and (cluster.get(PROFILES)["items"] or cluster.get(BINDINGS)["items"]):
        cluster.nodefit("delete", "--all", "--leader-elect=false", "--timeout=100s")
    cluster.find(LEASE, "DELETE")


@pytest.fixture
def main(main_cluster):
    yield from cleaned(main_cluster)


@pytest.fixture
def plain(plain_cluster):
    yield from cleaned(plain_cluster)


@pytest.fixture
def with_policy(main):
    if not main.has_policy:
        pytest.skip(f"Kubernetes 1.{main.minor} has no MutatingAdmissionPolicy")


@pytest.fixture
def workers(main):
    nodes = [Node(main, name).start("kind") for name in ("main-worker", "main-worker2")]
    return [node.wait_ready() for node in nodes]


@pytest.fixture
def worker(workers):
    return workers[0]


@pytest.fixture
def layouts(plain):
    nodes = [Node(plain, f"plain-{tool}").start(tool) for tool in ("kind", "capd", "minikube")]
    return [node.wait_ready() for node in nodes]


@pytest.fixture
def temporary_node(main):
    """Makes Node objects that are removed, with their containers, after the test."""
    nodes = []

    def make(name, cluster=main, **options):
        nodes.append(Node(cluster, name, **options))
        return nodes[-1]

    yield make
    for node in nodes:
        node.remove()


@pytest.fixture
def light(temporary_node):
    return temporary_node("light").start_light()


@pytest.fixture(scope="module")
def exiting_operators():
    operators = []
    yield operators
    for operator in operators:
        operator.check_exit()


@pytest.fixture
def start_operator(main, temporary_node, exiting_operators):
    operators = []

    def start(*flags, kubeconfig=main.kubeconfig, **options):
        operators.append(Operator(kubeconfig, *flags, **options))
        return operators[-1].wait_ready()

    yield start
    for operator in operators:
        print(operator.log()[-6000:])
        if operator.process.poll() is None:
            operator.stop_working()
            exiting_operators.append(operator)


@pytest.fixture
def operator(start_operator):
    return start_operator()


@pytest.fixture
def plain_operator(plain, start_operator):
    return start_operator(kubeconfig=plain.kubeconfig)


@pytest.fixture
def proxy(main):
    proxy = Proxy(main, Engine())
    yield proxy
    proxy.close()


@pytest.fixture
def proxied_operator(proxy, start_operator):
    return start_operator(proxy.endpoint, "--leader-elect=false", kubeconfig=proxy.kubeconfig)
