"""Live scans over HTTP: depth frames and sweeps go in, and every other route answers from what has been seen so far."""

import io
import json
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, File, Form, HTTPException, Query, Request

from cross3dvg.grounding.live.stream import Stream
from cross3dvg.scans.images import open_image, rgb_pixels
from cross3dvg.scans.storage import blaming
from cross3dvg.web import api_shapes as shapes
from cross3dvg.web.ask_api import REFUSALS, Named, Scans
from cross3dvg.web.open_scan import OpenScan, State, new_token
from cross3dvg.web.uploads import plain_name

routes = APIRouter(prefix="/api/live", responses=REFUSALS)


class LiveScan(OpenScan):
    def __init__(self, stream: Stream) -> None:
        super().__init__(stream.scene)
        self.stream = stream
        self._shown = stream.added

    @property
    def version(self) -> str:
        return super().version if self._shown == self.stream.added else f"after {self.stream.added}"

    @property
    def is_closable(self) -> bool:
        return True

    def state(self) -> State:
        """Corrections carry over to a refreshed scene, but can no longer be undone."""
        with self._lock:
            state, added = super().state(), self.stream.added
            if added != self._shown:
                scene = self.stream.scene(previous=state.scene)
                self._state, self._shown = replace(State.of(scene, new_token()), opening=state.opening), added
            return super().state()


@routes.post("", status_code=201)
def start_live_scan(
    request: Request,
    library: Scans,
    name: Annotated[str, Query(max_length=255)],
    up: Annotated[str, Query(description="The axis that points up, or a vector such as 0,0.2,9.8.")] = "z",
) -> shapes.Started:
    """Open an empty scan, in metres, for frames or sweeps to fill."""
    if not request.app.state.upload_limit:
        raise HTTPException(403, "This server takes no uploads.")
    return shapes.Started(scan=library.add(plain_name(name), LiveScan(library.grounder.live(up=up))))


@routes.post("/{scan}/frames")
def add_frame(
    scan: Named,
    depth: Annotated[bytes, File(description="A 16-bit PNG in millimetres, or an NPY array in metres.")],
    intrinsics: Annotated[str, Form(description="The depth image's 3×3 matrix, as JSON.")],
    pose: Annotated[str, Form(description="From an OpenCV camera to the world: a 4×4 matrix, as JSON.")],
    color: Annotated[bytes | None, File(description="An image of any size with the same view.")] = None,
) -> shapes.Counted:
    """A frame with a bad pose or no reading is dropped, and counted."""
    stream = _stream_of(scan)
    stream.add_frame(
        _decoded("depth", _depth, depth),
        _decoded("intrinsics", json.loads, intrinsics),
        _decoded("pose", json.loads, pose),
        _decoded("color", lambda data: rgb_pixels(open_image(data)), color),
    )
    return shapes.Counted(added=stream.added, dropped=stream.dropped)


@routes.post("/{scan}/points")
def add_points(
    scan: Named,
    points: Annotated[bytes, File(description="An NPY array in the world: (N, 3), or (N, 6) with colours.")],
    origin: Annotated[str | None, Form(description="The sensor's position, as JSON.")] = None,
) -> shapes.Counted:
    stream = _stream_of(scan)
    stream.add_points(_decoded("points", _array, points), _decoded("origin", json.loads, origin))
    return shapes.Counted(added=stream.added, dropped=stream.dropped)


def _stream_of(scan: OpenScan) -> Stream:
    if not isinstance(scan, LiveScan):
        raise HTTPException(409, "That scan is not live. POST /api/live starts one.")
    return scan.stream


def _decoded(name: str, decode: Callable[[Any], Any], data: bytes | str | None) -> Any:
    with blaming(name):
        return None if data is None else decode(data)


def _array(data: bytes) -> np.ndarray:
    return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)


def _depth(data: bytes) -> np.ndarray:
    return _array(data) if data.startswith(np.lib.format.MAGIC_PREFIX) else np.asarray(open_image(data))
