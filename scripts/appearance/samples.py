"""The rooms that the mixing is fitted on, each looked at once and then cached."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from textured_rooms import Furniture, generated_room

from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.geometry.floors import Floors
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.grounding.appearance import AppearanceModel
from cross3dvg.grounding.appearance.looking import Sightings, look_at, with_looks
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import ObjectTable
from cross3dvg.scans.reading import read_scan
from cross3dvg.scans.scan import Scan
from cross3dvg.synthetic.noise import warped
from cross3dvg.synthetic.scanners.fusion import fused, viewpoints

PHOTOGRAPHED = {
    "scene0000_00": ("scans/scene0000_00/scene0000_00_vh_clean_2.ply", "scans/scene0000_00/scene0000_00.txt"),
    "scene0448_01": ("points/scene0448_01.bin", "points/scene0448_01.txt"),
}
HELD_OUT = ("scene0010_00", "scene0009_00", "scene0008_00", "scene0000_00", "scene0004_00", "scene0007_00")
TEXTS = ("scanrefer", "nr3d")
COARSE_CELL = 0.045
REGION_COLUMNS = ("bounds", "scores", "colors")


@dataclass(frozen=True, eq=False)
class Sample:
    group: str
    """"photographs", "coarse", "generated" or "points"."""
    room: str
    by_shape: ObjectTable
    seen: ObjectTable
    """With pictures and colour regions, but not yet named."""
    truth: ObjectTable
    sentences: list[tuple[str, int]]
    """People's, each with its row of the truth."""


def samples(
    model: AppearanceModel, raw: Path, sets: Path, furniture: Path, folder: Path, rooms: int
) -> Iterator[Sample]:
    """The finder runs afresh. Its boxes take the cached pictures of the boxes that they overlap."""
    train, dev = PreparedSet(sets / "scannet-train"), PreparedSet(sets / "scannet-dev")
    library = cache(partial(Furniture, furniture, folder / "furniture"))
    descriptions = cache(lambda prepared: [item for text in TEXTS for item in prepared.descriptions(text)])

    def sample(
        group: str, room: str, load: Callable[[], tuple[Scan, ObjectTable]], prepared: PreparedSet | None
    ) -> Sample:
        path = folder / f"{group}-{room}.npz"
        if not path.is_file():
            _look(model, *load(), group == "points", path)
        scan, truth, sightings, regions = _read(path)
        said = [item for item in descriptions(prepared) if item.scan_id == room] if prepared else []
        sentences = [(item.text, truth.ids.index(item.object_id)) for item in said if item.object_id in truth.ids]
        table = replace(model.base.find(scan), masks=None)
        return Sample(group, room, table, with_looks(table, sightings, regions), truth, sentences)

    for room in PHOTOGRAPHED:
        yield sample("photographs", room, lambda room=room: (photographed(raw, room), train.table(room)), train)
        yield sample("coarse", room, lambda room=room: coarser(photographed(raw, room), train.table(room)), train)
    for seed in range(rooms):
        yield sample("generated", str(seed), lambda seed=seed: coarser(*generated_room(library(), seed)), None)
    for prepared, ids in ((dev, dev.scan_ids("complete")), (train, HELD_OUT)):
        for room in ids:
            yield sample("points", room, partial(_labelled, prepared, room), prepared)


def photographed(raw: Path, room: str) -> Scan:
    points, settings = (raw / "scannet" / name for name in PHOTOGRAPHED[room])
    alignment = dict(line.split(" = ") for line in settings.read_text().splitlines())["axisAlignment"]
    scan = read_scan(points, raw / "scannet/posed_images" / room)
    return scan.in_room_frame(RoomFrame(np.array(alignment.split(), float).reshape(4, 4)))


def coarser(scan: Scan, truth: ObjectTable) -> tuple[Scan, ObjectTable]:
    """As a phone would mesh it. On the scanner that it learnt from, the finder would earn too much trust."""
    rng = np.random.default_rng(0)
    points = scan.points.astype(np.float32)
    points, sources = fused(points, viewpoints(points, 14, rng), COARSE_CELL, 0.9, 0.3)
    return Scan(warped(points, 0.25, 0.009, rng).astype(float), scan.colors[sources], frames=scan.frames), truth


def _labelled(prepared: PreparedSet, room: str) -> tuple[Scan, ObjectTable]:
    return prepared.labelled_scan(room)[0], prepared.table(room)


def _look(model: AppearanceModel, scan: Scan, truth: ObjectTable, renders: bool, path: Path) -> None:
    sightings, regions = look_at(scan, model.base.find(scan), Floors(), model.namer, renders)
    arrays = {"points": scan.points.astype(np.float32), "colors": scan.colors, "seen": sightings.bounds}
    arrays |= {"ids": truth.ids, "labels": truth.labels, "bounds": truth.bounds}
    arrays |= {f"regions' {name}": getattr(regions, name) for name in REGION_COLUMNS}
    for prefix, features in (("seen", sightings.features), ("regions", regions.features)):
        arrays |= {f"{prefix}.{name}": values for name, values in features.items()}
    np.savez(path, **arrays)


def _read(path: Path) -> tuple[Scan, ObjectTable, Sightings, ObjectTable]:
    arrays = dict(np.load(path))

    def features(prefix: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}

    count, labels = len(arrays["ids"]), tuple(map(canonical, arrays["labels"].tolist()))
    truth = ObjectTable(tuple(arrays["ids"].tolist()), labels, arrays["bounds"], np.ones(count), np.zeros((count, 3)))
    columns = [arrays[f"regions' {name}"] for name in REGION_COLUMNS]
    count = len(columns[0])
    regions = ObjectTable(tuple(range(count)), ("object",) * count, *columns, features("regions."))
    scan = Scan(arrays["points"].astype(float), arrays["colors"])
    return scan, truth, Sightings(arrays["seen"], features("seen.")), regions
