"""Indexing, sentences and the whole command, on a room and on a floor of a building."""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import tyro
from levelling import building_floor

from cross3dvg import Grounder
from cross3dvg.scans.reading import read_scan
from cross3dvg.scans.scan import Scan
from cross3dvg.scans.writing import write_scan
from cross3dvg.synthetic.demo_room import DEMO_SENTENCES, demo_room

SIZES = ((250_000, 1), (2_500_000, 4), (10_000_000, 8))
"""Points, and rooms along each side of the floor."""
SENTENCES = [f"{text} in room {number}" for number in range(10) for text in DEMO_SENTENCES]


def median_seconds(action: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _in_python(file: Path, repeats: int) -> dict[str, float]:
    grounder, scenes = Grounder.load(), []
    grounder.index(demo_room().points[::4]).ground(SENTENCES[0])

    def index() -> None:
        scenes.clear()
        scenes.append(grounder.index(file))

    seconds, sentences = median_seconds(index, repeats), iter(SENTENCES)
    return {
        "objects": len(scenes[0].objects),
        "index_s": seconds,
        "sentence_ms": 1000 * median_seconds(lambda: scenes[0].ground(next(sentences)), len(SENTENCES)),
        "batched_sentence_ms": 1000 * median_seconds(lambda: scenes[0].ground_many(SENTENCES), 1) / len(SENTENCES),
        "peak_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2 ** (20 if sys.platform == "darwin" else 10),
    }


def _write_floor(file: Path, scan: Path | None, points: int, side: int) -> None:
    room = demo_room() if scan is None else read_scan(scan)
    write_scan(file, Scan(building_floor(room.points, points, side, np.random.default_rng(0))))


def _command_seconds(*arguments: str | Path) -> float:
    return median_seconds(lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True), 7)


def measure(scan: Path | None = None) -> dict[str, dict[str, float]]:
    """On copies of `scan`, which must be level and in metres, or else of the demo room."""
    results = {}
    # A process for each job, so that its peak memory is its own.
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        for points, side in SIZES:
            file = Path(scratch, f"{side}.ply")
            pool.submit(_write_floor, file, scan, points, side).result()
            results[f"{points:,} points, {side * side} rooms"] = pool.submit(
                _in_python, file, 5 if side == 1 else 1
            ).result()
        room, saved = scan or Path(scratch, "1.ply"), Path(scratch, "room.scene")
        Grounder.load().index(room).save(saved)
        results["command"] = {
            "ground_a_scan_s": _command_seconds("-m", "cross3dvg", "ground", room, SENTENCES[0]),
            "ground_a_saved_scene_s": _command_seconds("-m", "cross3dvg", "ground", saved, SENTENCES[0]),
            "import_torch_s": _command_seconds("-c", "import torch"),
        }
    return results


if __name__ == "__main__":
    print(json.dumps(tyro.cli(measure), indent=1))
