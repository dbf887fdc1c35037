"""A proxy between the operator and the real API server and engine, which records calls and injects faults."""

import contextlib
import http.client
import http.server
import json
import socket
import socketserver
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.cluster import Cluster
from harness.rest import Connect, Rest

RELAYED_HEADERS = {"api-version", "libpod-api-version", "x-docker-container-path-stat"}


@dataclass
class Call:
    side: str  # "api" or "engine"
    method: str
    path: str
    body: bytes

    @property
    def is_stream(self) -> bool:
        return "watch=true" in self.path or "/events?filters" in self.path

    @property
    def is_write(self) -> bool:
        """Renewing the Lease does not count, and creating an exec session changes nothing."""
        return self.method not in ("GET", "HEAD") and "/leases" not in self.path and not self.path.endswith("/exec")


class Exchange(http.server.BaseHTTPRequestHandler):
    """One call. A rule answers it with these methods, or leaves it to be passed on."""

    protocol_version = "HTTP/1.1"
    wbufsize = -1
    proxy: "Proxy"
    side: str
    connect: Connect

    def setup(self) -> None:
        super().setup()
        self.proxy.connections.append(self.side)

    def relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.call = Call(self.side, self.command, self.path, body)
        self.answered = False
        self.proxy.calls.append(self.call)
        try:
            self.proxy.rule(self)
            if not self.answered:
                self.pass_on()
        except (OSError, http.client.HTTPException):
            self.drop()

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def _send_upstream(self) -> http.client.HTTPResponse:
        self.upstream = type(self).connect()
        self.upstream.request(
            self.command, self.path, self.call.body, {"Content-Type": self.headers.get("Content-Type", "")}
        )
        return self.upstream.getresponse()

    def fetch(self) -> tuple[int, bytes, dict[str, str]]:
        """Makes the call for real, and returns the reply without sending it."""
        with self.proxy.writing if self.call.is_write else threading.Lock():
            response = self._send_upstream()
            headers = {name: value for name, value in response.getheaders() if name.lower() in RELAYED_HEADERS}
            reply = (response.status, response.read(), headers)
            self.upstream.close()
            if self.call.is_write:
                self.proxy.after_write(self.call)
        return reply

    def pass_on(self) -> None:
        if not self.call.is_stream:
            self.answer(*self.fetch())
            return
        response = self._send_upstream()
        self.proxy.streams.append((self.call, self.upstream.sock))
        self.open_stream(response.status)
        while chunk := response.read1():
            self.proxy.hold_back(self.call)
            self.wfile.write(chunk)
            self.wfile.flush()

    def open_stream(self, status: int = 200) -> None:
        self.drop()
        self.send_response(status)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.flush()

    def answer(self, status: int, body: bytes, headers: dict[str, str] | None = None) -> None:
        self.answered = True
        self.send_response(status)
        for name, value in ((headers or {}) | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
        self.wfile.flush()

    def refuse(self, status: int, headers: dict[str, str] | None = None) -> None:
        self.answer(status, json.dumps({"kind": "Status", "code": status, "message": "injected"}).encode(), headers)

    def drop(self) -> None:
        self.answered = self.close_connection = True

    def hang(self) -> None:
        """Says nothing until the client gives up."""
        self.rfile.read(1)
        self.drop()

    def log_message(self, *arguments: Any) -> None:
        pass


class Quiet(socketserver.ThreadingMixIn):
    daemon_threads = True
    block_on_close = False
    request_queue_size = 128

    def handle_error(self, *arguments: Any) -> None:
        """A client that is killed in mid-call is the point of these tests."""


class TcpServer(Quiet, socketserver.TCPServer):
    pass


class UnixServer(Quiet, socketserver.UnixStreamServer):
    pass


class Proxy:
    def __init__(self, cluster: Cluster, engine: Rest) -> None:
        self.calls: list[Call] = []
        self.connections: list[str] = []  # The side of each.
        self.streams: list[tuple[Call, socket.socket]] = []
        self.writing = threading.Lock()
        self.rule: Callable[[Exchange], Any] = lambda exchange: None
        self.after_write: Callable[[Call], Any] = lambda call: None
        self.hold_back: Callable[[Call], Any] = lambda call: None

        self._directory = tempfile.TemporaryDirectory()
        directory = Path(self._directory.name)
        api = TcpServer(("127.0.0.1", 0), self._handler("api", cluster))
        self._servers: list[socketserver.BaseServer] = [
            api,
            UnixServer(str(directory / "engine.sock"), self._handler("engine", engine)),
        ]
        for server in self._servers:
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        self.endpoint = f"--runtime-endpoint=unix://{directory}/engine.sock"
        self.kubeconfig = directory / "kubeconfig"
        clusters = [{"name": "c", "cluster": {"server": f"http://127.0.0.1:{api.server_address[1]}"}}]
        contexts = [{"name": "c", "context": {"cluster": "c"}}]
        self.kubeconfig.write_text(json.dumps({"clusters": clusters, "contexts": contexts, "current-context": "c"}))

    def _handler(self, side: str, upstream: Rest) -> type[Exchange]:
        members = {"proxy": self, "side": side, "connect": upstream.connect, "disable_nagle_algorithm": side == "api"}
        return type("Handler", (Exchange,), members)

    def writes(self) -> list[str]:
        return [f"{call.method} {call.path}" for call in self.calls if call.is_write]

    def cut_streams(self, containing: str = "") -> None:
        for call, upstream in self.streams:
            if containing in call.path:
                with contextlib.suppress(OSError, AttributeError):
                    upstream.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.cut_streams()
        for server in self._servers:
            server.shutdown()
            server.server_close()
        self._directory.cleanup()
