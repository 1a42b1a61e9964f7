"""What pictures cost: loading the encoder, indexing with an empty cache of vectors, and a sentence.

python benchmarks/appearance.py SCAN [--frames FOLDER] [--shared ../shared] [--cpu-time]

scripts/appearance/fit.py prints what they gain.
"""

import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tyro

from cross3dvg import Grounder
from cross3dvg.scans.reading import read_scan

SENTENCES = [
    f"the {thing} {place}"
    for thing in ("wooden chair", "speaker", "red rug", "concertina", "lamp", "game controller")
    for place in ("by the window", "next to the table", "in the corner of the room", "that is under the shelf")
]


def main(scan: Path, /, frames: Path | None = None, shared: Path = Path("../shared"), cpu_time: bool = False) -> None:
    """Print a line of JSON.

    Args:
        scan: A textured scan, or one with photographs.
        frames: Its photographs, if they are not beside it.
        shared: The folder whose bench/baseline.py runs VoteNet, the yardstick.
        cpu_time: Count processor time, for a busy machine.
    """
    clock = time.process_time if cpu_time else time.perf_counter

    def seconds(work: Callable[..., object], *arguments: object) -> float:
        start = clock()
        work(*arguments)
        return clock() - start

    plain, seeing = Grounder.load(appearance=False), Grounder.load()
    tower = seeing.model.encoder.tower
    scenes = {"shape": plain.index(scan, frames=frames), "pictures": seeing.index(scan, frames=frames)}
    vars(tower).pop("network", None)
    figures = {"load_seconds": seconds(lambda: tower.network)}
    with tempfile.TemporaryDirectory() as folder:
        tower.vectors_folder = Path(folder)
        for name, grounder in (("shape", plain), ("pictures", seeing)):
            figures[f"index_{name}_seconds"] = seconds(grounder.index, read_scan(scan, frames))
            figures[f"sentence_{name}_ms"] = 1000 * np.median(
                [seconds(scenes[name].ground, text) for text in SENTENCES]
            )
        figures["pictures"] = len(list(Path(folder).iterdir()))
    figures["peak_gib"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20

    sys.path.append(str(shared / "bench"))
    import baseline

    yardstick = baseline.VoteNet()
    figures["votenet_seconds"] = min(seconds(yardstick.boxes, scenes["shape"].scan.points) for _ in range(2))
    figures["votenet_passes"] = figures["index_pictures_seconds"] / figures["votenet_seconds"]
    print(json.dumps({name: round(float(value), 2) for name, value in figures.items()}))


if __name__ == "__main__":
    tyro.cli(main)
