"""The descriptions that a run learns from, and their order."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from cross3dvg.datasets.descriptions import Description
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.errors import InputError

Chunk = list[Description]
"""Descriptions of one scan that go through the network together."""

log = logging.getLogger(__name__)


class Corpus:
    """The descriptions whose scan has points and whose target has a box, by scan."""

    def __init__(
        self, prepared: PreparedSet, texts: Iterable[str], skip_rooms: Iterable[str] = (), max_scans: int | None = None
    ) -> None:
        self.prepared = prepared
        skipped = set(skip_rooms)
        names = {scan_id: {scan_id, prepared.room(scan_id)} for scan_id in prepared.table_ids()}
        if unknown := skipped.difference(*names.values()):
            raise InputError(f"{prepared.folder}: it has no room or scan {min(unknown)!r} to skip")
        self.table_ids = [scan_id for scan_id in names if not names[scan_id] & skipped]
        written = defaultdict(list)
        for text in texts:
            for description in prepared.descriptions(text):
                written[description.scan_id].append(description)
        scan_ids = sorted(set(prepared.scan_ids()).intersection(self.table_ids, written))[:max_scans]
        self.tables = {scan_id: prepared.table(scan_id) for scan_id in scan_ids}
        self.descriptions = {
            scan_id: boxed
            for scan_id, table in self.tables.items()
            if (boxed := [description for description in written[scan_id] if description.object_id in table.ids])
        }
        if not self.descriptions:
            raise InputError(f"{prepared.folder}: none of the descriptions has both a scan with points and a true box")
        total = sum(map(len, written.values()))
        log.info(
            "%s: using %d of %d descriptions, of %d scans", prepared.name, len(self), total, len(self.descriptions)
        )

    def __len__(self) -> int:
        return sum(map(len, self.descriptions.values()))

    @cached_property
    def vocabulary(self) -> set[str]:
        return {token for scan in self.descriptions.values() for description in scan for token in description.tokens}

    @property
    def fingerprint(self) -> str:
        rows = [(item.scan_id, item.object_id, item.text) for scan in self.descriptions.values() for item in scan]
        return hashlib.sha256(repr(rows).encode()).hexdigest()[:12]

    def chunks(self, size: int, rng: np.random.Generator) -> list[Chunk]:
        """One epoch: every description once, in shuffled chunks of at most `size`."""
        chunks = [
            [descriptions[row] for row in rows]
            for descriptions in self.descriptions.values()
            for rows in np.array_split(rng.permutation(len(descriptions)), -(-len(descriptions) // size))
        ]
        return [chunks[row] for row in rng.permutation(len(chunks))]
