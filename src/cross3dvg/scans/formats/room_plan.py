"""Apple RoomPlan's USDZ, which holds no scan but a named box for each wall, door and piece of furniture."""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from cross3dvg.scans.formats.usd_stage import conventions, opened, shapes
from cross3dvg.scans.placing import Placement, transformed
from cross3dvg.scans.storage import Location

LABELS = {"storage": "cabinet", "television": "tv", "washerdryer": "washing machine", "opening": "doorway"}
"""Its other categories are ordinary words."""


def read(file: Location) -> dict[str, Any] | None:
    """As an objects JSON; None for any other stage."""
    with opened(file) as stage:
        parts = defaultdict(list)
        for prim, points, placement in shapes(stage):
            if (owner := _owner(prim)) is not None:
                parts[owner].append((transformed(points, placement), placement))
        records, seen = {}, set()
        for owner, pieces in parts.items():
            # An export may hold each thing twice, as a box and as a mesh.
            if (identity := owner.GetCustomDataByKey("UUID") or owner.GetPath()) not in seen:
                seen.add(identity)
                name = str(owner.GetPath()) if owner.GetName() in records else owner.GetName()
                box = _box(np.concatenate([points for points, _ in pieces]), pieces[0][1])
                records[name] = {"id": name, "label": _label(str(owner.GetCustomDataByKey("Category"))), **box}
        up, unit = conventions(stage)
    return {"up": up, "unit": unit or "m", "objects": list(records.values())} if records else None


def _owner(prim: Any) -> Any:
    while prim and not prim.HasCustomDataKey("Category"):
        prim = prim.GetParent()
    return prim or None


def _label(category: str) -> str:
    """Details follow in brackets, as in "Door(Isopen: False)"."""
    name = re.sub(r"[\W\d_]", "", category.partition("(")[0]).lower()
    return LABELS.get(name, name or "object")


def _box(points: np.ndarray, placement: Placement) -> dict[str, Any]:
    # The nearest rotation: a placement may stretch, mirror, or flatten a wall to nothing.
    left, _, right = np.linalg.svd(placement[:3, :3])
    rotation = left @ right
    rotation[:, 2] *= np.sign(np.linalg.det(rotation))
    along = points @ rotation
    low, high = along.min(0), along.max(0)
    return {
        "center": (rotation @ (low + high) / 2).tolist(),
        "size": (high - low).tolist(),
        "rotation": rotation.tolist(),
    }
