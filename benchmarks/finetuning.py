"""Fine-tune on every other room of a set; score the remaining rooms, and another set, before and after.

python benchmarks/finetuning.py SET OTHER_SET [--half 0] [--model RUN]
"""

import json
import shutil
import tempfile
import time
from pathlib import Path

import accuracy
import tyro

from cross3dvg import Grounder
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.models.default.finetune import finetune


def main(
    folder: tyro.conf.Positional[Path],
    other: tyro.conf.Positional[Path],
    text: str = "described",
    other_text: str = "scanrefer",
    half: int = 0,
    model: Path | None = None,
    out: Path | None = None,
) -> None:
    prepared, elsewhere = PreparedSet(folder), PreparedSet(other)
    own_rooms = sorted({prepared.room(scan_id) for scan_id in prepared.scan_ids()})[half::2]
    unseen = [scan_id for scan_id in prepared.scan_ids() if prepared.room(scan_id) not in own_rooms]
    with tempfile.TemporaryDirectory() as scratch:
        own = shutil.copytree(
            folder, Path(scratch, "set"), ignore=shutil.ignore_patterns(*(f"{name}.*" for name in unseen))
        )
        run, began = out or Path(scratch, "run"), time.process_time()
        print(finetune(own, run, model=model), f"in {time.process_time() - began:.0f} s", flush=True)
        for name, grounder in (("before", Grounder.load(model)), ("after", Grounder.load(run))):
            print(json.dumps({name: accuracy.measure(grounder, prepared, unseen, text)}), flush=True)
            figures = accuracy.measure(grounder, elsewhere, elsewhere.scan_ids(), other_text, headings=(0,))
            print(json.dumps({f"{name}, on {elsewhere.name}": figures}), flush=True)


if __name__ == "__main__":
    tyro.cli(main)
