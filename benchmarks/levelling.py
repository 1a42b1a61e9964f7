"""Measure how often and how fast the room frame is found.

    python benchmarks/levelling.py [SET ...] [--turns N] [--large POINTS]

With prepared sets it turns, tilts, rescales and moves each scan, and compares the frame found with the set's own.
It always times a generated room and a floor of 64 of them: CPU seconds, the best of a few runs.
"""

import argparse
import itertools
import json
import time
import timeit
import tracemalloc
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.geometry.boxes import Points
from cross3dvg.geometry.conventions import AXIS_TURNS, METRES_IN
from cross3dvg.geometry.levelling import find_room_frame
from cross3dvg.scans.reading import read_scan
from cross3dvg.synthetic.demo_room import demo_room

SMALL, LARGE = 50_000, 10_000_000
ROOMS_A_SIDE = 8
MOST_TILT = 15
RIGHT_UP = 20
"""Degrees. A wrong choice is off by 90 or 180; the sets' own frames lean by up to 15."""
UNKNOWN_UNIT = 0.1
"""Metres: far from every named unit."""


def random_pose(rng: np.random.Generator, up: str) -> np.ndarray:
    """Any heading and a tilt, and then z is taken to the axis `up`."""
    angles = [rng.uniform(0, 360), rng.uniform(-MOST_TILT, MOST_TILT)]
    return AXIS_TURNS[up].T @ Rotation.from_euler("zx", angles, degrees=True).as_matrix()


def degrees_off(rotation: np.ndarray) -> tuple[float, float]:
    """Tilt, and turn up to quarter turns."""
    turn = np.degrees(np.arctan2(rotation[1, 0], rotation[0, 0]))
    return float(np.degrees(np.arccos(np.clip(rotation[2, 2], -1, 1)))), float(abs((turn + 45) % 90 - 45))


def accuracy(folder: Path, turns: int = 10) -> dict[str, object]:
    """Percentages of right answers; and median and 90th percentile errors, where up was right."""
    prepared, rng = PreparedSet(folder), np.random.default_rng(0)
    ups, units = itertools.cycle(AXIS_TURNS), itertools.cycle(METRES_IN.values())
    right_up, right_unit, doubted, errors, scale_errors = [], [], [], [], []
    for scan_id in prepared.scan_ids():
        points = read_scan(prepared.scan_path(scan_id)).points
        first = None
        for _ in range(turns):
            pose, unit, shift = random_pose(rng, next(ups)), next(units), rng.uniform(-1e5, 1e5, 3)
            room = find_room_frame((points @ pose.T + shift) / unit)
            found = room.rotation @ pose
            right_up.append(degrees_off(found)[0] < RIGHT_UP)
            right_unit.append(np.isclose(room.scale, unit))
            doubted.append(len(room.notes) > 1)
            if right_up[-1] and first is None:
                first = found
            elif right_up[-1]:
                errors.append([*degrees_off(found), *degrees_off(found @ first.T)])
        scale_errors.append(100 * abs(find_room_frame(points / UNKNOWN_UNIT).scale / UNKNOWN_UNIT - 1))
    shares = {"right up %": right_up, "right unit %": right_unit, "doubted %": doubted}
    names = ["tilt from the set's frame", "turn from the set's frame", "tilt between turns", "turn between turns"]
    spreads = dict(zip(names, np.transpose(errors), strict=True)) | {"unknown scale error %": scale_errors}
    return (
        {"set": prepared.name, "cases": len(right_up)}
        | {name: round(100 * float(np.mean(values)), 1) for name, values in shares.items()}
        | {name: np.percentile(values, [50, 90]).round(2).tolist() for name, values in spreads.items()}
    )


def building_floor(room: Points, count: int, side: int, rng: np.random.Generator) -> Points:
    """`count` points in `side` by `side` copies of a room."""
    pitch = np.ptp(room, axis=0) + 0.2
    rooms = []
    for place in itertools.product(range(side), range(side), [0]):
        points = rng.choice(room, count // side**2, replace=count // side**2 > len(room))
        rooms.append(points + rng.uniform(-0.005, 0.005, points.shape) + pitch * place)
    return np.concatenate(rooms)


def timings(large: int = LARGE) -> dict[str, dict[str, float]]:
    """For one room and for a floor of a building, both turned and in centimetres: time, extra memory and errors."""
    rng, room, results = np.random.default_rng(0), demo_room().points, {}
    for name, count, side, repeats in (("room", SMALL, 1, 20), ("floor", large, ROOMS_A_SIDE, 2)):
        pose = random_pose(rng, "+y")
        points = building_floor(room, count, side, rng) @ (100 * pose.T)
        runs = timeit.Timer(lambda points=points: find_room_frame(points), timer=time.process_time).repeat(repeats, 1)
        tracemalloc.start()
        frame = find_room_frame(points)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        tilt, turn = degrees_off(frame.rotation @ pose)
        results[name] = {
            "points": len(points),
            "seconds": round(min(runs), 4),
            "extra MiB": round(peak / 2**20, 1),
            "tilt error": round(tilt, 2),
            "turn error": round(turn, 2),
            "metres a unit": round(frame.scale, 4),
        }
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", nargs="*", type=Path)
    parser.add_argument("--turns", type=int, default=10, help="poses of each scan; at least 2")
    parser.add_argument("--large", type=int, default=LARGE, help="points in the floor of a building")
    options = parser.parse_args()
    for folder in options.sets:
        print(json.dumps(accuracy(folder, options.turns)))
    print(json.dumps(timings(options.large)))


if __name__ == "__main__":
    main()
