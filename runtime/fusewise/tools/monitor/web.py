"""The page's server."""

import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import PurePath
from typing import Any
from urllib.parse import parse_qsl

import msgspec

from fusewise.config.outputs import Mqtt
from fusewise.errors import UserError
from fusewise.publishing.subscription import Heard, subscribe
from fusewise.tools.monitor import guard
from fusewise.tools.monitor.fleet import Fleet
from fusewise.tools.monitor.relay import Relay
from fusewise.tools.monitor.snapshot import snapshot

log = logging.getLogger(__name__)

ASSETS = {f"/{file.name}": file for file in (files("fusewise.tools.monitor") / "page").iterdir()}
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
MOST_BYTES = 16_384  # in a request from the page
BY_ADDRESS = "Open this page by IP address, or as localhost"


@contextmanager
def web_monitor(
    mqtt: Mqtt, port: int = 0, host: str = "127.0.0.1", device: str = "+", teach: bool = False
) -> Iterator[str]:
    """Serve the page from background threads, and give its address. Port 0 is any free one.

    Unless it is to `teach`, nothing is ever published. If it is, the address holds the key to that.
    """
    fleet = Fleet()
    relay, key = Relay(fleet) if teach else None, secrets.token_urlsafe(16)

    def hear(heard: Heard) -> None:
        fleet.hear(heard)
        if relay:
            relay.hear(heard)

    def link(trouble: str) -> None:
        if trouble or fleet.trouble:
            log.warning("%s", trouble or f"Listening to {mqtt.url}")
        fleet.link(trouble)

    with subscribe(mqtt, hear, device, link) as client:
        if relay:
            relay.client = client
        try:
            server = _Server((host, port), _Handler)
        except OSError as error:
            raise UserError(f"cannot serve on {host}:{port}: {error.strerror}. Try another --port") from None
        server.fleet, server.relay, server.key = fleet, relay, key
        with server:
            threading.Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
            try:
                yield f"http://{server.socket.getsockname()[0]}:{server.server_port}/" + f"#key={key}" * teach
            finally:
                server.shutdown()


class _Server(ThreadingHTTPServer):
    request_queue_size = 64  # a browser asks for all the page's modules at once
    fleet: Fleet
    relay: Relay | None
    key: str


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        path, asked = self._target()
        if not guard.names_us(self.headers):
            self.send_error(HTTPStatus.FORBIDDEN, BY_ADDRESS)
        elif path == "/fleet.json":
            self._send_json(self._view(asked.get("device", ""), asked.get("search", "")))
        elif file := ASSETS.get("/index.html" if path == "/" else path):
            self._send(file.read_bytes(), TYPES.get(PurePath(file.name).suffix, "text/plain"))
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        (path, asked), relay = self._target(), self.server.relay
        length = self.headers.get("Content-Length", "")
        if not guard.names_us(self.headers):
            self.send_error(HTTPStatus.FORBIDDEN, BY_ADDRESS)
        elif not (relay and guard.from_our_page(self.headers) and self._teaching() == "on"):
            self.send_error(HTTPStatus.FORBIDDEN, "Only the address that `monitor --teach` prints may send")
        elif not (length.isdecimal() and len(length) < 10 and int(length) <= MOST_BYTES):
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        else:
            from fusewise.tools.monitor.teaching import answer  # it loads numpy and onnxruntime

            payload = self.rfile.read(int(length))
            try:
                self._send_json({"data": answer(relay, asked.get("device", ""), path[1:], payload)})
            except UserError as error:
                self._send_json({"error": str(error)})

    def _target(self) -> tuple[str, dict[str, str]]:
        path, _, query = self.path.partition("?")
        return path, dict(parse_qsl(query))

    def _teaching(self) -> str:
        if not self.server.relay:
            return "off"
        return "on" if guard.holds_key(self.headers, self.server.key) else "locked"

    def _view(self, device: str, search: str) -> dict[str, Any]:
        view, relay = snapshot(self.server.fleet, device, search), self.server.relay
        if relay and (detail := view["detail"]):
            detail["obstacles"] = {each: relay.obstacle(detail["name"], each) for each in ("clip", "teach")}
        return view | {"teaching": self._teaching()}

    def _send_json(self, value: object) -> None:
        self._send(msgspec.json.encode(value), "application/json")

    def _send(self, body: bytes, kind: str) -> None:
        self.send_response(HTTPStatus.OK)
        for name, value in {"Content-Type": f"{kind}; charset=utf-8", **HEADERS}.items():
            self.send_header(name, value)
        with suppress(ConnectionError):  # the tab was closed
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass
