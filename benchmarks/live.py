"""Time a live stream beside one VoteNet pass over the finished room.

python benchmarks/live.py FRAMES [--every 5] [--shared ../shared] [--cpu-time]
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import tyro

from cross3dvg import Grounder
from cross3dvg.scans.frames.capture import depth_intrinsics_of
from cross3dvg.scans.reading import read_frames


def main(
    frames: tyro.conf.Positional[Path],
    every: int = 5,
    shared: Path = Path(__file__).parents[2] / "shared",
    cpu_time: bool = False,
) -> None:
    """Print median milliseconds as JSON.

    Args:
        frames: A folder of posed depth images.
        every: Frames between refreshes.
        shared: The folder that holds bench/baseline.py.
        cpu_time: Count processor time, for a machine that is busy with other work.
    """
    clock = time.process_time if cpu_time else time.perf_counter
    times: dict[str, list[float]] = {"frame": [], "refresh": [], "votenet": []}

    def timed(name: str, call: Callable, *arguments: object) -> None:
        start = clock()
        call(*arguments)
        times[name].append(1000 * (clock() - start))

    stream = Grounder.load(appearance=False).live(up="z")
    for number, frame in enumerate(read_frames(frames), 1):
        depth = frame.read_depth()
        timed("frame", stream.add_frame, depth, depth_intrinsics_of(frame, depth), frame.pose, frame.read_color())
        if number % every == 0:
            timed("refresh", stream.scene)

    sys.path.append(str(shared / "bench"))
    import baseline

    yardstick, points = baseline.VoteNet(), stream.scene().scan.points
    for _ in range(3):
        timed("votenet", yardstick.boxes, points)
    medians = {name: statistics.median(values) for name, values in times.items()}
    speedups = {f"{name}_speedup": medians["votenet"] / medians[name] for name in ("frame", "refresh")}
    figures = {f"{name}_ms": value for name, value in medians.items()} | speedups | {"voxels": len(points)}
    print(json.dumps({name: round(value, 1) for name, value in figures.items()}))


if __name__ == "__main__":
    tyro.cli(main)
