"""What each part of the default model's inference is worth: switch it off, and score a set from points.

python benchmarks/ablation.py SET [--text scanrefer]
"""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import tyro

from cross3dvg import Grounder
from cross3dvg.benchmark.single import evaluate
from cross3dvg.models.default.predict import DefaultModel
from cross3dvg.models.finder import choosing
from cross3dvg.models.finder import predict as finder
from cross3dvg.models.localiser import predict as localiser


def _without_box_correction() -> AbstractContextManager:
    run = DefaultModel._run

    def uncorrected(model: DefaultModel, part: str, member: int, name: str, inputs: dict[str, Any]) -> dict[str, Any]:
        return run(model, part, member, name, inputs) | ({"boxes": inputs["bounds"].copy()} if name == "namer" else {})

    return patch.object(DefaultModel, "_run", uncorrected)


def ablations() -> Iterator[tuple[str, AbstractContextManager]]:
    yield "the whole model", nullcontext()
    yield "one label an object", patch.object(choosing, "LABELS_KEPT", 1)
    yield "one finder", patch.multiple(finder, SCALES=finder.SCALES[:1], SECOND_SCALES=())
    yield "no box correction", _without_box_correction()
    yield "duplicates do not pool their scores", patch.object(localiser, "SAME_OBJECT_IOU", (1, 2))
    yield "40 objects a room", patch.object(choosing, "OBJECTS_IN_A_ROOM", 40)
    yield "no walls or floor", patch.object(choosing, "STRUCTURE_SHARE", 0)


def main(folder: tyro.conf.Positional[Path], text: str = "scanrefer") -> None:
    for name, switched_off in ablations():
        with switched_off:
            summary = evaluate(folder, text, model=Grounder.load(appearance=False)).summary
        print(json.dumps({name: {key: summary[key] for key in ("overall", "recall")}}), flush=True)


if __name__ == "__main__":
    tyro.cli(main)
