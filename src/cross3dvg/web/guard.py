"""The checks that every request passes before a route sees it, and the headers that every answer carries."""

import math
import secrets
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cross3dvg.web.access import Access

MAX_BODY_BYTES = 64 * 2**10
WINDOW_SECONDS = 10
SAFE_HEADERS = {
    # Links carry secrets, so other sites never learn more of the address than its origin.
    "referrer-policy": "strict-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


def content_policy(platforms: tuple[str, ...] = ()) -> str:
    """Pages load nothing from elsewhere and run no inline script. Only `platforms` may frame them or take forms."""
    others = " ".join(platforms) or "'none'"
    own = "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; base-uri 'none'"
    return f"{own}; frame-ancestors {others}; form-action {others}"


def bearer(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


@dataclass
class Guard:
    app: ASGIApp
    access: Access
    tokens: Mapping[str, str] = field(default_factory=dict)
    """The token that the paths with each prefix need."""
    body_limits: Mapping[str, int] = field(default_factory=dict)
    """Patterns of the paths that take more than MAX_BODY_BYTES."""
    _window: int = 0
    _requests: Counter[str] = field(default_factory=Counter)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("content-security-policy", content_policy())
                for name, value in SAFE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        limits = (limit for pattern, limit in self.body_limits.items() if fnmatchcase(scope["path"], pattern))
        limit = next(limits, MAX_BODY_BYTES)
        answer = self._refusal(scope) or RequestBodyLimitMiddleware(self.app, limit)
        return await answer(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers, path = Headers(scope=scope), scope["path"]
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self.access.knows(host):
            return _refuse(400, "This server does not answer to that name. Its owner can give it --public-url.")
        if not self.tokens and ("x-forwarded-for" in headers or "forwarded" in headers):
            return _refuse(403, "This server has no token, so it takes nothing through a proxy: give it --public-url.")
        foreign = origin not in (None, f"http://{host}", f"https://{host}", self.access.public_origin)
        if foreign or (path.startswith("/api/") and headers.get("sec-fetch-site") in ("cross-site", "same-site")):
            return _refuse(403, "Other sites may not use this server.")
        if wait := self._seconds_to_wait(scope["client"][0] if scope.get("client") else ""):
            return _refuse(429, "Too many requests. Try again in a moment.", {"retry-after": str(wait)})
        for prefix, token in self.tokens.items():
            if path.startswith(prefix) and not secrets.compare_digest(bearer(headers).encode(), token.encode()):
                message = "This needs the token: open the whole link that the server printed when it started."
                return _refuse(401, message, {"www-authenticate": "Bearer"})
        return None

    def _seconds_to_wait(self, client: str) -> int:
        window, elapsed = divmod(time.monotonic(), WINDOW_SECONDS)
        if window != self._window:
            self._window, self._requests = int(window), Counter()
        self._requests[client] += 1
        return math.ceil(WINDOW_SECONDS - elapsed) if self._requests[client] > self.access.rate * WINDOW_SECONDS else 0


def _refuse(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)
