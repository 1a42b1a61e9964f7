"""Time every interface on small and large inputs, beside its fastest peer. Run it on a quiet machine.

python benchmarks/speed.py [--scan FILE] [--parts readers levelling grounding http]
"""

import json
from pathlib import Path
from typing import Literal

import grounding
import levelling
import readers
import serving
import tyro

Part = Literal["readers", "levelling", "grounding", "http"]


def main(scan: Path | None = None, parts: tuple[Part, ...] = ("readers", "levelling", "grounding", "http")) -> None:
    """Print a line of JSON for each part.

    Args:
        scan: A level room in metres, for grounding and HTTP; the demo room by default.
        parts: What to time.
    """
    measures = {
        "readers": readers.measure,
        "levelling": levelling.timings,
        "grounding": lambda: grounding.measure(scan),
        "http": lambda: serving.measure(scan),
    }
    for part in parts:
        print(json.dumps({part: measures[part]()}), flush=True)


if __name__ == "__main__":
    tyro.cli(main)
