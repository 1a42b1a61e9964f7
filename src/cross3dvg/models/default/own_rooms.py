"""A user's set, split into rooms to learn from and rooms to judge by."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cross3dvg.datasets.descriptions import Description
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.errors import InputError
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import STRUCTURE, ObjectTable
from cross3dvg.synthetic.rooms.labelled import UNLABELLED, Room, load_room

HELD_OUT_SHARE = 0.25
MOST_SCANS, MOST_HELD_OUT_SCANS = 200, 6
"""A few minutes can use no more. The rest of a larger set is passed over, at random."""


@dataclass(frozen=True, eq=False)
class OwnScan:
    room: Room
    table: ObjectTable
    descriptions: Sequence[Description]


class Split(NamedTuple):
    taught: list[OwnScan]
    held_out: list[OwnScan]


def split_set(prepared: PreparedSet, known: Collection[str], rng: np.random.Generator) -> Split:
    """Whole rooms are held out, or whole scans if all show one room. Rooms with labels that are new to the model and
    that no other room has are held out last."""
    names = sorted(set(prepared.scan_ids()) & set(prepared.table_ids()))
    names = sorted(rng.permutation(names)[:MOST_SCANS].tolist())
    said = defaultdict(list)
    for text in prepared.text_names():
        for description in prepared.descriptions(text):
            said[description.scan_id].append(description)
    scans = [OwnScan(load_room(prepared, name), prepared.table(name), said[name]) for name in names]
    scans = [scan for scan in scans if _things(scan)]
    if len(scans) < 2:
        raise InputError(
            f"{prepared.folder}: fine-tuning needs two scans with labelled objects, one to learn from and one to "
            f"judge by; this set has {len(scans)}"
        )
    rooms = defaultdict(list)
    for scan in scans:
        rooms[prepared.room(scan.room.name)].append(scan)
    groups = list(rooms.values()) if len(rooms) > 1 else [[scan] for scan in scans]
    new = [{label for scan in group for label in _things(scan)}.difference(known) for group in groups]
    rooms_with = Counter(label for labels in new for label in labels)
    order = sorted(rng.permutation(len(groups)), key=lambda place: sum(rooms_with[label] == 1 for label in new[place]))
    count = min(max(1, round(HELD_OUT_SHARE * len(groups))), MOST_HELD_OUT_SCANS)
    # One scan of each room first, so that the cap leaves every held-out room in.
    held_out = sorted((pair for place in order[:count] for pair in enumerate(groups[place])), key=lambda pair: pair[0])
    taught = [scan for place in order[count:] for scan in groups[place]]
    return Split(taught, [scan for _, scan in held_out[:MOST_HELD_OUT_SCANS]])


def new_labels(scans: Sequence[OwnScan], known: Collection[str]) -> list[str]:
    return sorted({label for scan in scans for label in _things(scan)}.difference(known))


def _things(scan: OwnScan) -> list[str]:
    labels = (canonical(scan.table.labels[row]) for row in scan.room.parts if row != UNLABELLED)
    return [label for label in labels if label not in STRUCTURE]
