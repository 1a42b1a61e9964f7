"""The scans that the Ask server offers, by name: files, the scans of prepared sets, uploads and live streams."""

import itertools
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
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
from cross3dvg.web.open_scan import OpenScan, Origin

DEMO = "demo"
KEPT_SET_SCANS = 8
KEPT_UPLOADS = 8
MOST_CLOSABLE = 32
"""Corrected uploads and live streams stay until they are closed, so their number has a limit of its own."""


class Library:
    def __init__(self, grounder: Grounder, model_flags: Sequence[str | Path] = ()) -> None:
        """`model_flags` make the command line load the same model."""
        self.grounder, self.model_flags = grounder, model_flags
        self._scans: dict[str, OpenScan] = {}
        self._recent_in_sets: dict[str, OpenScan] = {}
        self._descriptions = cache(_descriptions_by_scan)
        self._listing = threading.RLock()
        # Models make no promise about threads. Two locks, so that a slow scan does not hold up sentences.
        self.indexing, self._grounding = threading.Lock(), threading.Lock()

    @classmethod
    def of(
        cls, grounder: Grounder, sources: Sequence[Path], model_flags: Sequence[str | Path] = (), **options: Any
    ) -> "Library":
        """Scans are indexed now, with the `options` of `Grounder.index`, and a set's when first asked for."""
        if options.get("frames") and len(sources) != 1:
            raise InputError("--frames belongs to one scan, so name exactly one")
        library = cls(grounder, model_flags)
        for source in track(sources, "Opening scans"):
            if (source / "objects").is_dir():
                library._add_set(PreparedSet(source))
            else:
                origin = Origin(source, options)
                library.add_scene(
                    source.resolve().name if source.is_dir() else source.stem, library.index(origin), origin=origin
                )
        if not sources:
            library.add_scene(DEMO, grounder.index(demo_room()), suggestions=list(DEMO_SENTENCES))
        # The page opens on the first scan, so make it ready now.
        library[library.names()[0]].state().room.points()
        return library

    def scans(self) -> dict[str, OpenScan]:
        with self._listing:
            return dict(self._scans)

    def names(self) -> list[str]:
        return list(self.scans())

    def __getitem__(self, name: str) -> OpenScan:
        with self._listing:
            if (scan := self._scans.get(name)) is None:
                raise HTTPException(404, f"no scan {name[:100]!a} is open")
            if scan.in_set:
                self._recent_in_sets[name] = self._recent_in_sets.pop(name, scan)
                if len(self._recent_in_sets) > KEPT_SET_SCANS:
                    self._recent_in_sets.pop(next(iter(self._recent_in_sets))).unload()
            return scan

    def index(self, origin: Origin) -> Scene:
        with self.indexing:
            return self.grounder.index(origin.path, **origin.options).prepare()

    def add_scene(self, name: str, scene: Scene, **facts: Any) -> str:
        scan = OpenScan(lambda: scene, **facts)
        scan.state()
        return self.add(name, scan)

    def add(self, name: str, scan: OpenScan) -> str:
        """Returns the name that it gets, which is numbered if this one is taken."""
        with self._listing:
            if scan.is_closable:
                self._make_room()
            candidates = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
            free = next(candidate for candidate in candidates if candidate not in self._scans)
            self._scans[free] = scan
            return free

    def remove(self, name: str) -> None:
        with self._listing:
            if not self[name].is_closable:
                raise HTTPException(404, f"no uploaded scan {name[:100]!a}")
            folder = self._scans.pop(name).folder
        if folder:
            folder.cleanup()

    def close(self) -> None:
        for name, scan in self.scans().items():
            if scan.is_closable:
                self.remove(name)

    def ground(self, scene: Scene, text: str, top: int = 5, viewpoint: Viewpoint | None = None) -> Matches:
        with self._grounding:
            return scene.ground(text, top, viewpoint)

    def descriptions(self, dataset: PreparedSet, scan_id: str, source: str) -> list[Description]:
        if source not in dataset.text_names():
            raise HTTPException(404, f"no descriptions {source[:100]!a} for this scan")
        return self._descriptions(dataset, source).get(scan_id, [])

    def _make_room(self) -> None:
        spare = [name for name, scan in self._scans.items() if scan.folder and not scan.is_corrected]
        if len(spare) >= KEPT_UPLOADS:
            self.remove(spare[0])
        if sum(scan.is_closable for scan in self._scans.values()) >= MOST_CLOSABLE:
            raise HTTPException(409, f"{MOST_CLOSABLE} uploads and live scans are open: close one first.")

    def _add_set(self, dataset: PreparedSet) -> None:
        scan_ids = dataset.scan_ids() or dataset.table_ids()
        if not scan_ids:
            raise InputError(f"{dataset.folder}: the set holds no scans")
        for scan_id in scan_ids:
            path, frames = dataset.scan_path(scan_id), dataset.frames_path(scan_id)
            options = {"align": False, "frames": frames if frames.is_dir() else None}
            origin = Origin(path, options) if path.is_file() else Origin(dataset.table_path(scan_id), {"align": False})
            self.add(
                scan_id, OpenScan(partial(self._index_set_scan, dataset, scan_id), origin, in_set=(dataset, scan_id))
            )

    def _index_set_scan(self, dataset: PreparedSet, scan_id: str) -> Scene:
        with self.indexing:
            if not dataset.scan_path(scan_id).is_file():
                return self.grounder.index(dataset.table(scan_id), align=False)
            scan = replace(dataset.scan(scan_id), frames=dataset.frames(scan_id))
            return self.grounder.index(scan, align=False)


def _descriptions_by_scan(dataset: PreparedSet, source: str) -> dict[str, list[Description]]:
    by_scan = defaultdict(list)
    for description in dataset.descriptions(source):
        by_scan[description.scan_id].append(description)
    return by_scan
