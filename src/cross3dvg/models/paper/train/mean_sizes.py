"""Each class's mean box size, from which a detector measures its boxes."""

import pickletools
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from jaxtyping import Float

from cross3dvg.datasets.classes import OTHERS, SCANNET200_IDS, ClassSet, class_set
from cross3dvg.datasets.sets import PreparedSet
from cross3dvg.errors import InputError
from cross3dvg.geometry.boxes import sizes

MeanSizes = Float[np.ndarray, "classes 3"]

SMALLEST_SIDE = 0.01
SCANREFER_MEAN_SIZES = np.array([
    (0.775, 0.949, 0.965), (1.869, 1.832, 1.192), (0.612, 0.619, 0.705), (1.441, 1.605, 0.837), (1.048, 1.202, 0.635),
    (0.561, 0.608, 1.720), (1.079, 0.820, 1.169), (0.842, 1.350, 1.690), (0.231, 0.476, 0.566), (1.455, 1.971, 0.286),
    (1.079, 1.537, 0.865), (1.431, 0.769, 1.650), (0.630, 0.709, 1.314), (0.439, 0.416, 1.700), (0.585, 0.579, 0.720),
    (0.512, 0.510, 0.313), (1.173, 1.060, 0.518), (0.433, 0.519, 0.484),
])  # fmt: skip
"""Of ScanNet's 18 classes, as the public VoteNet learnt them."""


def means_by_class(labels: Sequence[str], box_sizes: Float[np.ndarray, "boxes 3"], classes: ClassSet) -> MeanSizes:
    """A class with no box takes the mean of all."""
    indices = np.array([classes.index(label) for label in labels])
    groups = (box_sizes[indices == index] for index in range(len(classes)))
    return np.maximum([(group if len(group) else box_sizes).mean(0) for group in groups], SMALLEST_SIDE)


def means_of_set(prepared: PreparedSet, scan_ids: Iterable[str], classes: ClassSet) -> MeanSizes:
    if not (tables := [prepared.table(scan_id) for scan_id in scan_ids]):
        raise InputError(f"{prepared.folder}: it has no object tables")
    labels = [label for table in tables for label in table.labels]
    return means_by_class(labels, np.concatenate([sizes(table.bounds) for table in tables]), classes)


def read_mean_sizes(path: Path, class_set_name: str) -> MeanSizes:
    """From a prepared set, an array in a .npz or .npy file, or the authors' bbox_size.pkl."""
    if path.is_dir():
        prepared = PreparedSet(path)
        return means_of_set(prepared, prepared.table_ids(), prepared.classes(class_set_name))
    try:
        means = _means_of_authors_table(path, class_set_name) if path.suffix.lower() == ".pkl" else _read_array(path)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: not one array of sizes (.npz, .npy), nor the authors' bbox_size.pkl") from error
    count = len(class_set(class_set_name))
    if means.shape != (count, 3) or not (np.isfinite(means) & (means > 0)).all():
        raise InputError(f"{path}: expected positive sizes of shape ({count}, 3); its shape is {means.shape}")
    return means


def _read_array(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        loaded = np.load(file)
        (array,) = [loaded] if isinstance(loaded, np.ndarray) else loaded.values()
    return array.astype(float)


def _means_of_authors_table(path: Path, class_set_name: str) -> MeanSizes:
    """The file is a pickled pandas table. It is parsed, never run: its two largest buffers are the columns."""
    buffers = [value for _, value, _ in pickletools.genops(path.read_bytes()) if isinstance(value, bytearray)]
    extents, ids = sorted(buffers, key=len, reverse=True)[:2]
    label_ids = np.frombuffer(ids, "<i8")
    box_sizes = np.frombuffer(extents, "<f8").reshape(3, len(label_ids)).T
    names = {label_id: name for name, label_id in SCANNET200_IDS.items()}
    classes = class_set(class_set_name)
    # ScanNet200's names are exact, so no name rule applies.
    exact = replace(classes, official={name: name for name in classes.names})
    return means_by_class([names.get(label_id, OTHERS) for label_id in label_ids.tolist()], box_sizes, exact)
