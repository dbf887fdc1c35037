"""An engine with as many containers as one likes, for a scale that real ones do not reach on two cores."""

import base64
import hashlib
import io
import json
import stat
import tarfile
from typing import Any
from urllib.parse import unquote

from harness.nodes import KIND_LABELS
from harness.proxy import Exchange

USAGE = {"memory_stats": {"usage": 1 << 20}, "pids_stats": {"current": 1}}


def only_file_in(archive: bytes) -> tarfile.TarInfo:
    with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
        return opened.getmembers()[0]


class StandInEngine:
    """Answers calls about containers, none of which has a shell. Calls about the host go on to the real engine."""

    def __init__(self, names: list[str]) -> None:
        self.containers: dict[str, Any] = {}
        self.archives: dict[tuple[str, str], bytes] = {}  # Of one file each, by container and path.
        for name in names:
            key = hashlib.sha256(name.encode()).hexdigest()
            state = {"Id": key, "Name": name, "State": {"Running": True}, "HostConfig": {}}
            self.containers[key] = state | {"Labels": KIND_LABELS, "Config": {"Labels": KIND_LABELS}}

    def answer(self, exchange: Exchange) -> None:
        _, _, kind, key, verb = [*exchange.path.split("?")[0].split("/"), "", "", ""][:5]
        reply: Any = {}
        if kind == "exec":
            reply = {"ExitCode": 127}
        elif kind != "containers":
            return
        elif key == "json":
            reply = list(self.containers.values())
        elif verb == "archive":
            self.copy_file(key, exchange)
            return
        elif verb == "update":
            self.containers[key]["HostConfig"] |= json.loads(exchange.call.body)
        else:
            reply = USAGE if verb == "stats" else self.containers[key]
        exchange.answer(200, json.dumps(reply).encode())

    def copy_file(self, container: str, exchange: Exchange) -> None:
        path = unquote(exchange.path.split("?path=")[1])
        if exchange.command == "PUT":
            self.store_file(container, path, exchange)
        elif (container, path) in self.archives:
            archive = self.archives[container, path]
            about = base64.b64encode(json.dumps({"size": only_file_in(archive).size}).encode()).decode()
            exchange.answer(200, archive, {"X-Docker-Container-Path-Stat": about})
        else:
            exchange.refuse(404)

    def store_file(self, container: str, directory: str, exchange: Exchange) -> None:
        """It refuses programs, which it could not run. nodefit then works without its agent."""
        file = only_file_in(exchange.call.body)
        if file.mode & stat.S_IXUSR:
            exchange.refuse(400)
            return
        self.archives[container, f"{directory}/{file.name}"] = exchange.call.body
        exchange.answer(200, b"")
