"""Where a server listens, and who may speak to it."""

import ipaddress
import os
import secrets
import socket
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from cross3dvg.errors import InputError

TOKEN_VARIABLE = "CROSS3DVG_TOKEN"


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback needs a token."""
    port: int = 8000
    """0 takes any free port."""
    public_url: str | None = None
    """The address at which a proxy or tunnel offers this server, such as https://rooms.example.org."""
    rate: int = 1000
    """Requests a second that one client may average."""

    def __post_init__(self) -> None:
        if not 0 <= self.port < 2**16:
            raise InputError(f"--port must be from 0 to 65535, not {self.port}")
        if self.rate < 1:
            raise InputError(f"--rate must be at least 1, not {self.rate}")
        if self.public_url is not None:
            origin_of(self.public_url)

    @cached_property
    def public_origin(self) -> str | None:
        return self.public_url and origin_of(self.public_url)

    @cached_property
    def on_loopback(self) -> bool:
        address = _address(self.host)
        return address.is_loopback if address else self.host.lower() == "localhost"

    @property
    def is_private(self) -> bool:
        """Only this machine can reach the server."""
        return self.on_loopback and not self.public_url

    def knows(self, host_header: str) -> bool:
        """A foreign name that leads here is another site posing as this one, so names must be known in advance."""
        try:
            name = urlsplit(f"//{host_header}").hostname or ""
        except ValueError:
            return False
        address = _address(name)
        return name in self._names or bool(address and (address.is_loopback or not self.on_loopback))

    @cached_property
    def _names(self) -> set[str | None]:
        names = {"localhost", urlsplit(self.public_origin or "").hostname}
        if not self.on_loopback:
            machine = socket.gethostname().lower()
            names |= {self.host.lower(), machine, f"{machine}.local"}
        return names - {""}


def token_for(access: Access) -> str | None:
    """The one in the environment, where `ps` does not show it; else a new one if other machines can connect."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if token and not (len(token) >= 16 and token.isascii() and token.isprintable()):
        raise InputError(f"{TOKEN_VARIABLE} must be 16 or more ASCII characters")
    return token or (None if access.is_private else secrets.token_urlsafe(18))


def origin_of(url: str) -> str:
    """As a browser spells it in the Origin header."""
    try:
        parts = urlsplit(url.strip().lower())
        default_port = {"http": 80, "https": 443}[parts.scheme]
        origin = f"{parts.scheme}://{parts.netloc.removesuffix(f':{default_port}')}"
        plain = parts.netloc.isascii() and all(letter.isalnum() or letter in ".-_:[]" for letter in parts.netloc)
        if plain and parts.hostname and parts.port != 0 and not (parts.path.strip("/") or parts.query):
            return origin
    except (KeyError, ValueError):
        pass
    raise InputError(f"{url!r} must be a site's address with no path, such as https://rooms.example.org")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
