"""Which HTTP requests come from our own page, opened by whoever started the monitor."""

import ipaddress
import secrets
from contextlib import suppress
from email.message import Message as Headers
from urllib.parse import urlsplit


def names_us(headers: Headers) -> bool:
    """Whether the Host header is an IP address or localhost. Refusing names defeats DNS rebinding."""
    host = headers.get("Host", "")
    with suppress(ValueError):
        name = urlsplit(f"//{host}").hostname or ""
        return "@" not in host and (name == "localhost" or bool(ipaddress.ip_address(name)))
    return False


def from_our_page(headers: Headers) -> bool:
    """The CSRF check: a browser sets `Origin` on every POST, and no form can send JSON."""
    own = f"http://{headers.get('Host')}"
    return headers.get("Origin") == own and headers.get_content_type() == "application/json"


def holds_key(headers: Headers, key: str) -> bool:
    """The key keeps out programs, which can claim any origin. No browser sends it unasked, as it would a
    cookie."""
    return secrets.compare_digest(headers.get("Authorization", "").encode(), f"Bearer {key}".encode())
