"""`nodefit validate` and the API server agree about profiles, and about quantities."""

import json
import random

import pytest
import yaml

from harness.cluster import NODES, PROFILES, profile
from harness.rest import RefusedError
from harness.sandbox import NODEFIT, ROOT, run

GOOD = [
    "{}",
    "limits: {cpu: 10m, memory: 64Mi}",
    "limits: {cpu: '1.5', memory: 1.5Gi, swap: 0, pids: 1}",
    "limits: {pids: '4096', disk: 2Gi, bandwidth: 1.5G}",
    "{limits: {disk: 2Gi}, kubelet: {evictionDisk: 5%}, reserved: {ephemeral-storage: 1Gi}}",
    "limits: {cpu: 2, memory: 1500M, swap: '0'}",
    "limits: {cpu: '.5', memory: 1073741824}",
    "limits: {cpu: null}",
    "total: {cpu: 4, memory: 50%}\nlimits: {swap: 1Gi}\nreserved: {memory: 1Gi}\nkubelet: {evictionMemory: 1Mi}",
    "cpuPinning: {}\nreserved: {cpu: 100m}",
    "capacity: {cpu: 1500m, memory: 1Ti, pods: '30', a.io/b: 1k}",
    "capacity: {ephemeral-storage: 20Gi}\nreserved: {ephemeral-storage: 1Gi}",
    "nodeSelector: {matchLabels: {a.io/b: ''}, matchExpressions: [{key: c, operator: NotIn, values: [d]}]}",
    "mergePolicy: Merge\nlimits: {swap: 1Gi}\nreserved: {cpu: 100m}\nkubelet: {evictionMemory: Auto}",
    "mergePolicy: Merge\nunset: [limits.cpu, cpuPinning, labels.a.io/b, 'taints.for:NoSchedule', capacity]",
    "priority: -5\nsuspend: true\nshrinkPolicy: Force\ndeletionPolicy: Orphan",
    "kubeConfig: {secretRef: {namespace: a, name: b}, server: 'https://[::1]:6443'}",
]
# A spec, what the API server says of it, and what validate says where that differs.
BAD = [
    ("limits: {memory: 100m}", "write 100Mi", None),
    ("limits: {memory: 2g}", "write 2Gi", None),
    ("limits: {memory: 2 GB}", "write 2Gi", None),
    ("limits: {memory: 2GiB}", "write 2Gi", None),
    ("limits: {memory: 512}", "a bare number is bytes", None),
    ("limits: {memory: 63Mi}", "64Mi to 1Pi", None),
    ("limits: {memory: -1Gi}", "512Mi or 2Gi", None),
    ("limits: {memory: '1e999999999'}", "512Mi or 2Gi", None),
    ("limits: {cpu: 9m}", "10m to", None),
    ("limits: {cpu: 2Gi}", "2 or 1500m", None),
    ("total: {cpu: 2}\nlimits: {cpu: 1}", "keep one of the two", None),
    ("total: {memory: 101%}", "1% to 100%", None),
    ("total: {memory: 8g}", "2Gi", "write 8Gi"),
    ("limits: {swap: 1Gi}", "set limits.memory too", None),
    ("mergePolicy: merge", "Merge", "did you mean Merge?"),
    ("mergePolicy: Merge\nunset: [limits.cpus]", "is not a field that can be unset", "limits.cpu"),
    ("unset: [limits.cpu]", "mergePolicy: Merge", None),
    ("limits: {pids: 0}", "from 1 to 4194304", "use 1 to"),
    ("limits: {disk: 100Mi}", "512Mi to 1Pi", "512Mi"),
    ("limits: {bandwidth: 50Mi}", "bits a second", "bits a second"),
    ("limits: {bandwidth: 50}", "1M to 100G", "did you mean 50M"),
    ("kubelet: {evictionDisk: 10%}", "set limits.disk", "set limits.disk"),
    ("{limits: {disk: 2Gi}, kubelet: {sync: Never}}", "need kubelet sync", "need kubelet sync"),
    ("limits: {memroy: 1Gi}", "unknown field", "did you mean memory?"),
    ("reserved: {cpu: 100m}", "set limits.cpu", None),
    ("reserved: {memory: 1Gi}", "set limits.memory", None),
    ("reserved: {ephemeral-storage: 1Gi}", "set capacity.ephemeral-storage", None),
    ("limits: {memory: 1Gi}\nreserved: {memory: 1024Mi}", "leaves no memory for pods", None),
    ("limits: {cpu: 1}\nreserved: {cpu: 1000m}", "leaves no cpu for pods", None),
    ("capacity: {gpu: 1}", "example.com/gpu", None),
    ("capacity: {kubernetes.io/x: 1}", "example.com/gpu", None),
    ("capacity: {a.io/b: 500m}", "whole number", None),
    ("capacity: {a.io/b: -1}", "whole number", None),
    ("capacity: {pods: 0}", "1 to 100000", None),
    ("capacity: {memory: 100}", "a bare number is bytes", None),
    ("cpuPinning: {cpus: '0..3'}", "0-3,8", None),
    ("cpuPinning: {cpus: 3}", "must be of type string", "put it in quotes"),
    ("cpuPinning: {whenExhausted: share}", "Share", "did you mean Share?"),
    ("kubelet: {evictionMemory: 100Mi}", "set limits.memory too", None),
    ("kubelet: {sync: Never, swapBehavior: NoSwap}", "use WhenSupported", None),
    ("nodeSelector: null", "Required value", "nodeSelector: {}"),
    ("nodeSelector: {role: worker}", "unknown field", "matchLabels"),
    ("nodeSelector: {matchLabels: {a: true}}", "must be of type string", "put it in quotes"),
    ("nodeSelector: {matchExpressions: [{key: a, operator: In}]}", "give values with In", None),
    ("nodeSelector: {matchExpressions: [{key: 'a b', operator: Exists}]}", "should match", "is not a label key"),
    ("kubeConfig: {secretRef: {name: b}}", "Required value", "give the Secret's namespace"),
    ("kubeConfig: {secretRef: {namespace: a, name: b}, server: 'http://x'}", "https://HOST:PORT", None),
]
# The schema cannot check these. The operator reports them as InvalidSpec, with validate's words.
BEYOND_THE_SCHEMA = [
    ("cpuPinning: {cpus: '3-1'}", "write 1-3"),
    ("cpuPinning: {cpus: '0-1', cpusPerNode: 3}", "widen cpus"),
    ("nodeSelector: {matchLabels: {'a b': c}}", "is not a label key"),
    ("limits: {memory: 1Gi}\nreserved: {memory: 512Mi}\nkubelet: {evictionMemory: 512Mi}", "leaves no memory for pods"),
    ("capacity: {a.io/b: '1.5'}", "whole number"),
]


