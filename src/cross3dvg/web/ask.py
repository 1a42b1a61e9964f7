"""The Ask server: its page, and the HTTP API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from cross3dvg.errors import InputError
from cross3dvg.web import ask_api, ask_page, live
from cross3dvg.web.access import Access
from cross3dvg.web.app import add_page, answer_with, new_app
from cross3dvg.web.guard import Guard
from cross3dvg.web.library import Library

DEFAULT_UPLOAD_MIB = 512
READING_MIB = 64
ABOUT = "Find the object that a sentence describes. If the server printed a token, send it as `Authorization: Bearer`."


def ask_app(
    library: Library, access: Access, token: str | None = None, upload_mib: int = DEFAULT_UPLOAD_MIB
) -> ASGIApp:
    if not (token or access.is_private):
        raise InputError("a server that other machines can reach needs a token")

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        library.close()

    app = new_app(description=ABOUT, lifespan=lifespan)
    limit = max(upload_mib, 0) * 2**20
    app.state.library, app.state.upload_limit, app.state.is_private = library, limit, access.is_private
    # The page's come first, since the API takes all that follows "objects/" for an id.
    app.include_router(ask_page.routes)
    app.include_router(ask_api.routes)
    app.include_router(live.routes)
    add_page(app, "/", "ask")
    add_page(app, "/docs", "docs")
    answer_with(app, ClientDisconnect, 400, "the upload was cut short")
    limits = {"/api/scans": limit, "/api/live/*": min(limit, READING_MIB * 2**20)}
    return Guard(app, access, {"/api/": token} if token else {}, limits)
