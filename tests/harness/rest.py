"""A small JSON client, because starting kubectl or docker for each poll would starve the nodes."""

import http.client
import json
import socket
import threading
import time
from collections.abc import Callable
from typing import Any

Connect = Callable[[], http.client.HTTPConnection]


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: str) -> None:
        super().__init__("engine")
        self.path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(self.path)


class RefusedError(AssertionError):
    def __init__(self, status: int, body: bytes) -> None:
        super().__init__(f"{status}: {body.decode()}")
        self.status = status


class Rest:
    """Keeps one connection for each thread."""

    def __init__(self, connect: Connect) -> None:
        self.connect = connect
        self._local = threading.local()

    def call(self, method: str, path: str, body: Any = None, kind: str = "json") -> Any:
        """Heeds a 429, which the API server answers for a moment after a CRD is installed."""
        for _ in range(20):
            try:
                return self.call_once(method, path, body, kind)
            except RefusedError as error:
                if error.status != 429:
                    raise
            time.sleep(0.25)
        return self.call_once(method, path, body, kind)

    def call_once(self, method: str, path: str, body: Any, kind: str) -> Any:
        for last_try in (False, True):
            connection = vars(self._local).setdefault("connection", self.connect())
            try:
                payload = None if body is None else json.dumps(body).encode()
                connection.request(method, path, payload, {"Content-Type": f"application/{kind}"})
                response = connection.getresponse()
                text = response.read()
                break
            except (OSError, http.client.HTTPException):
                connection.close()
                if last_try:
                    raise
        if response.status >= 300:
            raise RefusedError(response.status, text)
        return json.loads(text) if text.startswith((b"{", b"[")) else text.decode()

    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def find(self, path: str, method: str = "GET") -> Any:
        """None for a 404."""
        try:
            return self.call(method, path)
        except RefusedError as error:
            if error.status != 404:
                raise
            return None

    def patch(self, path: str, body: Any) -> Any:
        return self.call("PATCH", path, body, "merge-patch+json")
