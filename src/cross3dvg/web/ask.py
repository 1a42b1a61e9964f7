"""The Ask server: its page, and the HTTP API."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from cross3dvg.datasets.descriptions import plain_id
from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import centers, enclosing, iou, sizes
from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.grounding.saved_scenes import SUFFIX
from cross3dvg.scans.reading import SCAN_SUFFIXES
from cross3dvg.web import api_shapes as shapes
from cross3dvg.web.access import Access
from cross3dvg.web.app import add_page, answer_with, new_app
from cross3dvg.web.guard import Guard
from cross3dvg.web.library import Library

UPLOAD_SUFFIXES = (*SCAN_SUFFIXES, SUFFIX)
DEFAULT_UPLOAD_MIB = 512
FILE_BODY = {
    "requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
}
ABOUT = "Find the object that a sentence describes. If the server printed a token, send it as `Authorization: Bearer`."

api = APIRouter(prefix="/api", responses={"4XX": {"model": shapes.Refusal, "description": "What was wrong"}})
page = APIRouter(prefix="/api/scans/{scan}", include_in_schema=False)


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
    app.state.library, app.state.upload_limit = library, max(upload_mib, 0) * 2**20
    app.include_router(api)
    app.include_router(page)
    add_page(app, "/", "ask")
    add_page(app, "/docs", "docs")
    answer_with(app, ClientDisconnect, 400, "the upload was cut short")
    return Guard(app, access, {"/api/": token} if token else {}, {"/api/scans": app.state.upload_limit})


async def _library(request: Request) -> Library:
    return request.app.state.library


Scans = Annotated[Library, Depends(_library)]


@api.post("/ground", response_model=shapes.Matches)
def ground(question: shapes.Question, library: Scans) -> Response:
    """Answer as `cross3dvg ground --json` does."""
    if question.scan is None and len(library.names()) > 1:
        raise InputError('"scan" must name one of the open scans; GET /api/scans lists them')
    name = library.names()[0] if question.scan is None else question.scan
    viewpoint = Viewpoint(**question.viewpoint.model_dump()) if question.viewpoint else None
    return JSONResponse(library.ground(name, question.text, question.top, viewpoint).to_json())


@api.get("/scans")
def list_scans(request: Request, library: Scans) -> shapes.Catalogue:
    limit = request.app.state.upload_limit
    return shapes.Catalogue(scans=library.names(), upload_suffixes=list(UPLOAD_SUFFIXES), upload_limit=limit)


@api.post("/scans", status_code=201, openapi_extra=FILE_BODY)
async def upload_scan(
    request: Request,
    library: Scans,
    name: Annotated[str, Query(max_length=255, description="Such as room.ply. Its suffix tells the format.")],
    up: Annotated[str | None, Query(description="The axis that points up, if it is known.")] = None,
    unit: Annotated[str | None, Query(description="The unit of the coordinates, if it is known.")] = None,
) -> shapes.Opened:
    """Open the file in the request's body. It is kept until the server stops, or newer uploads push it out."""
    given = PureWindowsPath(name)
    stem, suffix = re.sub(r"[^\w .()-]", "_", given.stem).strip(". ")[:50] or "scan", given.suffix.lower()
    if suffix not in UPLOAD_SUFFIXES:
        raise InputError(f"{stem}: not a scan; the formats are {' '.join(UPLOAD_SUFFIXES)}")
    # A folder of its own, since a mesh may refer to the files beside it.
    folder = TemporaryDirectory(prefix="cross3dvg-")
    try:
        file = Path(folder.name, stem + suffix)
        with file.open("wb") as stream:
            async for chunk in request.stream():
                stream.write(chunk)
        scan = await run_in_threadpool(library.add_upload, file, folder, up=up, unit=unit)
    except BaseException:
        folder.cleanup()
        raise
    return shapes.Opened(scan=scan, notes=list(library[scan].scene.notes))


@api.delete("/scans/{scan}", status_code=204)
def delete_upload(scan: str, library: Scans) -> None:
    library.remove_upload(scan)


@api.get("/scans/{scan}/objects", response_model=shapes.Objects)
def list_objects(scan: str, library: Scans) -> Response:
    """Answer as `cross3dvg objects --json` does."""
    return JSONResponse({"objects": [found.to_json() for found in library[scan].scene.objects]})


@page.get("/room")
def room(scan: str, library: Scans) -> dict[str, Any]:
    entry = library[scan]
    return {
        "objects": entry.room.objects(),
        "matrix": entry.scene.room.matrix.tolist(),
        "notes": entry.scene.notes,
        "has_photos": entry.room.has_photos,
        "suggestions": entry.suggestions,
        "sources": library.sources(scan),
    }


@page.get("/points")
def points(scan: str, library: Scans) -> Response:
    return library[scan].room.points()


@page.get("/objects/{row}/photos")
def photo_names(scan: str, row: int, library: Scans) -> list[str]:
    return library[scan].room.photo_names(row)


@page.get("/objects/{row}/photos/{rank}")
def photo(scan: str, row: int, rank: int, library: Scans) -> Response:
    return library[scan].room.photo(row, rank)


@page.get("/description")
def description(scan: str, source: str, number: int, library: Scans) -> dict[str, Any]:
    """One of a dataset's descriptions, with its true box and the model's answer. Numbers wrap around."""
    dataset, descriptions = library.descriptions(scan, source)
    if not descriptions:
        raise HTTPException(404, f"{source} has no description of this scan.")
    number %= len(descriptions)
    item = descriptions[number]
    table = dataset.table(item.scan_id)
    rows = [row for row, name in enumerate(table.ids) if plain_id(name) == str(item.object_id)]
    matches = library.ground(scan, item.text, viewpoint=item.viewpoint and Viewpoint(*item.viewpoint))
    shown = {"number": number, "count": len(descriptions), "answer": matches.to_json(), "truth": None, "iou": 0.0}
    if rows:
        truth = table.bounds[rows[0]]
        # A set's scan is only shifted into the room frame, so the box keeps its size.
        center = library[scan].scene.room.to_room(centers(truth))
        shown["truth"] = {"label": table.labels[rows[0]], "center": center.tolist(), "size": sizes(truth).tolist()}
        shown["iou"] = float(iou(enclosing(matches[0].box.corners), truth)) if matches else 0.0
    return shown
