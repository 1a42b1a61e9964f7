"""Correct a few rooms, and train the bundled model further on them: correct_then_finetune.py FOLDER [MINUTES]

It needs the `train` extra.
"""

import subprocess
import sys
from pathlib import Path

from generated import room_points

from cross3dvg import Grounder

if len(sys.argv) < 2:
    sys.exit(__doc__)
folder, minutes = Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else "5"
grounder = Grounder.load()

for number in range(3):
    scene = grounder.index(room_points(seed=number))
    # With rooms of your own, look first: `cross3dvg serve` has an editor, and downloads the corrected scene.
    scene = scene.rename(scene.ground("the table in front of the couch")[0].id, "workbench")
    scene.add_to_set(folder / "set", f"room-{number}")

command = [sys.executable, "-m", "cross3dvg", "finetune", folder / "set", "--out", folder / "run", "--minutes", minutes]
subprocess.run(command, check=True)

best = Grounder.load(folder / "run").index(room_points(seed=3)).ground("the workbench")[0]
print(f"In a new room, the workbench is at {best.box.center.round(1)}, labelled {best.label!r}")
