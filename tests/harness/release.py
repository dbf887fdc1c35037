"""The packages that hack/release.sh has left in dist/."""

import tarfile
from pathlib import Path

from harness.sandbox import NODEFIT, ROOT, run

DIST = ROOT / "dist"
VERSION = run(NODEFIT, "--version").stdout.split()[1]


def unpacked(platform: str, directory: Path) -> Path:
    """Unpacks a platform's tarball, and returns its program."""
    with tarfile.open(DIST / f"nodefit_{VERSION}_{platform}.tar.gz") as archive:
        archive.extractall(directory)
    return directory / "nodefit"
