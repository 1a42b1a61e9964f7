"""Everything that can be set when training one of the paper's models. The defaults are the paper's."""

import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

from cross3dvg.errors import InputError
from cross3dvg.models.paper.architecture import PAPER_GLOVE, Architecture

COUNTS = ("epochs", "scenes_per_step", "shards", "sentences_per_scene", "cached_variants", "validate_every")
RATES = ("detector_rate", "decoder_rate", "language_rate", "class_loss_weight")
FREE_TO_CHANGE = ("set", "out", "glove", "start_from", "cache", "checkpoint_every", "workers", "budget")
"""On resuming. The inputs may move; the task checks what was read from them."""


@dataclass(frozen=True, kw_only=True)
class PaperTraining(Architecture):
    """Train one of the paper's models. Run the same command again to resume."""

    set: Path
    """The prepared set to learn from."""
    out: Path
    """The run's folder."""
    texts: tuple[str, ...] = ("scanrefer",)
    """The set's description files."""
    skip_rooms: tuple[str, ...] = ()
    """Rooms or scans to leave out, such as scene0000."""
    max_scans: int | None = None
    """Learn from the first few scans alone."""
    validation_set: Path | None = None
    """The set that chooses the best weights. Without one, the last weights are kept."""
    validation_text: str | None = None
    """Its description file; by default, the first of the training texts."""
    glove: str = PAPER_GLOVE
    """Word vectors: a file, or hf://OWNER/REPOSITORY/FILE."""

    start_from: Path | None = None
    """A run whose layers are copied where they fit, such as the imported public VoteNet."""
    frozen: Literal["nothing", "backbone", "voting"] = "nothing"
    """Keep the starting run's weights up to and including this part, and cache the backbone's output."""
    cached_variants: int = 4
    """Augmented copies of each scan in that cache."""
    cache: Path | None = None
    """Its folder, which runs may share; by default, cache/ in the run's."""

    epochs: int = 200
    """Passes over the descriptions."""
    scenes_per_step: int = 8
    """The batch, over all processes together."""
    shards: int | None = None
    """Parts of a batch that pass through the network separately; by default, one a process."""
    sentences_per_scene: int = 32
    """At most this many descriptions go with each scene of a batch."""
    detector_rate: float = 2e-3
    """Learning rate of the backbone, the voting and the box head."""
    decoder_rate: float = 1e-4
    """Learning rate of DETR3D's decoder."""
    language_rate: float = 5e-4
    """Learning rate of the language module and the localiser."""
    class_loss_weight: float = 0.3
    """Of naming the target's class from the sentence."""
    joint_training: bool = True
    """The multi-view model also learns to answer from frames alone and from points alone."""
    augment_points: bool = True
    """Mirror, turn, stretch and shift each scan."""
    augment_words: bool = True
    """Mask words and reorder sentences, for the Transformer localisers."""
    seed: int = 42
    """Decides every random draw."""
    precision: Literal["auto", "mixed", "full"] = "auto"
    """Mixed is bfloat16; auto uses it on the GPUs that have it."""

    validate_every: int = 5000
    """Steps between validations, which happen at checkpoints."""
    checkpoint_every: int = 500
    """Steps between checkpoints."""
    workers: int = 0
    """Processes that read and augment scans ahead, for each training process."""
    budget: str = ""
    """How the benchmark describes this training; by default, in epochs, scans and descriptions."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in (*COUNTS, "checkpoint_every", "max_scans"):
            self._check_at_least(name, 1)
        for name in (*RATES, "seed", "workers"):
            self._check_at_least(name, 0)
        if not self.texts:
            raise InputError("texts must name at least one description file")
        if self.frozen != "nothing" and self.start_from is None:
            raise InputError(f"a frozen {self.frozen} needs weights: give --start-from")

    @property
    def architecture(self) -> Architecture:
        return Architecture(**{field.name: getattr(self, field.name) for field in fields(Architecture)})

    def fixed(self) -> dict[str, Any]:
        """The settings that decide the result, as plain data."""
        values = {field.name: getattr(self, field.name) for field in fields(self) if field.name not in FREE_TO_CHANGE}
        return values | {"validation_set": self.validation_set and self.validation_set.resolve().name}

    def _check_at_least(self, name: str, least: int) -> None:
        if (value := getattr(self, name)) is not None and not least <= value < math.inf:
            raise InputError(f"{name.replace('_', '-')} must be at least {least}, not {value}")
