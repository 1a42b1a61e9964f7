"""What is asked: which descriptions of which scans, with what input, and the subsets that each belongs to."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from cross3dvg.datasets.classes import ClassSetName
from cross3dvg.datasets.descriptions import Description, key_name, read_descriptions
from cross3dvg.datasets.point_labels import rows_by_id
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.datasets.skipping import Skipped
from cross3dvg.errors import InputError
from cross3dvg.objects.labels import plain
from cross3dvg.objects.tables import STRUCTURE, ObjectTable

WITH_POINTS = "points"
"""The kind of scan that every set knows: any that has points."""
SUBSETS = ("overall", "unique", "multiple", "easy", "hard", "view-dependent", "view-independent")
VIEW_WORDS = frozenset(
    ["front", "behind", "back", "right", "left", "facing", "leftmost", "rightmost", "looking", "across"]
)
MOST_NAMESAKES_IF_EASY = 2


@dataclass(frozen=True)
class Rules:
    """The choices that change a figure. Every result records them."""

    classes: ClassSetName = "18"
    """The classes that decide unique and multiple: ScanRefer's 18, or ScanNet200's as in the Cross3DVG paper."""
    among: Literal["described", "all"] = "described"
    """The objects among which a target must be alone in its class to be unique."""
    seeds: tuple[int, ...] = (0,)
    """Each seed shuffles what the model gets, and draws its sample of points; figures are means over the seeds."""
    viewpoints: bool = False
    """Tell the model each writer's viewpoint, where the descriptions record one."""
    no_frames: bool = False
    """Keep the set's photographs from the model, which then goes by the points alone."""

    def __post_init__(self) -> None:
        if not self.seeds or min(self.seeds) < 0 or len(set(self.seeds)) < len(self.seeds):
            raise InputError(f"seeds must be one or more different numbers from 0, not {list(self.seeds)}")


class ScoringTask:
    """A set's descriptions `text`. A model gets each scan's points, or its `table` ("objects" or "detected")."""

    def __init__(
        self,
        prepared: PreparedSet,
        text: str,
        table: str | None = None,
        kind: str | None = None,
        rules: Rules | None = None,
        max_scans: int | None = None,
        name: str | None = None,
    ) -> None:
        self.prepared, self.table, self.kind, self.rules = prepared, table, kind, rules or Rules()
        self.text_path = prepared.text_path(text)
        prepared.note_as_input()
        self.name = name or task_name(prepared.name, self.text_path.stem, table, kind)
        self.classes = prepared.classes(self.rules.classes)
        self.skipped = Skipped()
        self.truths: dict[str, ObjectTable] = {}
        """Empty for a test split, whose answers can be written but not scored."""
        self.questions: dict[str, list[Description]] = {}
        """By scan, in an order that does not depend on the file's."""
        self._select(read_descriptions(self.text_path), max_scans)

    @property
    def descriptions(self) -> list[Description]:
        return [description for asked in self.questions.values() for description in asked]

    @property
    def rule(self) -> str:
        among = "described object" if self.rules.among == "described" else "object"
        return f"unique: no other {among} of the scan shares the target's class among {self.classes.subset_rule}"

    @property
    def model_labelled(self) -> int:
        """The scans whose true boxes a model found, and no person drew."""
        return sum(map(self.prepared.is_model_labelled, self.truths))

    def subsets(self, scan_id: str) -> list[tuple[str, ...]]:
        """For each of the scan's descriptions, the names of its subsets."""
        truth, asked = self.truths.get(scan_id), self.questions[scan_id]
        described = {item.object_id: item.object_name for item in asked}
        labels = _labels_by_id(truth) if truth else described
        class_of = {object_id: self.classes.subset_class(label) for object_id, label in labels.items()}
        counted = set(described)
        if self.rules.among == "all":
            counted |= {object_id for object_id, label in labels.items() if label not in STRUCTURE}
        rivals = Counter(class_of[object_id] for object_id in counted)
        namesakes = Counter(map(plain, labels.values()))
        subsets: list[tuple[str, ...]] = []
        for item in asked:
            easy = (item.namesakes or namesakes[plain(labels[item.object_id])]) <= MOST_NAMESAKES_IF_EASY
            subsets.append(
                (
                    "unique" if rivals[class_of[item.object_id]] == 1 else "multiple",
                    "easy" if easy else "hard",
                    "view-independent" if VIEW_WORDS.isdisjoint(item.tokens) else "view-dependent",
                )
            )
        return subsets

    def require_distinct_keys(self) -> None:
        """Predictions are matched to descriptions by their three ids."""
        (key, count), *_ = Counter(item.key for item in self.descriptions).most_common(1)
        if count > 1:
            raise InputError(f"{self.text_path}: {count} records are {key_name(key)}: give each its own ann_id")

    def _select(self, descriptions: Iterable[Description], max_scans: int | None) -> None:
        by_scan = defaultdict(list)
        for item in sorted(descriptions, key=lambda item: (item.key, item.text)):
            by_scan[item.scan_id].append(item)
        self.questions = dict(by_scan)
        if self.kind is not None:
            chosen = self.prepared.scan_ids(None if self.kind == WITH_POINTS else self.kind)
            lacking = "without points" if self.kind == WITH_POINTS else f"that are not {self.kind}"
            self._keep(chosen, f"descriptions of scans {lacking}")
        if self.table is not None:
            self._keep(self.prepared.table_ids(self.table), f"descriptions of scans without a table in {self.table}/")
        if labelled := self.prepared.table_ids():
            self._keep(labelled, "descriptions of scans without true objects")
        if max_scans is not None:
            if max_scans < 1:
                raise InputError(f"the most scans to score must be at least 1, not {max_scans}")
            self._keep(list(self.questions)[:max_scans], f"descriptions past the first {max_scans} scans")
        if labelled:
            self._read_truths()

    def _read_truths(self) -> None:
        reason = "descriptions of objects that the scan's table lacks"
        for scan_id, asked in self.questions.items():
            self.truths[scan_id] = self.prepared.table(scan_id)
            known = _labels_by_id(self.truths[scan_id])
            self.questions[scan_id] = [item for item in asked if item.object_id in known]
            for item in asked:
                if item.object_id not in known:
                    self.skipped.add(reason, key_name(item.key))
        self._keep([scan_id for scan_id, asked in self.questions.items() if asked], reason)

    def _keep(self, scan_ids: Sequence[str], reason: str) -> None:
        for scan_id in sorted(self.questions.keys() - set(scan_ids)):
            self.truths.pop(scan_id, None)
            if dropped := self.questions.pop(scan_id):
                self.skipped.add(reason, scan_id, len(dropped))
        if not self.questions:
            raise InputError(f"{self.text_path}: nothing is left to score in {self.prepared.folder}: {self.skipped}")


def task_name(set_name: str, text: str, table: str | None, kind: str | None) -> str:
    given = {None: None, "objects": "true tables"}.get(table, f"{table} tables")
    return ", ".join(part for part in (set_name, text, None if kind == WITH_POINTS else kind, given) if part)


def _labels_by_id(table: ObjectTable) -> dict[int, str]:
    return {object_id: table.labels[row] for object_id, row in rows_by_id(table).items()}
