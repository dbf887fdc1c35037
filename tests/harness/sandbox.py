"""The sandbox's paths, its commands, and waiting."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import pytest

T = TypeVar("T")
ROOT = Path(__file__).resolve().parents[2]
STATE = Path(os.environ["SANDBOX_STATE"])
NODEFIT = os.environ.get("NODEFIT_BINARY", str(ROOT / "build/nodefit"))
BUSYBOX = "nodefit.test/busybox:1"
# Set where the tests use a kind and a Docker of the user's own, and no sandbox.
NODE_IMAGE = os.environ.get("NODEFIT_NODE_IMAGE", "")
PATIENCE = float(os.environ.get("NODEFIT_PATIENCE", "90"))
MI = 1 << 20
GI = 1 << 30


def run(*command: Any, status: int | None = 0, **options: Any) -> "subprocess.CompletedProcess[str]":
    """Runs a command with `env` added to ours, and checks its exit status unless that is None."""
    options["env"] = os.environ | options.get("env", {})
    options.setdefault("cwd", ROOT)
    done = subprocess.run([str(word) for word in command], text=True, capture_output=True, timeout=900, **options)
    assert status in (None, done.returncode), f"{command} exited with {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def sandbox(*arguments: str, **environment: str) -> None:
    if NODE_IMAGE:
        pytest.skip("it needs the sandbox")
    run(ROOT / "hack/sandbox.sh", *arguments, env=environment)


def released_binary(release: str = "first") -> str:
    if run(ROOT / "hack/released.sh", "--check", release, status=None).returncode != 0:
        pytest.skip(f"the {release} release is not in this clone's history; run git fetch --unshallow")
    return run(ROOT / "hack/released.sh", release).stdout.strip()


def eventually(check: Callable[[], T], seconds: float = PATIENCE, period: float = 0.1) -> T:
    """Calls `check` until it gives something true. A failed assertion counts as not yet."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = check()
            assert result, f"still {result!r} after {seconds} s"
        except (AssertionError, LookupError, OSError):
            if time.monotonic() > deadline:
                raise
            time.sleep(period)
        else:
            return result


def equals(read: Callable[[], object], wanted: object, seconds: float = PATIENCE) -> None:
    def check() -> bool:
        found = read()
        assert found == wanted, f"{found!r} is not {wanted!r}"
        return True

    eventually(check, seconds)


def stays(read: Callable[[], T], wanted: T, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        found = read()
        assert found == wanted, f"{found!r} is not {wanted!r}"
        time.sleep(0.1)
