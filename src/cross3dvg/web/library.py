"""The scans that the Ask server offers, by name: files, the scans of prepared sets, and uploads."""

import itertools
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fastapi import HTTPException

from cross3dvg.datasets.descriptions import Description
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.errors import InputError
from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.grounding.grounder import Grounder
from cross3dvg.grounding.results import Matches
from cross3dvg.grounding.scene import Scene
from cross3dvg.progress import track
from cross3dvg.synthetic.demo_room import DEMO_SENTENCES, demo_room
from cross3dvg.web.room import Room

DEMO = "demo"
KEPT_SET_SCANS = 8
KEPT_UPLOADS = 8


@dataclass(frozen=True, eq=False)
class Entry:
    scene: Scene
    room: Room
    suggestions: Sequence[str] = ()


class Library:
    def __init__(self, grounder: Grounder) -> None:
        self.grounder = grounder
        self._openers: dict[str, Callable[[], Entry]] = {}
        self._sets: dict[str, tuple[PreparedSet, str]] = {}
        self._uploads: dict[str, TemporaryDirectory[str]] = {}
        # Models make no promise about threads. Two locks, so that a slow scan does not hold up sentences.
        self._indexing, self._grounding = threading.RLock(), threading.Lock()
        self._set_scan = lru_cache(KEPT_SET_SCANS)(self._index_set_scan)
        self._descriptions = cache(_descriptions_by_scan)

    @classmethod
    def of(cls, grounder: Grounder, sources: Sequence[Path], **options: Any) -> "Library":
        """Scans are indexed now, with the `options` of `Grounder.index`, and a set's when first asked for."""
        if options.get("frames") and len(sources) != 1:
            raise InputError("--frames belongs to one scan, so name exactly one")
        library = cls(grounder)
        for source in track(sources, "Opening scans"):
            if (source / "objects").is_dir():
                library._add_set(PreparedSet(source))
            else:
                name = source.resolve().name if source.is_dir() else source.stem
                library.add(name, grounder.index(source, **options))
        if not sources:
            library.add(DEMO, grounder.index(demo_room()), list(DEMO_SENTENCES))
        # The page opens on the first scan, so make it ready now.
        library[library.names()[0]].room.points()
        return library

    def names(self) -> list[str]:
        return list(self._openers)

    def __getitem__(self, name: str) -> Entry:
        opener = self._openers.get(name)
        if opener is None:
            raise HTTPException(404, f"no scan {name[:100]!a}; GET /api/scans lists them")
        return opener()

    def add(self, name: str, scene: Scene, suggestions: Sequence[str] = ()) -> str:
        entry = Entry(scene, Room(scene.scan, scene.table), suggestions)
        return self._register(name, lambda: entry)

    def add_upload(self, file: Path, folder: TemporaryDirectory[str], **options: Any) -> str:
        """The folder is kept while the scan is open, since photographs are read late. It replaces its namesake."""
        with self._indexing:
            try:
                scene = self.grounder.index(file, **options)
            except InputError as error:
                raise InputError(str(error).replace(folder.name + os.sep, "")) from error
            if file.stem in self._uploads:
                self.remove_upload(file.stem)
            if len(self._uploads) == KEPT_UPLOADS:
                self.remove_upload(next(iter(self._uploads)))
            name = self.add(file.stem, scene)
            self._uploads[name] = folder
            return name

    def remove_upload(self, name: str) -> None:
        with self._indexing:
            if name not in self._uploads:
                raise HTTPException(404, f"no uploaded scan {name[:100]!a}")
            del self._openers[name]
            self._uploads.pop(name).cleanup()

    def close(self) -> None:
        for name in list(self._uploads):
            self.remove_upload(name)

    def ground(self, name: str, text: str, top: int = 5, viewpoint: Viewpoint | None = None) -> Matches:
        scene = self[name].scene
        with self._grounding:
            return scene.ground(text, top, viewpoint)

    def sources(self, name: str) -> list[str]:
        """The description files of the scan's set."""
        return self._sets[name][0].text_names() if name in self._sets else []

    def descriptions(self, name: str, source: str) -> tuple[PreparedSet, list[Description]]:
        if source not in self.sources(name):
            raise HTTPException(404, f"no descriptions {source[:100]!a} for this scan")
        dataset, scan_id = self._sets[name]
        return dataset, self._descriptions(dataset, source).get(scan_id, [])

    def _add_set(self, dataset: PreparedSet) -> None:
        scan_ids = dataset.scan_ids() or dataset.table_ids()
        if not scan_ids:
            raise InputError(f"{dataset.folder}: the set holds no scans")
        for scan_id in scan_ids:
            self._sets[self._register(scan_id, partial(self._open_set_scan, dataset, scan_id))] = dataset, scan_id

    def _register(self, name: str, opener: Callable[[], Entry]) -> str:
        candidates = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
        free = next(candidate for candidate in candidates if candidate not in self._openers)
        self._openers[free] = opener
        return free

    def _open_set_scan(self, dataset: PreparedSet, scan_id: str) -> Entry:
        # A page asks for a scan's points and objects at once; the second request waits for the first one's work.
        with self._indexing:
            return self._set_scan(dataset, scan_id)

    def _index_set_scan(self, dataset: PreparedSet, scan_id: str) -> Entry:
        if dataset.scan_path(scan_id).is_file():
            scan = replace(dataset.labelled_scan(scan_id)[0], frames=dataset.frames(scan_id))
            scene = self.grounder.index(scan, align=False)
        else:
            scene = self.grounder.index(dataset.table(scan_id), align=False)
        return Entry(scene, Room(scene.scan, scene.table))


def _descriptions_by_scan(dataset: PreparedSet, source: str) -> dict[str, list[Description]]:
    by_scan = defaultdict(list)
    for description in dataset.descriptions(source):
        by_scan[description.scan_id].append(description)
    return by_scan
