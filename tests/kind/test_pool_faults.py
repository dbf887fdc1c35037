"""nodefit is killed at a write while it adds or removes a worker, and the same command is typed again."""

import itertools
import random

from harness.nodes import Engine, Node, limits
from harness.pools import traces
from harness.proxy import Proxy
from harness.sandbox import GI, run

KIND_FLAGS = ("--config", "tests/kind/one_worker.yaml")
COMMANDS = {"add": ("scale", "w", "--replicas=1", "--memory=1g"), "remove": ("delete", "pool/w")}
MOST_WRITES = {"add": 36, "remove": 16}


def killed_at(kind, command, position, after):
    """Runs a command through a proxy. Returns whether it made that many writes, and so was killed."""
    proxy, counter = Proxy(kind, Engine()), itertools.count()

    def rule(exchange):
        if exchange.call.is_write and "/events" not in exchange.path and next(counter) == position:
            if after:
                exchange.fetch()
            process.kill()
            exchange.drop()

    proxy.rule = rule
    process = kind.start_nodefit(*command, proxy.endpoint, f"--kubeconfig={proxy.kubeconfig}", "--leader-elect=false")
    said = process.communicate(timeout=300)[0]
    proxy.close()
    assert process.returncode in (0, -9), said
    return process.returncode == -9


def test_the_next_command_finishes_and_nothing_is_left_over(fresh, request):
    kind = fresh.wait_settled()
    kind.install_crds()
    found = traces(kind)
    dice = random.Random(run("git", "-c", "safe.directory=*", "rev-parse", "HEAD", status=None).stdout)
    sample = [{way: dice.randrange(most) for way, most in MOST_WRITES.items()} for _ in range(2)]
    every = ({"add": position, "remove": position % MOST_WRITES["remove"]} for position in itertools.count())
    cases = 0
    for number, positions in enumerate(every if request.config.getoption("--full-sweep") else sample):
        print("killed at", positions)
        was_killed = killed_at(kind, COMMANDS["add"], positions["add"], after=number % 2 == 0)
        kind.nodefit(*COMMANDS["add"])
        worker = Node(kind, "kind-w-1")
        assert (worker.limits(), worker.shown()[1]) == (limits(None, GI), "1Gi")
        more = {name: len(present) - len(found[name]) for name, present in traces(kind).items()}
        assert more == dict.fromkeys(found, 1) | {"tokens": 0}

        if killed_at(kind, COMMANDS["remove"], positions["remove"], after=number % 2 == 1):
            cases += 1
            done = kind.nodefit(*COMMANDS["remove"], status=None)
            assert done.returncode == 0 or "there is no pool" in done.stderr, done.stderr
        assert traces(kind) == found
        cases += was_killed
        if not was_killed and request.config.getoption("--full-sweep"):
            break
    assert cases > 0
    request.node.user_properties.append(("fault_cases", cases))
