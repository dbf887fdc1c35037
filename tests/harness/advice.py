"""The commands that nodefit's messages tell a user to type."""

import functools
import re
import shlex

from harness.sandbox import NODEFIT, run

ADVICE = re.compile(r"`nodefit ([^`]+)`|^To (?:un|re)do: nodefit (.+)$|^ +nodefit (.+)$", re.MULTILINE)
BAD_USAGE = 2


def advice_in(printed: str) -> list[list[str]]:
    """The arguments of each, up to any pipe."""
    return [shlex.split("".join(groups).split(" | ")[0]) for groups in ADVICE.findall(printed)]


@functools.cache
def check_usage(*arguments: str) -> None:
    """Runs a command with no cluster and no engine, where it can only get as far as reading its arguments."""
    nowhere = {"KUBECONFIG": "/nowhere", "DOCKER_HOST": "unix:///nowhere.sock"}
    kept = [word for word in arguments if not word.startswith("--runtime-endpoint")]
    if "--kubeconfig" in kept:
        kept[kept.index("--kubeconfig") + 1] = "/nowhere"
    if kept[0] == "restore":
        kept.append("--runtime-endpoint=unix:///nowhere.sock")
    done = run(NODEFIT, *kept, env=nowhere, input="", status=None)
    assert done.returncode != BAD_USAGE, f"`nodefit {shlex.join(arguments)}` is advised, and says: {done.stderr}"
