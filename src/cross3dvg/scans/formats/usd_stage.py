"""Open a USD stage through usd-core, and walk its visible shapes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from cross3dvg.errors import require_extra
from cross3dvg.files import note_read
from cross3dvg.scans.placing import Placement
from cross3dvg.scans.storage import Location, on_disk, open_zip

UNITS = {1.0: "m", 0.01: "cm", 0.001: "mm", 0.3048: "ft", 0.0254: "in"}
CUBE_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
CUBE_SIDES = np.array([0, 1, 3, 2, 4, 6, 7, 5, 0, 4, 5, 1, 2, 3, 7, 6, 0, 2, 6, 4, 1, 5, 7, 3])


@contextmanager
def opened(file: Location) -> Iterator[Any]:
    """The stage, if all its layers lie in the file's own folder."""
    require_extra("usd", "pxr")
    from pxr import Ar, Tf, Usd, UsdUtils

    path = on_disk(file, "a USD file").resolve()
    if path.suffix.lower() == ".usdz":
        open_zip(path)  # For its limits, and its plainer messages.
    quiet = UsdUtils.CoalescingDiagnosticDelegate()  # It keeps the library's warnings off the terminal.
    try:
        stage = Usd.Stage.Open(str(path))
        for layer in (layer for layer in stage.GetUsedLayers() if not layer.anonymous):
            home = Path(Ar.SplitPackageRelativePathOuter(layer.realPath)[0])
            if not home.resolve().is_relative_to(path.parent):
                raise ValueError(
                    f"needs {home.name!r}, which is not in its folder; a .usdz holds everything in one file"
                )
            note_read(home)
        if faults := stage.GetCompositionErrors():
            raise ValueError(f"a part of it is missing or damaged: {' '.join(str(faults[0]).split())[:200]}")
        yield stage
    except Tf.ErrorException as error:
        cause = " ".join(error.args[0].commentary.split())[:200]
        raise ValueError(f"truncated, damaged or not a USD file: {cause}") from error
    finally:
        del quiet


def conventions(stage: Any) -> tuple[str, str | None]:
    """Up and the unit."""
    from pxr import UsdGeom

    metres = UsdGeom.GetStageMetersPerUnit(stage) if UsdGeom.StageHasAuthoredMetersPerUnit(stage) else 0
    return "+" + UsdGeom.GetStageUpAxis(stage).lower(), UNITS.get(round(metres, 6))


def value_of(attribute: Any) -> Any:
    """Of an animated attribute, the first."""
    from pxr import Usd

    return attribute.Get(Usd.TimeCode.EarliestTime()) if attribute else None


def shapes(stage: Any) -> Iterator[tuple[Any, np.ndarray, Placement]]:
    """Each mesh, cloud and cube that viewers show, with its own points and its place in the world."""
    from pxr import Usd, UsdGeom

    placements = UsdGeom.XformCache(Usd.TimeCode.EarliestTime())
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        if prim.GetTypeName() not in ("Mesh", "Points", "Cube"):
            continue
        shape = UsdGeom.Imageable(prim)
        if shape.ComputeVisibility() == "invisible" or shape.ComputePurpose() in ("guide", "proxy"):
            continue
        is_cube = prim.GetTypeName() == "Cube"
        points = (
            CUBE_CORNERS * value_of(prim.GetAttribute("size")) if is_cube else value_of(prim.GetAttribute("points"))
        )
        if points is not None and len(points):
            yield prim, np.asarray(points), np.array(placements.GetLocalToWorldTransform(prim)).T
