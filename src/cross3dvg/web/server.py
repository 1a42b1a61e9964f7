"""Listen, and run an application until it is interrupted."""

import errno
import logging
import socket
from typing import Self
from urllib.parse import urlencode

import uvicorn
from starlette.types import ASGIApp

from cross3dvg.errors import InputError
from cross3dvg.web.access import Access

log = logging.getLogger(__name__)


class Listener:
    """It takes the port at once, so that a taken one is reported before any slow work."""

    def __init__(self, access: Access) -> None:
        family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
        try:
            self.socket = socket.create_server((access.host, access.port), family=family, backlog=1024)
        except (OSError, TypeError) as error:
            taken = getattr(error, "errno", None) == errno.EADDRINUSE
            cause = "it is in use; choose another with --port" if taken else error
            raise InputError(f"cannot listen on {access.host}, port {access.port}: {cause}") from error
        # Without this, an answer's body waits some 40 ms for its headers to be acknowledged.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host, port = self.socket.getsockname()[:2]
        host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        self.url = access.public_origin or f"http://{host}:{port}"
        self._in_the_clear = not access.is_private and self.url.startswith("http:")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def server(self, app: ASGIApp) -> uvicorn.Server:
        # No access log: invitation links are secrets.
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, server_header=False, ws="none", timeout_graceful_shutdown=3
        )
        return uvicorn.Server(config)

    def run(self, app: ASGIApp, page: str, token: str | None) -> None:
        if self._in_the_clear:
            log.warning("Plain HTTP is not encrypted. Beyond a network that you trust, put an HTTPS proxy in front.")
        # Browsers keep what follows "#" to themselves, so the token stays out of proxies' logs.
        print(f"{page}: {self.url}/" + (f"#{urlencode({'token': token})}" if token else ""), flush=True)
        self.server(app).run([self.socket])
