"""The localiser alone, on a scan's objects: its speed in processor time, its memory, and how steady its answers are.

python benchmarks/sentences.py SET [--model RUN] [--parts speed steadiness]
"""

import json
import resource
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import tyro

from cross3dvg import Grounder
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.geometry.boxes import bounds_from, centers, sizes

Part = Literal["speed", "steadiness"]
SENTENCES = 48
ROOM_PITCH = 10
WOBBLE = 0.03
"""Metres for a box's place, and the share of its size."""


def milliseconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    action(*arguments)
    return 1000 * (time.process_time() - start)


def speed(grounder: Grounder, prepared: PreparedSet) -> dict[str, dict[str, float]]:
    """On copies of the objects found in the first scan, up to the limit of 20,000."""
    said = [one for one in prepared.descriptions("scanrefer") if one.scan_id == prepared.scan_ids()[0]]
    texts = [one.text for one in said][:SENTENCES]
    room = grounder.index(prepared.scan_path(said[0].scan_id), align=False).table
    results = {}
    for rooms in (1, 64, 20_000 // len(room)):
        side = int(np.ceil(rooms**0.5))
        shifts = [ROOM_PITCH * np.tile([*divmod(number, side), 0], 2) for number in range(rooms)]
        table = room.joined([replace(room, bounds=room.bounds + shift) for shift in shifts])
        start = time.process_time()
        scene = grounder.index(table)
        scene.ground(texts[0])
        first_answer = 1000 * (time.process_time() - start)
        scene.ground_many(texts)
        results[f"{len(table):,} objects"] = {
            "first_answer_ms": first_answer,
            "sentence_ms": statistics.median(milliseconds(scene.ground, text) for text in texts),
            "batched_sentence_ms": milliseconds(scene.ground_many, texts) / len(texts),
            "peak_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            / 2 ** (20 if sys.platform == "darwin" else 10),
        }
        del scene
    return results


def steadiness(grounder: Grounder, prepared: PreparedSet) -> dict[str, float]:
    """Percent of ScanRefer's answers on true tables that stay the same. Every fifth sentence is asked."""
    rng, asked, same = np.random.default_rng(0), defaultdict(list), defaultdict(list)
    for one in prepared.descriptions("scanrefer")[::5]:
        asked[one.scan_id].append(one.text)
    for scan_id, texts in asked.items():
        table = prepared.table(scan_id)
        middle, size = centers(table.bounds), sizes(table.bounds)
        noise = rng.normal(0, WOBBLE, (2, *size.shape))
        changes = {
            "plain": (table.bounds, texts),
            "quarter_turn": (bounds_from(middle[:, [1, 0, 2]] * [-1, 1, 1], size[:, [1, 0, 2]]), texts),
            "wobble": (bounds_from(middle + noise[0], size * np.exp(noise[1])), texts),
            "please_without_marks": (
                table.bounds,
                [f"please {text.replace('.', ' ').replace(',', ' ')}" for text in texts],
            ),
        }
        answers = {
            name: [matches[0].id for matches in grounder.index(replace(table, bounds=bounds)).ground_many(said, 1)]
            for name, (bounds, said) in changes.items()
        }
        for name in answers.keys() - {"plain"}:
            same[name] += [first == second for first, second in zip(answers["plain"], answers[name], strict=True)]
    return {name: 100 * float(np.mean(values)) for name, values in sorted(same.items())}


def main(
    folder: tyro.conf.Positional[Path], model: Path | None = None, parts: tuple[Part, ...] = ("speed", "steadiness")
) -> None:
    grounder, prepared = Grounder.load(model, appearance=False), PreparedSet(folder)
    for part in parts:
        print(json.dumps({part: {"speed": speed, "steadiness": steadiness}[part](grounder, prepared)}), flush=True)


if __name__ == "__main__":
    tyro.cli(main)
