"""The section that says where messages go."""

from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta

from fusewise.config.section import Section

PORTS = {"mqtt": 1883, "mqtts": 8883}


class Mqtt(Section, frozen=True):
    url: str
    username: str | None = None
    password_file: Path | None = None
    password_env: str | None = None  # the name of a variable
    ca_file: Path | None = None  # left out, the system's authorities are trusted
    cert_file: Path | None = None
    key_file: Path | None = None
    requests: tuple[Literal["pin", "unpin", "reload", "teach", "clip"], ...] = ()
    home_assistant: bool = True
    discovery_prefix: Annotated[str, Meta(pattern=r"^[\w-]+(/[\w-]+)*\Z")] = "homeassistant"
    outbox_mb: Annotated[float, Meta(ge=0.1, le=100_000)] = 64

    def __post_init__(self) -> None:
        # No message here repeats the URL, which may hold a password.
        if "@" in self.url:
            raise ValueError(
                "a broker's url may hold no login; use username, with password_file or password_env"
            )
        try:
            url = urlsplit(self.url)
            (url.hostname or "").encode("idna")
            valid = url.scheme in PORTS and url.hostname and url.port != 0
        except ValueError:
            valid = False
        if not valid or url.path.strip("/") or url.query or url.fragment:
            raise ValueError("a broker's url must look like mqtt://host:1883, or mqtts://host:8883 for TLS")
        if not self.tls and (self.ca_file or self.cert_file):
            raise ValueError("certificates are only used with TLS; begin the url with mqtts://")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs a cert_file")
        if self.password_file and self.password_env:
            raise ValueError("give password_file or password_env, not both")
        if (self.password_file or self.password_env) and not self.username:
            raise ValueError("a password needs a username")

    @property
    def tls(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    @property
    def address(self) -> tuple[str, int]:
        url = urlsplit(self.url)
        return url.hostname or "", url.port or PORTS[url.scheme]
