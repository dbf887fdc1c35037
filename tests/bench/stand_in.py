"""An engine with as many containers as one likes, for a scale that real ones do not reach on two cores."""

import hashlib
import json
from typing import Any

from harness.nodes import KIND_LABELS
from harness.proxy import Exchange

USAGE = {"memory_stats": {"usage": 1 << 20}, "pids_stats": {"current": 1}}


class StandInEngine:
    """Answers calls about containers, none of which has a shell. Calls about the host go on to the real engine."""

    def __init__(self, names: list[str]) -> None:
        self.containers: dict[str, Any] = {}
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
        elif verb == "archive" and exchange.command == "GET":
            exchange.refuse(404)
            return
        elif verb == "update":
            self.containers[key]["HostConfig"] |= json.loads(exchange.call.body)
        else:
            reply = USAGE if verb == "stats" else self.containers[key]
        exchange.answer(200, json.dumps(reply).encode())
