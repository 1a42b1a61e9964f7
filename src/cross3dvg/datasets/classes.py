"""The closed class sets of the literature, and the class of a free-text label in each.

With ScanNet's label table, a label takes the class that the table gives it. Without the table, a rule stands in:

- 18 classes: the label's last noun, made singular, is a class or a kind of one ("kitchen cabinets", "armchair").
- ScanNet200: the label, made singular and without "stack of", is a class's name or a known other name for it.

Everything else, with wall, floor and ceiling, is "others", the last class of every set.
"""

import csv
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args

from cross3dvg.errors import InputError
from cross3dvg.objects.labels import plain

ClassSetName = Literal["18", "H", "H+C", "H+C+T"]
OTHERS = "others"
LABEL_TABLE_FILE = "scannetv2-labels.combined.tsv"


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


NYU40_CLASSES = {
    3: "cabinet", 4: "bed", 5: "chair", 6: "sofa", 7: "table", 8: "door", 9: "window", 10: "bookshelf", 11: "picture",
    12: "counter", 14: "desk", 16: "curtain", 24: "refrigerator", 28: "shower curtain", 33: "toilet", 34: "sink",
    36: "bathtub",
}  # fmt: skip
# ScanNet200 without wall, floor and ceiling, in the order that the paper's checkpoints use.
HEAD = _names("""
    tv stand, curtain, blinds, shower curtain, bookshelf, tv, kitchen cabinet, pillow, lamp, dresser, monitor,
    object, board, stove, closet wall, couch, office chair, kitchen counter, shower, closet, doorframe,
    sofa chair, mailbox, nightstand, washing machine, picture, book, sink, recycling bin, table, backpack,
    shower wall, toilet, copier, counter, stool, refrigerator, window, file cabinet, chair, plant, coffee table,
    stairs, armchair, cabinet, bathroom vanity, bathroom stall, mirror, blackboard, trash can, stair rail, box,
    towel, door, clothes, whiteboard, bed, bathtub, desk, wardrobe, clothes dryer, radiator, shelf
""")
COMMON = _names("""
    cushion, end table, dining table, keyboard, bag, toilet paper, printer, blanket, microwave, shoe,
    computer tower, bottle, bin, ottoman, bench, basket, fan, laptop, person, paper towel dispenser, oven, rack,
    piano, suitcase, rail, container, telephone, stand, light, laundry basket, pipe, seat, column, bicycle,
    ladder, jacket, storage bin, coffee maker, dishwasher, machine, mat, windowsill, bulletin board, fireplace,
    mini fridge, water cooler, shower door, pillar, ledge, furniture, cart, decoration, closet door,
    vacuum cleaner, dish rack, range hood, projector screen, divider, bathroom counter, laundry hamper,
    bathroom stall door, ceiling light, trash bin, bathroom cabinet, structure, storage organizer, potted plant,
    mattress
""")
TAIL = _names("""
    paper, plate, soap dispenser, bucket, clock, guitar, toilet paper holder, speaker, cup, paper towel roll,
    bar, toaster, ironing board, soap dish, toilet paper dispenser, fire extinguisher, ball, hat,
    shower curtain rod, paper cutter, tray, toaster oven, mouse, toilet seat cover dispenser, storage container,
    scale, tissue box, light switch, crate, power outlet, sign, projector, candle, plunger, stuffed animal,
    headphones, broom, guitar case, dustpan, hair dryer, water bottle, handicap bar, purse, vent, shower floor,
    water pitcher, bowl, paper bag, alarm clock, music stand, laundry detergent, dumbbell, tube, cd case,
    closet rod, coffee kettle, shower head, keyboard piano, case of water bottles, coat rack, folded chair,
    fire alarm, power strip, calendar, poster, luggage
""")
_IDS = (
    51, 21, 86, 55, 18, 33, 29, 13, 28, 36, 19, 1163, 69, 62, 1165, 6, 10, 159, 78, 57, 161, 74, 540, 34, 70, 15, 22,
    14, 97, 4, 48, 128, 17, 72, 35, 38, 27, 16, 75, 2, 40, 24, 58, 23, 7, 1164, 125, 71, 89, 56, 1171, 26, 31, 5, 32,
    52, 11, 42, 9, 99, 110, 96, 8, 39, 44, 45, 46, 47, 49, 50, 54, 59, 63, 64, 65, 66, 67, 68, 73, 76, 77, 80, 82, 84,
    87, 90, 93, 95, 98, 101, 104, 105, 106, 107, 116, 120, 121, 122, 131, 132, 134, 136, 139, 140, 141, 154, 156, 165,
    177, 188, 191, 193, 213, 214, 250, 276, 283, 323, 342, 609, 748, 1156, 1166, 1167, 1168, 1169, 1173, 1178, 1183,
    1189, 1191, 79, 88, 100, 102, 103, 112, 115, 118, 130, 138, 145, 148, 155, 157, 163, 166, 168, 169, 170, 180, 185,
    195, 202, 208, 221, 229, 230, 232, 233, 242, 261, 264, 286, 300, 304, 312, 325, 331, 356, 370, 392, 395, 399, 408,
    417, 488, 562, 570, 572, 581, 776, 1170, 1172, 1174, 1175, 1176, 1179, 1180, 1181, 1182, 1184, 1185, 1186, 1187,
    1188, 1190,
)  # fmt: skip
SCANNET200_IDS = dict(zip((*HEAD, *COMMON, *TAIL), _IDS, strict=True))
"""Each class's `id` in ScanNet's label table."""
CLASS_NAMES: dict[str, tuple[str, ...]] = {
    "18": (*NYU40_CLASSES.values(), OTHERS),
    "H": (*HEAD, OTHERS),
    "H+C": (*HEAD, *COMMON, OTHERS),
    "H+C+T": (*HEAD, *COMMON, *TAIL, OTHERS),
}

