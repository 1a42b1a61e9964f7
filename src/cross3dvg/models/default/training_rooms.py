"""The part of a set that `train default` learns from."""

import zlib
from collections import Counter

from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.errors import InputError
from cross3dvg.models.default.settings import DefaultTraining
from cross3dvg.models.finder.losses import OTHER
from cross3dvg.models.runs import RunRecord
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import STRUCTURE

FOLDS = 4
FEWEST_EXAMPLES = 4


class TrainingRooms:
    """Which scans and tables of a set are used, and the classes that the finder learns from them."""

    def __init__(self, settings: DefaultTraining) -> None:
        self.dataset = dataset = PreparedSet(settings.set)
        used = [name for name in dataset.table_ids() if dataset.room(name) not in settings.leave_out]
        self.tables = {name: dataset.table(name) for name in used}
        self.scans = [name for name in dataset.scan_ids() if name in self.tables]
        rooms = sorted({dataset.room(name) for name in self.scans}, key=lambda room: zlib.crc32(room.encode()))
        if len(rooms) < 2:
            raise InputError(f"{settings.set}: training needs labelled scans of at least two rooms")
        self.unseen_by_fold = {name for name in used if dataset.room(name) in rooms[::FOLDS]}
        counts = Counter(canonical(label) for name in self.scans for label in self.tables[name].labels)
        common = sorted(label for label, count in counts.items() if count >= FEWEST_EXAMPLES)
        self.classes = list(dict.fromkeys([*STRUCTURE, OTHER, *common]))
        if settings.start_folder:
            self.classes = RunRecord.read(settings.start_folder).settings["classes"]

    def checksum(self) -> int:
        """Of which scans, objects and description files there are, wherever the set lies."""
        objects = {name: table.labels for name, table in self.tables.items()}
        return zlib.crc32(repr((self.scans, objects, self.dataset.text_names())).encode())
