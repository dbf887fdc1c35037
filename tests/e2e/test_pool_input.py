"""Pools that cannot be made: mistakes in flags and files, and clusters that kind did not make."""

import json

import pytest

from harness.pools import POOLS, names
from harness.sandbox import NODEFIT, run


def pool(name="w", **spec):
    return json.dumps(
        {"apiVersion": "nodefit.dev/v1alpha1", "kind": "MachineSet", "metadata": {"name": name}, "spec": spec}
    )


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["w", "--replicas=101"], "from 0 to 100"),
        (["w", "--replicas=two"], '"two" is not a whole number'),
        (["w", "--max=0"], "from 1 to 100"),
        (["My_Pool", "--replicas=1"], '"My_Pool" is not'),
        (["w"], "--replicas, --max or a size"),
    ],
)
def test_a_mistake_in_the_flags_of_scale_is_named_before_any_cluster_is_asked(arguments, named):
    assert named in run(NODEFIT, "scale", *arguments, "--kubeconfig=/dev/null", status=2).stderr


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (pool(replicas=101), "replicas"),
        (pool(replicas=-1), "replicas"),
        (pool(autoscaling={"min": 3, "max": 2}), "min"),
        (pool(autoscaling={"min": 1}), "max"),
        (pool(volumePolicy="Keep"), "volumePolicy"),
        (pool(nodeLabels={"team": "a b"}), "nodeLabels"),
        (pool(image="alpine"), "image"),
        (pool("a.b"), "name"),
    ],
)
def test_validate_refuses_a_pool_that_the_api_server_refuses(main, text, named):
    assert named in run(NODEFIT, "validate", "-f-", input=text, status=1).stderr
    assert named in main.kubectl("apply", "-f-", "--dry-run=server", input=text, status=1).stderr


def test_a_cluster_that_kind_did_not_make_is_unsupported_and_gets_no_pool(main):
    said = main.nodefit("scale", "w", "--replicas=1", status=1).stderr
    assert ("Unsupported" in said, "pools need a kind cluster" in said, names(main, POOLS)) == (True, True, [])