_KINDS_OF_18 = {
    "armchair": "chair", "couch": "sofa", "doorframe": "door", "fridge": "refrigerator", "mattress": "bed",
    "painting": "picture", "poster": "picture", "urinal": "toilet", "vanity": "cabinet",
}  # fmt: skip
_OTHER_NAMES_IN_200 = {
    "clothing": "clothes", "seating": "seat", "staircase": "stairs", "table lamp": "lamp", "wall lamp": "lamp",
    "toilet paper roll": "toilet paper", "wardrobe closet": "wardrobe",
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class ClassSet:
    name: str
    names: tuple[str, ...]
    """In index order."""
    official: Mapping[str, str] | None = field(default=None, repr=False)
    """Each raw label's class by ScanNet's label table, if that was given."""

    def __len__(self) -> int:
        return len(self.names)

    def index(self, label: str) -> int:
        return self._indices[self.class_of(label)]

    def class_of(self, label: str) -> str:
        label = plain(label)
        if self.official is not None and label in self.official:
            return self.official[label]
        # The paper leaves labels that ScanNet200 does not spell in "others"; ScanRefer's classes go by meaning.
        if self.official is not None and self.name != "18":
            return OTHERS
        for form in (label, *_singulars(label)):
            last_noun = form.rpartition(" ")[2]
            short = form.removeprefix("stack of ")
            guess = (
                _KINDS_OF_18.get(last_noun, last_noun) if self.name == "18" else _OTHER_NAMES_IN_200.get(short, short)
            )
            for name in (form, guess):
                if name in self._indices:
                    return name
        return OTHERS

    def subset_class(self, label: str) -> str:
        """The class that decides unique and multiple. In ScanNet200's sets the authors go by the exact name."""
        if self.name == "18":
            return self.class_of(label)
        return name if (name := plain(label)) in self._indices else OTHERS

    @property
    def subset_rule(self) -> str:
        return self.rule if self.name == "18" else f"the {len(self)} ScanNet200 classes ({self.name}), by exact name"

    @property
    def rule(self) -> str:
        """How labels become classes, in words for a report."""
        title = "ScanRefer's 18 classes" if self.name == "18" else f"the {len(self)} ScanNet200 classes ({self.name})"
        how = "the built-in name rule" if self.official is None else "ScanNet's label table"
        return f"{title}, assigned by {how}"

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}


def class_set(name: str, label_table: Path | str | None = None) -> ClassSet:
    """The set called "18", "H", "H+C" or "H+C+T". `label_table` is ScanNet's scannetv2-labels.combined.tsv."""
    name = name.upper()
    if name not in CLASS_NAMES:
        raise InputError(f"no class set {name!r}; choose from {', '.join(get_args(ClassSetName))}")
    official = None if label_table is None else _official_classes(Path(label_table), name)
    return ClassSet(name, CLASS_NAMES[name], official)


def _singulars(label: str) -> list[str]:
    endings = (("s", ""), ("es", ""), ("ves", "f"))
    return [label.removesuffix(plural) + single for plural, single in endings if label.endswith(plural)]


def _official_classes(path: Path, name: str) -> dict[str, str]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [row for row in csv.DictReader(file, delimiter="\t") if row["raw_category"]]
        if name == "18":
            return {row["raw_category"]: NYU40_CLASSES.get(int(row["nyu40id"]), OTHERS) for row in rows}
        class_by_id = {SCANNET200_IDS[member]: member for member in CLASS_NAMES[name][:-1]}
        return {row["raw_category"]: class_by_id.get(int(row["id"]), OTHERS) for row in rows}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (KeyError, TypeError, ValueError, csv.Error) as error:
        raise InputError(f"{path}: not ScanNet's {LABEL_TABLE_FILE}, with raw_category, id and nyu40id") from error
