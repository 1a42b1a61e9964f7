"""Settings for training the default model. They import no torch, so that --help works without it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Stage = Literal["fold", "finder", "localiser", "export"]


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
    """Steps of the first finder, on three quarters of the rooms. Its mistakes on the rest teach the localiser."""
    finder_steps: int = 30000
    """Further steps, on all rooms, for each of the two finders: one for fine superpoints and one for coarse."""
    localiser_steps: int = 17000
    localisers: int = 2
    """How many are trained apart and averaged. Each adds to a sentence's time."""
    finder_width: int = 128
    localiser_width: int = 128
    stages: tuple[Stage, ...] = ("fold", "finder", "localiser", "export")
    """After the fold, the finders and the localisers can train side by side in two processes."""
    seed: int = 0
