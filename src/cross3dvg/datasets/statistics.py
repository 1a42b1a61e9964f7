"""Counts that describe a dataset: its descriptions and their words, and its objects by class."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cross3dvg.datasets.descriptions import Description, read_descriptions
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.errors import InputError
from cross3dvg.objects.labels import plain
from cross3dvg.progress import track

COMMONEST = 100


@dataclass
class TextCounts:
    """Of one kind of description. Tokens are the file's own, or else ScanRefer's kind; punctuation counts."""

    words: Counter[str] = field(default_factory=Counter)
    lengths: Counter[int] = field(default_factory=Counter)
    names: dict[tuple[str, int], str] = field(default_factory=dict)
    """Each described object's name, by scan and id."""

    def add(self, descriptions: Sequence[Description]) -> None:
        for item in descriptions:
            tokens = item.tokens
            self.words.update(map(str.lower, tokens))
            self.lengths[len(tokens)] += 1
            self.names[item.scan_id, item.object_id] = plain(item.object_name)

    def to_json(self) -> dict[str, Any]:
        descriptions, scans = self.lengths.total(), len({scan_id for scan_id, _ in self.names})
        return {
            "descriptions": descriptions,
            "scans": scans,
            "described_objects": len(self.names),
            "described_classes": len(set(self.names.values()) - {""}),
            "descriptions_a_scan": descriptions / scans,
            "descriptions_an_object": descriptions / len(self.names),
            "vocabulary": len(self.words),
            "mean_length": self.words.total() / descriptions,
            "lengths": dict(sorted(self.lengths.items())),
            "commonest_words": dict(self.words.most_common(COMMONEST)),
        }


@dataclass
class ObjectCounts:
    """Of all true objects, described or not. A class is a label in lower case."""

    rooms: set[str] = field(default_factory=set)
    scans: int = 0
    scans_with_points: int = 0
    instances: Counter[str] = field(default_factory=Counter)
    points: Counter[str] = field(default_factory=Counter)

    def add(self, prepared: PreparedSet) -> None:
        prepared.note_as_input()
        with_points = set(prepared.scan_ids())
        for scan_id in track(prepared.table_ids(), f"Counting {prepared.name}"):
            table = prepared.table(scan_id)
            labels = [plain(label) for label in table.labels]
            self.scans += 1
            self.rooms.add(prepared.room(scan_id))
            self.instances.update(labels)
            if scan_id in with_points:
                self.scans_with_points += 1
                object_ids, sizes = np.unique(prepared.labelled_scan(scan_id)[1], return_counts=True)
                size_of = dict(zip(map(str, object_ids), sizes.tolist(), strict=True))
                for object_id, label in zip(table.ids, labels, strict=True):
                    self.points[label] += size_of.get(str(object_id), 0)

    def to_json(self) -> dict[str, Any]:
        return {
            "scans": self.scans,
            "rooms": len(self.rooms),
            "scans_with_points": self.scans_with_points,
            "objects": self.instances.total(),
            "objects_a_scan": self.instances.total() / max(self.scans, 1),
            "classes": len(self.instances),
            "instances": dict(self.instances.most_common()),
            "points": dict(self.points.most_common()),
        }


@dataclass
class Statistics:
    texts: dict[str, TextCounts] = field(default_factory=lambda: defaultdict(TextCounts))
    sets: dict[str, ObjectCounts] = field(default_factory=lambda: defaultdict(ObjectCounts))

    def to_json(self) -> dict[str, Any]:
        return {
            "descriptions": {name: counts.to_json() for name, counts in self.texts.items()},
            "sets": {name: counts.to_json() for name, counts in self.sets.items()},
        }


def count(sources: Sequence[Path], texts: Sequence[str] = (), by_dataset: bool = False) -> Statistics:
    """Count sets or bare description files. `texts` picks among a set's files; `by_dataset` adds splits together."""
    sources = list({source.resolve(): source for source in sources}.values())
    if not sources:
        raise InputError("name at least one set or description file")
    sets = {source: PreparedSet(source) for source in sources if not source.is_file()}
    wanted = {Path(text).stem.lower() for text in texts}
    held = {name.lower() for prepared in sets.values() for name in prepared.text_names()}
    if unknown := sorted(wanted - held):
        raise InputError(f"no set has descriptions {unknown[0]!r}; they have {', '.join(sorted(held)) or 'none'}")
    statistics, names = Statistics(), Counter(source.resolve().name for source in sources)
    for source in sources:
        name = source.resolve().name if names[source.resolve().name] == 1 else str(source)
        if source not in sets:
            statistics.texts[name].add(read_descriptions(source))
            continue
        prepared = sets[source]
        name = prepared.dataset if by_dataset else name
        statistics.sets[name].add(prepared)
        for text in prepared.text_names():
            if not wanted or text.lower() in wanted:
                statistics.texts[f"{name}, {text}"].add(prepared.descriptions(text))
    return statistics
