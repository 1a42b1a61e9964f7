"""The speed and memory of `cross3dvg evaluate`, as whole commands with their start-up.

    python benchmarks/evaluation.py SET [--text scanrefer] [--shared ../shared] [--cpu-time]

Memory is the peak resident size, which is read the way Linux gives it.
"""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import tyro

from cross3dvg.datasets.descriptions import write_descriptions
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.files import write_json
from cross3dvg.geometry.boxes import Box

SHARED = Path(__file__).parents[2] / "shared"
PREDICTIONS = 10_000
COPIES_OF_A_SCAN = (10, 100)
SENTENCES_A_COPY = 10
COMMAND = """
import re, sys
from cross3dvg.cli import main
main(sys.argv[1:])
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@dataclass(frozen=True)
class Run:
    descriptions: int
    seconds: float
    peak_mib: int


def measure(folder: Path, text: str = "scanrefer", shared: Path = SHARED, cpu_time: bool = False) -> dict[str, float]:
    """A model on the set's scans, in passes of the yardstick; scoring a file; and memory as scans are added."""
    prepared = PreparedSet(folder)
    with tempfile.TemporaryDirectory() as scratch:
        few, many = (
            evaluate(cpu_time, copies(prepared, text, Path(scratch, str(count)), count), "--text", text)
            for count in COPIES_OF_A_SCAN
        )
        scoring = evaluate(cpu_time, folder, *predictions(prepared, text, Path(scratch)))
    model, one_pass = evaluate(cpu_time, folder, "--text", text), yardstick_seconds(prepared, shared, cpu_time)
    return {
        "descriptions": model.descriptions,
        "evaluate_seconds": round(model.seconds, 2),
        "yardstick_seconds": round(one_pass, 3),
        "evaluate_in_yardstick_passes": round(model.seconds / one_pass, 1),
        f"seconds_to_score_{scoring.descriptions}": round(scoring.seconds, 2),
        f"peak_mib_with_{COPIES_OF_A_SCAN[0]}_scans": few.peak_mib,
        f"peak_mib_with_{COPIES_OF_A_SCAN[1]}_scans": many.peak_mib,
    }


def evaluate(cpu_time: bool, *arguments: str | Path) -> Run:
    def clock() -> float:
        return os.times().children_user + os.times().children_system if cpu_time else time.perf_counter()

    start = clock()
    printed = subprocess.check_output([sys.executable, "-c", COMMAND, "evaluate", *arguments, "--json"])
    summary, kibibytes = printed.splitlines()
    return Run(json.loads(summary)["overall"]["n"], clock() - start, int(kibibytes) // 1024)


def copies(prepared: PreparedSet, text: str, folder: Path, count: int) -> Path:
    """A set that holds one scan many times."""
    descriptions = prepared.descriptions(text)
    scan_id = min({item.scan_id for item in descriptions}.intersection(prepared.scan_ids()))
    asked = [item for item in descriptions if item.scan_id == scan_id][:SENTENCES_A_COPY]
    for original in (prepared.scan_path(scan_id), prepared.table_path(scan_id)):
        (folder / original.parent.name).mkdir(parents=True)
        for number in range(count):
            (folder / original.parent.name / f"{number}{original.suffix}").symlink_to(original.resolve())
    repeated = (replace(item, scan_id=str(number)) for number in range(count) for item in asked)
    write_descriptions(folder / f"{text}.json", repeated)
    return folder


def predictions(prepared: PreparedSet, text: str, folder: Path) -> tuple[str | Path, ...]:
    """The set's descriptions repeated up to PREDICTIONS, each answered with a box of its scan."""
    repeated = itertools.islice(itertools.cycle(prepared.descriptions(text)), PREDICTIONS)
    asked = [replace(item, ann_id=str(number)) for number, item in enumerate(repeated)]
    boxes = {scan_id: Box.from_bounds(prepared.table(scan_id).bounds[0]) for scan_id in prepared.table_ids()}
    entries = [
        dict(zip(("scene_id", "object_id", "ann_id"), map(str, item.key), strict=True))
        | {"bbox": boxes[item.scan_id].corners.tolist()}
        for item in asked
    ]
    write_descriptions(folder / "asked.json", asked)
    write_json(folder / "pred.json", entries)
    return "--text", folder / "asked.json", "--predictions", folder / "pred.json"


def yardstick_seconds(prepared: PreparedSet, shared: Path, cpu_time: bool) -> float:
    """The median pass of VoteNet over every third scan, after one that warms it up."""
    sys.path.append(str(shared / "bench"))
    import baseline

    network, clock, seconds = baseline.VoteNet(), time.process_time if cpu_time else time.perf_counter, []
    for scan_id in prepared.scan_ids()[:1] + prepared.scan_ids()[::3]:
        points = prepared.labelled_scan(scan_id)[0].points
        start = clock()
        network.boxes(points)
        seconds.append(clock() - start)
    return statistics.median(seconds[1:])


def main(
    folder: tyro.conf.Positional[Path], text: str = "scanrefer", shared: Path = SHARED, cpu_time: bool = False
) -> None:
    """Print the figures as JSON.

    Args:
        folder: A prepared set with scans.
        text: Its descriptions.
        shared: The folder that holds bench/baseline.py.
        cpu_time: Count processor time, for a machine that is busy with other work.
    """
    print(json.dumps(measure(folder, text, shared, cpu_time)))


if __name__ == "__main__":
    tyro.cli(main)
