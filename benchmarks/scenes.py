"""Processor time of an object's details, corrections, rescans and saved scenes, beside that of indexing.

python benchmarks/scenes.py SCAN
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from cross3dvg import Grounder
from cross3dvg.scans.reading import read_scan


def milliseconds(work: Callable[[], object], times: int = 3) -> float:
    work()
    spent = []
    for _ in range(times):
        start = time.process_time()
        work()
        spent.append(time.process_time() - start)
    return 1000 * statistics.median(spent)


def main(path: str) -> None:
    grounder, scan = Grounder.load(appearance=False), read_scan(path)
    scene = grounder.index(scan)
    first, second = scene.objects[:2]
    chair = scene.ground("the chair")[0].id
    later = grounder.index(scan.points[1::2])
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "room.scene")
        jobs: dict[str, Callable[[], object]] = {
            "index": lambda: grounder.index(scan),
            "points": lambda: scene.object(chair).points,
            "oriented_box": lambda: scene.object(chair).oriented_box,
            "facing": lambda: scene.object(chair).facing,
            "approach": lambda: scene.approach(chair),
            "rename": lambda: scene.rename(first.id, "throne"),
            "add": lambda: scene.add("kettle", first.box.center, first.box.size),
            "remove": lambda: scene.remove(first.id),
            "merge": lambda: scene.merge([first.id, second.id]),
            "rename, then a sentence": lambda: scene.rename(first.id, "throne").ground("the throne"),
            "previous=": lambda: later.following(scene).changes,
            "save": lambda: scene.save(saved),
            "open": lambda: grounder.index(saved),
        }
        print(f"{len(scan.points):,} points, {len(scene.objects)} objects")
        for name, job in jobs.items():
            print(f"{name:26}{milliseconds(job):9.2f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
