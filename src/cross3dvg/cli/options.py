"""Options that the commands which index a scan share."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

from cross3dvg.grounding.grounder import Grounder
from cross3dvg.grounding.scene import Scene


@dataclass(frozen=True)
class _Indexing:
    """How the scan is read."""

    model: Path | None = None
    """A folder from 'train' or 'import-weights', in place of the bundled model."""
    frames: Path | None = None
    """Posed photographs of the scan, if they are not beside it."""
    up: str | None = None
    """The axis that points up, such as y or -z, or a vector such as 0,0.2,9.8, in place of finding it."""
    unit: str | None = None
    """m, cm, mm, ft, in, or the metres in one unit, in place of finding it."""
    no_align: bool = False
    """Take the input as metres, z up, with walls along the axes, and give axis-aligned boxes."""
    appearance: Literal["pictures", "always"] = "pictures"
    """Look at the scan's photographs and textures, or always: at coloured points too."""
    no_appearance: bool = False
    """Go by shape alone, which is much faster."""

    def grounder(self) -> Grounder:
        always = self.appearance == "always" and not self.no_appearance
        return Grounder.load(self.model, appearance="always" if always else not self.no_appearance)

    def index_options(self) -> dict[str, Any]:
        return {"align": not self.no_align, "up": self.up, "unit": self.unit, "frames": self.frames}

    def scene(self, scan: Path, previous: Path | None = None) -> Scene:
        scene = self.grounder().index(scan, **self.index_options(), previous=previous)
        for note in scene.notes:
            logging.getLogger(__name__).info("%s", note)
        return scene


Indexing = Annotated[_Indexing, tyro.conf.arg(name="")]
USUAL_INDEXING = _Indexing()
