"""A small prepared set of generated rooms, for the tests that need labelled scans but not real ones."""

import shutil
from dataclasses import replace

import numpy as np

from cross3dvg.datasets.adding import add_scan
from cross3dvg.datasets.descriptions import Description, write_descriptions
from cross3dvg.objects.tables import table_from_records
from cross3dvg.scans.scan import Scan
from cross3dvg.synthetic.demo_room import demo_objects, demo_room
from cross3dvg.synthetic.sentences import SentenceWriter

ROOMS = 4
POINTS = 50_000
DESCRIPTIONS_A_ROOM = 12


def write_set(folder):
    descriptions = []
    for number in range(ROOMS):
        rng, name = np.random.default_rng(number), f"room-{number}"
        table = add_scan(folder, name, *_room(number, rng), np.eye(4))
        descriptions += _describe(name, table, rng)
    write_descriptions(folder / "described.json", descriptions)
    (folder / "complete.txt").write_text("".join(f"room-{number}\n" for number in range(ROOMS)))
    shutil.rmtree(folder / "matrices")  # which would mark the objects as a model's
    return folder


def _room(number, rng):
    whole, mirror = demo_room(number), np.array([(-1) ** number, (-1) ** (number // 2), 1])
    rows = rng.choice(len(whole.points), POINTS, replace=False)
    records = [record | {"center": mirror * record["center"]} for record in demo_objects(number)]
    table = replace(table_from_records(records, "generated"), ids=tuple(range(len(records))))
    return Scan(whole.points[rows] * mirror, whole.colors[rows]), table


def _describe(name, table, rng):
    writer, descriptions = SentenceWriter(table), []
    while len(descriptions) < DESCRIPTIONS_A_ROOM:
        sentence = writer.write(rng)
        if len(sentence.targets) == 1 and sentence.viewpoint is None:
            (row,) = sentence.targets
            label = table.labels[row].replace(" ", "_")
            descriptions.append(Description(name, table.ids[row], str(len(descriptions)), label, sentence.text))
    return descriptions
