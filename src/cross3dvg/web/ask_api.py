"""The public HTTP API. Everything is in each scan's own coordinates and unit."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from cross3dvg.errors import InputError
from cross3dvg.grounding.saved_scenes import SUFFIX
from cross3dvg.grounding.scene import Scene
from cross3dvg.web import api_shapes as shapes
from cross3dvg.web.app import Json
from cross3dvg.web.edits import Edits
from cross3dvg.web.library import Library
from cross3dvg.web.open_scan import OpenScan, Origin
from cross3dvg.web.uploads import UPLOAD_SUFFIXES, hiding, plain_name, receive, without

BYTES = {"type": "string", "format": "binary"}
FILES = {"type": "object", "properties": {"files": {"type": "array", "items": BYTES}}}
UPLOAD_BODY = {"content": {"application/octet-stream": {"schema": BYTES}, "multipart/form-data": {"schema": FILES}}}
REFUSALS: dict[int | str, dict[str, Any]] = {"4XX": {"model": shapes.Refusal, "description": "What was wrong"}}

routes = APIRouter(prefix="/api", responses=REFUSALS)


async def _library(request: Request) -> Library:
    return request.app.state.library


Scans = Annotated[Library, Depends(_library)]
Opening = Annotated[str | None, Query(include_in_schema=False)]


async def _scan(scan: str, library: Scans) -> OpenScan:
    return library[scan]


Named = Annotated[OpenScan, Depends(_scan)]


def row_of(scene: Scene, id: str) -> int:
    try:
        return scene.table.ids.index(scene.object(id).id)
    except InputError as error:
        raise HTTPException(404, f"the scan has no object {id[:100]!a}") from error


@routes.post("/ground", response_model=shapes.Matches)
def ground(question: shapes.Question, library: Scans) -> Response:
    """Answer as `cross3dvg ground --json` does."""
    if question.scan is None and len(library.names()) > 1:
        raise InputError('"scan" must name one of the open scans; GET /api/scans lists them')
    scene = library[library.names()[0] if question.scan is None else question.scan].state().scene
    return Json(library.ground(scene, question.text, question.top, question.speaker()).to_json(question.details))


@routes.get("/scans")
def list_scans(request: Request, library: Scans) -> shapes.Catalogue:
    limit = request.app.state.upload_limit
    return shapes.Catalogue(scans=library.names(), upload_suffixes=list(UPLOAD_SUFFIXES), upload_limit=limit)


@routes.post("/scans", status_code=201, response_model=shapes.Opened, openapi_extra={"requestBody": UPLOAD_BODY})
async def upload_scan(
    request: Request,
    library: Scans,
    name: Annotated[str, Query(max_length=255, description="Such as room.ply. Its suffix tells the format.")],
    up: Annotated[str | None, Query(description="The axis that points up, if it is known.")] = None,
    unit: Annotated[str | None, Query(description="The unit of the coordinates, if it is known.")] = None,
    previous: Annotated[
        str | None, Query(description="An open scan of the same room, in the same coordinates.")
    ] = None,
) -> Response:
    """Open the file in the request's body. To send several, use a form, and name the file or folder to open.

    With `previous`, ids and corrections carry over. The scan is kept until it is closed, or newer uploads push it out.
    """
    earlier = None if previous is None else library[previous]
    # A folder of its own, since a mesh may refer to the files beside it.
    folder = TemporaryDirectory(prefix="cross3dvg-")

    def open_scan(origin: Origin) -> Response:
        scene = library.index(origin)
        scene = scene.following(earlier.state().scene) if earlier else scene
        stem = plain_name(origin.path.name if origin.path.is_dir() else origin.path.stem)
        notes = [without(folder, note) for note in scene.notes]
        opened = {"scan": library.add_scene(stem, scene, origin=origin, folder=folder), "notes": notes}
        return Json(opened | ({"changes": scene.changes.to_json()} if earlier and scene.changes else {}), 201)

    try:
        with hiding(folder):
            path = await receive(request, name, Path(folder.name))
            return await run_in_threadpool(open_scan, Origin(path, {"up": up, "unit": unit}))
    except BaseException:
        folder.cleanup()
        raise


@routes.delete("/scans/{scan}", status_code=204)
def close_scan(scan: str, library: Scans) -> None:
    """Close an upload and delete its files, or end a live scan."""
    library.remove(scan)


@routes.put("/scans/{scan}/reading", status_code=204)
def read_again(scan: Named, reading: shapes.Reading, library: Scans, opening: Opening = None) -> None:
    """Index the scan's file again with this up axis and unit."""
    with hiding(scan.folder):
        scan.reopen(library.index, opening, **reading.model_dump())


@routes.get("/scans/{scan}/objects", response_model=shapes.Objects)
def list_objects(scan: Named, details: bool = False) -> Response:
    """Answer as `cross3dvg objects --json` does."""
    return Json(scan.state().scene.to_json(details))


@routes.get("/scans/{scan}/objects/{id:path}/points", response_model=shapes.ObjectPoints)
def object_points(scan: Named, id: str) -> Response:
    row_of(scene := scan.state().scene, id)
    found = scene.object(id)
    arrays = {"points": found.points, "indices": found.indices}
    return Json({name: None if values is None else values.tolist() for name, values in arrays.items()})


@routes.get("/scans/{scan}/objects/{id:path}/file", response_class=FileResponse)
def download_object(scan: Named, id: str, format: Literal["glb", "ply"] = "glb") -> Response:
    """The object alone, as a mesh or a cloud."""
    row_of(scene := scan.state().scene, id)
    return _download(f"object.{format}", lambda path: scene.export(path, id))


@routes.get("/scans/{scan}/objects/{id:path}", response_model=shapes.Approachable)
def describe_object(scan: Named, id: str) -> Response:
    """One object with its details, and where to stand to reach it."""
    row_of(scene := scan.state().scene, id)
    place = scene.approach(id)
    return Json(scene.object(id).to_json(details=True) | {"approach": place and asdict(place)})


@routes.post("/scans/{scan}/edits", response_model=shapes.Edited)
def correct(scan: Named, edits: Edits, opening: Opening = None) -> Response:
    """Rename, remove, merge, add or reshape objects. No file changes: download the scene to keep the result."""
    return Json({"id": scan.edit(edits.applied_to, opening).scene.edited_id})


@routes.delete("/scans/{scan}/edits/last", status_code=204)
def undo(scan: Named, opening: Opening = None) -> None:
    scan.undo(opening)


@routes.get("/scans/{scan}/scene", response_class=FileResponse)
def download_scene(scan: Named) -> Response:
    """The scene with its corrections, as `cross3dvg objects --save` writes it."""
    return _download(f"room{SUFFIX}", scan.state().scene.save)


def _download(name: str, write: Callable[[Path], None]) -> Response:
    folder = TemporaryDirectory(prefix="cross3dvg-")
    with hiding(folder):
        write(path := Path(folder.name, name))
    return FileResponse(path, filename=name, background=BackgroundTask(folder.cleanup))
