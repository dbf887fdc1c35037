"""Keeps what a command prints in a file, so that a change of wording shows in review."""

import os
import re

from harness.sandbox import ROOT

OF_THE_MACHINE = {
    r"https://[\d.]+:\d+": "URL",
    r"(?m)^(Left for|Limits total|… .*waiting).*\n": "",
    r"(?m)^(.*   (?:cpu|memory|pids)   .*?) +\S+$": r"\1",  # What is in use.
    r" +": " ",
}


def check_golden(name: str, printed: str) -> None:
    """With NODEFIT_UPDATE_GOLDEN set, it writes the file."""
    for pattern, replacement in OF_THE_MACHINE.items():
        printed = re.sub(pattern, replacement, printed)
    file = ROOT / "tests/golden" / f"{name}.txt"
    if os.environ.get("NODEFIT_UPDATE_GOLDEN"):
        file.write_text(printed)
    assert printed == file.read_text()
