"""Open any scan."""

from pathlib import Path

import numpy as np

from cross3dvg.scans.scan import Scan


def read_scan(source: str | Path | np.ndarray, frames: str | Path | None = None) -> Scan:
    if isinstance(source, np.ndarray):
        return Scan(source[:, :3].astype(float), source[:, 3:].astype(np.uint8) if source.shape[1] == 6 else None)
    return read_labelled_ply(Path(source))[0]


def read_labelled_ply(path: Path) -> tuple[Scan, np.ndarray]:
    """A scan with each point's `objectId`, for datasets alone."""
    import trimesh

    raw = trimesh.load(path, process=False).metadata["_ply_raw"]["vertex"]["data"]
    colors = np.column_stack([raw[c] for c in ("red", "green", "blue")]) if "red" in raw.dtype.names else None
    ids = raw["objectId"] if "objectId" in raw.dtype.names else np.full(len(raw), -1)
    return Scan(np.column_stack([raw[c] for c in "xyz"]).astype(float), colors, name=path.stem), ids
