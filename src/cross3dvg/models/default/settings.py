"""Settings for training the default model. They import no torch, so that --help works without it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cross3dvg.models.runs import BUNDLED_RUN

Stage = Literal["fold", "finder", "joint", "localiser", "export"]


@dataclass(frozen=True)
class DefaultTraining:
    """Train the finder and the localiser, and export them as a run. Run it again to resume."""

    set: Path
    """A prepared set with labelled scans, object tables and descriptions."""
    out: Path
    """The run's folder."""
    texts: tuple[str, ...] = ()
    """The description files to learn from; all of the set's by default."""
    leave_out: tuple[str, ...] = ("scene0000", "scene0004", "scene0007", "scene0008", "scene0009", "scene0010")
    """Rooms that training never sees. The default keeps one raw sample and eight complete scans for checks."""
    fold_steps: int = 6000
    """Steps of the first finder, on three quarters of the rooms. Its errors on the rest teach the localiser."""
    finder_steps: int = 30000
    """Further steps, on all rooms, for each of the two finders: one for fine superpoints and one for coarse."""
    joint_steps: int = 4500
    """Last steps for both finders together, in which they learn colour, the catalogue, and to agree."""
    furniture: Path | None = None
    """The folder of Sweet Home 3D's furniture libraries. By default, that of Debian's package, if it is installed."""
    localiser_steps: int = 17000
    localisers: int = 2
    """How many are trained apart and averaged. They answer side by side, so each needs a core."""
    finder_width: int = 128
    localiser_width: int = 128
    stages: tuple[Stage, ...] = ("fold", "finder", "joint", "localiser", "export")
    """After the fold, the finders and the localisers can train side by side in two processes."""
    seed: int = 0
    start: Path | None = None
    """A finished run to go on from, in place of the first two stages; "bundled" is ours. 0 steps then skip a stage."""
    minutes: float | None = None
    """Save a checkpoint and stop after this long."""
    workers: int = 0
    """Processes that prepare examples ahead, for each training process."""

    @property
    def start_folder(self) -> Path | None:
        return BUNDLED_RUN if self.start == Path("bundled") else self.start
