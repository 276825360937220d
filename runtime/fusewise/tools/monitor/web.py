"""The fleet as a web page."""

import ipaddress
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import msgspec

from fusewise.config.outputs import Mqtt
from fusewise.errors import UserError
from fusewise.publishing.subscription import subscribe
from fusewise.tools.monitor.fleet import Device, Fleet
from fusewise.tools.monitor.lines import describe, mountings

CARDS, RIBBON = 60, 40  # devices listed at once, and decisions shown in each one's card
ASSETS = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/icon.svg": ("icon.svg", "image/svg+xml"),
}
POLICY = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"


@contextmanager
def web_monitor(mqtt: Mqtt, port: int = 0, host: str = "127.0.0.1", device: str = "+") -> Iterator[str]:
    """Serve the page from background threads, and give its address. Port 0 is any free one."""
    fleet = Fleet()
    with subscribe(mqtt, fleet.hear, device) as client:
        try:
            server = ThreadingHTTPServer((host, port), _handler(fleet, client.is_connected))
        except OSError as error:
            raise UserError(f"cannot serve on {host}:{port}: {error.strerror}. Try another --port") from None
        with server:
            threading.Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
            try:
                yield f"http://{host}:{server.server_port}/"
            finally:
                server.shutdown()


def snapshot(fleet: Fleet, chosen: str, search: str) -> dict[str, Any]:
    with fleet.lock:
        found = [device for device in fleet.by_urgency() if search.casefold() in device.name.casefold()]
        device = fleet.devices.get(chosen) or next(iter(found), None)
        return {
            "totals": fleet.totals(),
            "found": len(found),
            "cards": [_card(device) for device in found[:CARDS]],
            "detail": _detail(device) if device else None,
        }


def _card(device: Device) -> dict[str, Any]:
    plain = ("name", "status", "state", "confidence", "architecture", "sensors", "drifting")
    return {field: getattr(device, field) for field in plain} | {
        "classes": device.info.classes if device.info else [],
        "mountings": mountings(device),
        "labels": [decision.label for decision, _ in list(device.decisions)[-RIBBON:]],
    }


def _detail(device: Device) -> dict[str, Any]:
    return _card(device) | {
        "health": device.health,
        "bundle": device.info and device.info.bundle,
        "repeats": device.sequence.duplicates,
        "holes": device.sequence.missing,
        "decisions": list(device.decisions),
        "events": [(event, *(describe(event) or ())) for event in device.events],
    }


def _is_ours(host: str) -> bool:
    """A page elsewhere could read this one by pointing its own name at us, so names are refused."""
    with suppress(ValueError):
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or bool(ipaddress.ip_address(name))
    return False


def _handler(fleet: Fleet, connected: Callable[[], bool]) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path, _, query = self.path.partition("?")
            if not _is_ours(self.headers.get("Host", "")):
                self.send_error(HTTPStatus.FORBIDDEN, "Open this page by IP address, or as localhost")
            elif path == "/fleet.json":
                asked = dict(parse_qsl(query))
                view = snapshot(fleet, asked.get("device", ""), asked.get("search", ""))
                self._send(msgspec.json.encode(view | {"connected": connected()}), "application/json")
            elif path in ASSETS:
                name, kind = ASSETS[path]
                self._send((files("fusewise.tools.monitor") / "page" / name).read_bytes(), kind)
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

        def _send(self, body: bytes, kind: str) -> None:
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.send_header("Content-Security-Policy", POLICY)
            self.send_header("X-Content-Type-Options", "nosniff")
            self.send_header("Cache-Control", "no-store")
            with suppress(ConnectionError):  # the tab was closed
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    return Handler
