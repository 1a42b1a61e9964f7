"""The routes that only the Ask page uses. What they give for the viewer is in the room frame."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field

from cross3dvg.datasets.descriptions import Description, plain_id
from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import centers, enclosing, iou, sizes
from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.grounding.saved_scenes import SUFFIX
from cross3dvg.grounding.scene import Scene
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.folders import AMBIGUOUS_SUFFIXES
from cross3dvg.web.api_shapes import Question
from cross3dvg.web.app import Json
from cross3dvg.web.ask_api import Named, Scans, row_of
from cross3dvg.web.display import encode_members
from cross3dvg.web.edits import Id
from cross3dvg.web.library import Library
from cross3dvg.web.open_scan import OpenScan, Origin, State
from cross3dvg.web.uploads import UPLOAD_SUFFIXES, without

routes = APIRouter(prefix="/api", include_in_schema=False)


class PageQuestion(Question):
    version: str


class Lit(BaseModel):
    ids: list[Id] = Field(max_length=1000)


@routes.get("/menu")
def menu(request: Request, library: Scans) -> Response:
    scans = [
        {"name": name, "version": scan.version, "closable": scan.is_closable} for name, scan in library.scans().items()
    ]
    limit = request.app.state.upload_limit
    rules = {"limit": limit, "suffixes": UPLOAD_SUFFIXES, "ambiguous_suffixes": AMBIGUOUS_SUFFIXES}
    return Json({"scans": scans, "uploads": rules})


@routes.get("/scans/{scan}/room")
def room(scan: Named) -> Response:
    return Json(_layout(scan, scan.state()))


@routes.get("/scans/{scan}/points")
def points(scan: Named) -> Response:
    return scan.state().room.points()


@routes.post("/scans/{scan}/answer")
def answer(request: Request, scan: str, question: PageQuestion, library: Scans) -> Response:
    """With the objects that it speaks of, if the page holds others."""
    opened = library[scan]
    state = opened.state()
    matches = library.ground(state.scene, question.text, question.top, question.speaker())
    origin = None if state.scene.corrections else opened.origin
    with_folders = request.app.state.is_private and not opened.folder
    command = _command(origin or Origin(Path(scan + SUFFIX)), question, with_folders)
    command += [_shown(flag, request.app.state.is_private) for flag in library.model_flags]
    reply = {"answer": matches.to_json(), "is_set": matches.is_set, "command": shlex.join(command)}
    return Json(reply if question.version == state.version else reply | {"layout": _layout(opened, state)})


@routes.post("/scans/{scan}/members")
def members(scan: Named, lit: Lit) -> Response:
    """The points of those objects that are still there."""
    scene, known = (state := scan.state()).scene, set(state.scene.table.ids)
    rows = [rows for id in lit.ids if id in known and (rows := scene.rows_of(id)) is not None and len(rows)]
    if scene.scan is None or not rows:
        return Response(status_code=204)
    return Response(encode_members(scene.scan.points[np.concatenate(rows)]), media_type="application/octet-stream")


@routes.get("/scans/{scan}/objects/{id:path}/photos")
def photo_names(scan: Named, id: str) -> Response:
    state = scan.state()
    return Json(state.room.photo_names(row_of(state.scene, id)))


@routes.get("/scans/{scan}/objects/{id:path}/photos/{rank:int}")
def photo(scan: Named, id: str, rank: int) -> Response:
    state = scan.state()
    return state.room.photo(row_of(state.scene, id), rank)


@routes.get("/scans/{scan}/descriptions")
def descriptions(scan: Named, source: str, library: Scans) -> Response:
    """All that one of a set's files says of the scan, each with its true box and how well the model's overlaps that."""
    if scan.in_set is None:
        raise HTTPException(404, "this scan belongs to no set")
    dataset, scan_id = scan.in_set
    described, scene, truths = (
        library.descriptions(dataset, scan_id, source),
        scan.state().scene,
        dataset.table(scan_id),
    )
    return Json([_judged(description, truths, scene, library) for description in described])


def _layout(scan: OpenScan, state: State) -> dict[str, Any]:
    scene = state.scene
    return {
        "opening": state.opening,
        "drawing": state.drawing,
        "version": state.version,
        "objects": [record | {"corrected": record["id"] in scene.corrections} for record in state.room.objects()],
        "matrix": scene.room.matrix.tolist(),
        "notes": [without(scan.folder, note) for note in scene.notes],
        "has_points": scene.scan is not None,
        "has_photos": state.room.has_photos,
        "is_corrected": bool(scene.corrections),
        "can_undo": bool(state.earlier),
        "can_reopen": bool(scan.origin and not scan.in_set and scan.origin.path.suffix.lower() != SUFFIX),
        "suggestions": scan.suggestions,
        "sources": scan.in_set[0].text_names() if scan.in_set else [],
    }


def _command(origin: Origin, question: Question, with_folders: bool) -> list[str]:
    """Nothing in it may pass for an option: a sentence means the same without a leading dash."""
    path = _shown(origin.path, with_folders)
    words = ["cross3dvg", "ground", "./" * path.startswith("-") + path, question.text.lstrip("-")]
    words += ["--json", "--top", str(question.top), *["--no-align"] * (origin.options.get("align") is False)]
    for name in ("up", "unit", "frames"):
        if value := origin.options.get(name):
            words.append(f"--{name}={_shown(value, with_folders)}")
    if speaker := question.viewpoint:
        for flag, vector in (("--position", speaker.position), ("--facing", speaker.direction)):
            words += [flag, *(np.format_float_positional(value, trim="-") for value in vector)] if vector else []
    return words


def _shown(word: str | Path, with_folders: bool) -> str:
    """Other machines are not told where the server keeps its files."""
    if not isinstance(word, Path):
        return str(word)
    return str(word.absolute()) if with_folders else word.absolute().name


def _judged(description: Description, truths: ObjectTable, scene: Scene, library: Library) -> dict[str, Any]:
    viewpoint = description.viewpoint and Viewpoint(*description.viewpoint)
    shown = {"text": description.text, "viewpoint": viewpoint and asdict(viewpoint), "truth": None, "iou": 0.0}
    rows = [row for row, name in enumerate(truths.ids) if plain_id(name) == str(description.object_id)]
    if not rows:
        return shown
    truth = truths.bounds[rows[0]]
    # A set's scan is only shifted into the room frame, so the box keeps its size.
    center = scene.room.to_room(centers(truth)[None])[0]
    shown["truth"] = {"label": truths.labels[rows[0]], "center": center.tolist(), "size": sizes(truth).tolist()}
    try:
        matches = library.ground(scene, description.text, 1, viewpoint)
    except InputError:  # The page says why when it comes to this one.
        return shown
    return shown | {"iou": float(iou(enclosing(matches[0].box.corners), truth)) if matches else 0.0}
