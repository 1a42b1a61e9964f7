"""The rooms of a set that is being annotated, read when first needed."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from cross3dvg.datasets.descriptions import plain_id
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.grounding.grounder import Grounder
from cross3dvg.grounding.results import Matches
from cross3dvg.grounding.scene import Scene
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.web.room import Room

KEPT_ROOMS = 16


class SetRooms:
    def __init__(self, dataset: PreparedSet, load_grounder: Callable[[], Grounder] = Grounder.load) -> None:
        self.dataset = dataset
        self.grounder = cache(load_grounder)
        self.table = lru_cache(KEPT_ROOMS)(self._read_table)
        self._room = lru_cache(KEPT_ROOMS)(self._read_room)
        self._scene = lru_cache(KEPT_ROOMS)(self._index)
        self._reading, self._model_in_use = threading.Lock(), threading.Lock()

    def room(self, scan_id: str) -> Room:
        # Workers often arrive in a room together; it is read once.
        with self._reading:
            return self._room(scan_id)

    def ground(self, scan_id: str, text: str) -> Matches:
        """Among the set's own objects, which are the ones that a verifier chooses from."""
        with self._model_in_use:
            return self._scene(scan_id).ground(text, top=10)

    def _read_table(self, scan_id: str) -> ObjectTable:
        table = self.dataset.table(scan_id)
        ids = [int(plain_id(name)) for name in table.ids]
        return replace(table, ids=tuple(ids)).take(np.argsort(ids))

    def _read_room(self, scan_id: str) -> Room:
        scan = replace(self.dataset.labelled_scan(scan_id)[0], frames=self.dataset.frames(scan_id))
        return Room(scan, self.table(scan_id))

    def _index(self, scan_id: str) -> Scene:
        return self.grounder().index(self.table(scan_id), align=False)
