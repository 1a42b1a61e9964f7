"""The rooms of a set that is being annotated, read when first needed and again when their objects change."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, lru_cache, partial

import numpy as np

from cross3dvg.annotation import decisions
from cross3dvg.annotation.project import Project
from cross3dvg.errors import InputError
from cross3dvg.geometry.floors import Floors
from cross3dvg.grounding.grounder import Grounder
from cross3dvg.grounding.results import Matches
from cross3dvg.grounding.scene import Scene
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.scan import Scan
from cross3dvg.web.edits import Add, Edits
from cross3dvg.web.room import ShownRoom

KEPT_ROOMS = 16
UNDO_STEPS = 50
MODEL_WAIT_SECONDS = 3


class SetRooms:
    def __init__(self, project: Project, load_grounder: Callable[[], Grounder] = Grounder.load) -> None:
        self.project = project
        self.grounder = cache(load_grounder)
        self._table = lru_cache(KEPT_ROOMS)(self._read_table)
        self._room = lru_cache(KEPT_ROOMS)(self._read_room)
        self._scene = lru_cache(KEPT_ROOMS)(self._index)
        self._earlier: dict[str, deque[ObjectTable]] = defaultdict(partial(deque, maxlen=UNDO_STEPS))
        self._reading, self._editing, self._model_in_use = threading.Lock(), threading.Lock(), threading.Lock()

    def table(self, scan_id: str) -> ObjectTable:
        return self._table(scan_id, self.project.version(scan_id))

    def room(self, scan_id: str) -> ShownRoom:
        # Workers often arrive in a room together; it is read once.
        with self._reading:
            return self._room(scan_id).with_table(self.table(scan_id))

    def ground(self, scan_id: str, text: str) -> Matches:
        """Every one of the set's own objects, which are the ones that a verifier chooses from."""
        # Requests that queued here without a limit would soon hold all of the server's threads.
        if not self._model_in_use.acquire(timeout=MODEL_WAIT_SECONDS):
            raise InputError("the model is still busy with an earlier draft")
        try:
            scene = self._scene(scan_id, self.project.version(scan_id))
            return scene.ground(text, top=len(scene.table))
        finally:
            self._model_in_use.release()

    def edit(self, scan_id: str, edits: Edits, confirmed: bool) -> None:
        def corrected(table: ObjectTable, new_ids: Iterator[int]) -> ObjectTable:
            numbered = [
                edit.model_copy(update={"id": next(new_ids)}) if isinstance(edit, Add) else edit for edit in edits.edits
            ]
            edited = Edits(edits=numbered).applied_to(self.grounder().index(table, align=False)).table
            # A set's objects are true ones, however sure a scene is of them.
            return replace(edited, scores=np.ones(len(edited)), features={})

        with self._editing:
            self._earlier[scan_id].append(decisions.correct(self.project, scan_id, corrected, confirmed))

    def can_undo(self, scan_id: str) -> bool:
        return bool(self._earlier.get(scan_id))

    def undo(self, scan_id: str, confirmed: bool) -> None:
        with self._editing:
            if not self.can_undo(scan_id):
                raise InputError("There is nothing to undo.")
            decisions.correct(self.project, scan_id, lambda *_: self._earlier[scan_id][-1], confirmed)
            self._earlier[scan_id].pop()

    def _read_table(self, scan_id: str, _version: str) -> ObjectTable:
        table = self.project.table(scan_id)
        return table.take(np.argsort(table.ids))

    def _read_room(self, scan_id: str) -> ShownRoom:
        dataset = self.project.set
        scan = replace(dataset.scan(scan_id), frames=dataset.frames(scan_id))
        return ShownRoom(scan, self.table(scan_id), _floors_of(scan))

    def _index(self, scan_id: str, version: str) -> Scene:
        return self.grounder().index(self._table(scan_id, version), align=False)


def _floors_of(scan: Scan) -> Floors:
    """A set records none, and without them the viewer would show the lowest storey alone."""
    from cross3dvg.geometry.levelling.placing import FINE_SPACING, ONE_STOREY
    from cross3dvg.geometry.levelling.storeys import find_floors
    from cross3dvg.geometry.levelling.surface import robust_bounds, sample_evenly

    is_tall = robust_bounds(scan.points)[5] > ONE_STOREY[1]
    return find_floors(sample_evenly(scan.points, FINE_SPACING)) if is_tall else Floors()
