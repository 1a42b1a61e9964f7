"""One scan on the Ask server: where it came from, and its state, which is only ever replaced whole."""

import secrets
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import HTTPException

from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.grounding.scene import Scene
from cross3dvg.web.room import ShownRoom

UNDO_STEPS = 100

new_token = partial(secrets.token_hex, 8)


@dataclass(frozen=True)
class Origin:
    """The file or folder that was indexed, and the options of `Grounder.index`."""

    path: Path
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class State:
    """A page compares the tokens with those it holds, and so knows what to fetch again."""

    scene: Scene
    room: ShownRoom
    opening: str
    """Changes when the ids come to mean other objects."""
    drawing: str
    """Changes with what the viewer draws."""
    version: str
    """Changes with anything."""
    earlier: tuple[Scene, ...] = ()
    """For undoing, oldest first."""

    @classmethod
    def of(cls, scene: Scene, token: str) -> "State":
        return cls(scene, ShownRoom(scene.scan, scene.table, scene.room.floors), token, token, token)

    def with_objects_of(self, scene: Scene, earlier: tuple[Scene, ...]) -> "State":
        version = new_token()
        drawing = version if scene.scan is None else self.drawing
        return State(scene, self.room.with_table(scene.table), self.opening, drawing, version, earlier[-UNDO_STEPS:])


@dataclass(eq=False)
class OpenScan:
    index: Callable[[], Scene]
    """Called when the scan is first needed, and again after `unload`."""
    origin: Origin | None = None
    suggestions: Sequence[str] = ()
    in_set: tuple[PreparedSet, str] | None = None
    """The set, and the scan's id there."""
    folder: TemporaryDirectory[str] | None = None
    """An upload's. It is kept while the scan is open, since photographs are read late."""
    _token: str = field(default_factory=new_token)
    _state: State | None = None
    _lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def version(self) -> str:
        """Without indexing the scan."""
        return state.version if (state := self._state) else self._token

    @property
    def is_corrected(self) -> bool:
        return bool((state := self._state) and state.scene.corrections)

    @property
    def is_closable(self) -> bool:
        return self.folder is not None

    def state(self) -> State:
        if state := self._state:
            return state
        with self._lock:
            self._state = self._state or State.of(self.index(), self._token)
            return self._state

    def unload(self) -> None:
        """Free the memory, unless corrections would be lost or the scan is being worked on."""
        if self._lock.acquire(blocking=False):
            if not self.is_corrected:
                self._state = None
            self._lock.release()

    def edit(self, change: Callable[[Scene], Scene], opening: str | None = None) -> State:
        with self._lock:
            state = self._expected(opening)
            self._state = state.with_objects_of(change(state.scene), (*state.earlier, state.scene))
            return self._state

    def undo(self, opening: str | None = None) -> None:
        with self._lock:
            state = self._expected(opening)
            if not state.earlier:
                raise HTTPException(409, "There is nothing to undo.")
            self._state = state.with_objects_of(state.earlier[-1], state.earlier[:-1])

    def reopen(self, index: Callable[[Origin], Scene], opening: str | None, **options: Any) -> None:
        """Read the file again with other options. Corrections carry over."""
        with self._lock:
            before = self._expected(opening).scene
            if self.origin is None or self.in_set:
                raise HTTPException(409, "This scan has no file of its own to read again.")
            origin = replace(self.origin, options={**self.origin.options, **options})
            scene = index(origin)
            self._state = State.of(scene.following(before) if before.corrections else scene, new_token())
            self.origin = origin

    def _expected(self, opening: str | None) -> State:
        state = self.state()
        if opening not in (None, state.opening):
            raise HTTPException(409, "The scan was opened anew meanwhile, so nothing was changed.")
        return state
