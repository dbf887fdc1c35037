"""`nodefit run` as a child process."""

import re
import socket
import subprocess
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

from harness.sandbox import NODEFIT, eventually

STOPPED = re.compile(r"info\W+(msg\W+)?stopped", re.IGNORECASE)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Operator:
    def __init__(self, kubeconfig: Path, *flags: str, binary: str = NODEFIT, **options: Any) -> None:
        self.address = f"127.0.0.1:{free_port()}"
        self.command = [binary, "run", f"--kubeconfig={kubeconfig}", *flags]
        self.command += [f"--metrics-bind-address={self.address}", f"--health-probe-bind-address={self.address}"]
        self.options = options
        self._log = tempfile.NamedTemporaryFile("a")  # noqa: SIM115
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(self.command, stderr=self._log, **self.options)

    def wait_ready(self) -> "Operator":
        eventually(lambda: self.page("/readyz"), period=0.02)
        return self

    def stop(self) -> None:
        """Asks for a clean stop, and checks that it was one."""
        if self.process.poll() is None:
            self.stop_working()
            self.check_exit()

    def stop_working(self) -> None:
        """Its metrics server takes up to two seconds more to end."""
        said_before = len(self.log())
        self.process.terminate()
        eventually(lambda: self.process.poll() is not None or STOPPED.search(self.log(), said_before), period=0.02)

    def check_exit(self) -> None:
        assert self.process.wait(30) == 0, self.log()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def log(self) -> str:
        return Path(self._log.name).read_text()

    def page(self, path: str) -> str:
        with urllib.request.urlopen(f"http://{self.address}{path}") as response:
            return str(response.read().decode())

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have these labels."""
        series = re.findall(rf"^{name}({{.*}}) (\S+)$", self.page("/metrics"), re.MULTILINE)
        return sum(float(value) for text, value in series if all(f'{k}="{v}"' in text for k, v in labels.items()))