def profile_of(spec):
    return profile("checked", **{"nodeSelector": {}} | yaml.safe_load(spec))


def servers_objection(cluster, item):
    try:
        cluster.call("POST", f"{PROFILES}?dryRun=All&fieldValidation=Strict", item)
    except RefusedError as error:
        return str(error).replace('\\"', '"')
    return ""


def validate(text, **options):
    return run(NODEFIT, "validate", "-f", "-", input=text, **options)


def test_good_profiles_and_every_example_pass_both(main):
    examples = [item for file in ROOT.glob("examples/**/*.yaml") for item in yaml.safe_load_all(file.read_text())]
    examples = [item for item in examples if item.get("kind") == "NodeResourceProfile"]
    pools = 1
    assert (
        run(NODEFIT, "validate", "-f", "examples", "-f", "examples/gitops/profiles").stdout.count("is valid")
        == len(examples) + pools
        > pools
    )
    for item in [*map(profile_of, GOOD), *examples]:
        assert servers_objection(main, item) == ""
        validate(json.dumps(item))


@pytest.mark.parametrize(("spec", "server_says", "validate_says"), BAD)
def test_a_bad_profile_fails_both_with_the_fix(main_cluster, spec, server_says, validate_says):
    main_cluster.install_crds()
    assert server_says in servers_objection(main_cluster, profile_of(spec))
    assert (validate_says or server_says) in validate(yaml.dump(profile_of(spec)), status=1).stderr


def test_what_the_schema_cannot_check_becomes_invalid_spec(main, operator):
    for spec, words in BEYOND_THE_SCHEMA:
        assert words in validate(json.dumps(profile_of(spec)), status=1).stderr
        main.apply(profile_of(spec))
        assert words in main.expect("checked", "InvalidSpec")


def test_kubeconfig_is_immutable_and_fields_are_explained(main):
    main.apply(profile("fixed", []))
    with pytest.raises(RefusedError, match="kubeConfig is immutable"):
        main.apply(profile("fixed", [], kubeConfig={"secretRef": {"namespace": "a", "name": "b"}}))
    assert main.get(f"{PROFILES}/fixed")["status"] == {"observedGeneration": -1}
    assert "on top of memory" in main.kubectl("explain", "nrp.spec.limits.swap").stdout


def test_every_mistake_is_listed_with_its_file_line_and_field(tmp_path):
    text = (ROOT / "examples/small-workers.yaml").read_text()
    (tmp_path / "a.yaml").write_text(text.replace("2Gi", "2g").replace("pids", "pid"))
    (tmp_path / "b.yml").write_text(text)
    assert run(NODEFIT, "validate", "-f", ".", cwd=tmp_path, status=1).stderr.splitlines() == [
        "error: found 3 mistakes:",
        './a.yaml:12: spec.limits.memory: "2g" is not a Kubernetes size; write 2Gi',
        './a.yaml:13: spec.limits.pid: unknown field "pid"; did you mean pids?',
        './b.yml:5: metadata.name: "small-workers" is already defined at ./a.yaml:5; rename one',
    ]


def test_input_past_a_limit_is_refused():
    bomb = "a0: &a0 [x]\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 20))
    assert "once aliases are expanded" in validate(bomb, status=1).stderr
    assert "levels deep" in validate("[" * 100_000, status=1).stderr
    capped = f"ulimit -v 200000; exec {NODEFIT} validate -f -"
    assert "levels deep" in run("bash", "-c", capped, input="[" * 4_194_000, status=1).stderr
    assert "larger than the limit of 4 MiB" in run(NODEFIT, "validate", "-f", "/dev/zero", status=1).stderr


def test_quantities_are_read_as_the_api_server_reads_them(main):
    seeded = random.Random(1)
    suffixes = ["", "k", "M", "G", "Ki", "Mi", "Gi", "Ti"]
    texts = [f"{seeded.randrange(1, 999)}.{seeded.randrange(1000):03}{seeded.choice(suffixes)}" for _ in range(200)]
    node = {"metadata": {"name": "n"}, "status": {"capacity": {f"r{i}": text for i, text in enumerate(texts)}}}
    read = main.call("POST", f"{NODES}?dryRun=All", node)
    canonical = [read["status"]["capacity"][f"r{i}"] for i in range(len(texts))]

    def our_reading(spellings):
        """validate prints swap in whole bytes, rounded up, as the kubelet would."""
        whole = [str(-(-int(text[:-1]) // 1000)) if text.endswith("m") else text for text in spellings]
        items = [profile(f"p{i}", [], limits={"memory": "1Gi", "swap": text}) for i, text in enumerate(whole)]
        return validate(yaml.dump_all(items)).stdout

    assert canonical != texts
    assert our_reading(texts) == our_reading(canonical)
