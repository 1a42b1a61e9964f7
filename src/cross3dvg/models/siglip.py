"""SigLIP 2's image tower on ONNX Runtime. Only the graph is bundled; its weights are fetched once and made 8-bit."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from cross3dvg import hub
from cross3dvg.errors import InputError
from cross3dvg.files import replacing
from cross3dvg.models.default.files import read_weights
from cross3dvg.models.runtime import OnnxNetwork
from cross3dvg.progress import track
from cross3dvg.scans.images import Pixels

SIGLIP, REVISION = "google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
WEIGHTS = "model.safetensors"
WHOLE = hub.HubFile(SIGLIP, WEIGHTS, REVISION)
HEADER = hub.HubFile(SIGLIP, WEIGHTS, REVISION, (0, 49_024))
TOWER = hub.HubFile(SIGLIP, WEIGHTS, REVISION, (1_129_264_008, 1_500_800_904))
PREFIX = "vision_model."
PROBE_DIGEST = "dbe1484082d353334631d3d120a0ab3f"
"""Of one small weight, which tells this model from others of its shape."""
GRAPH = Path(__file__).with_name("siglip.onnx")
SIDE, PATCH, WIDTH = 224, 16, 768
PATCHES_A_SIDE = SIDE // PATCH
BACKGROUND = 0.02
"""How much a patch that an object is not on counts towards its vector."""
STEPS = 63
"""With larger steps, sums of products overflow 16 bits on processors that lack VNNI."""
MOST_THREADS = 8

Vectors = Float[np.ndarray, "items width"]
Tensors = Mapping[str, np.ndarray]


class Picture(NamedTuple):
    pixels: Pixels
    """A square of SIDE."""
    patches: Bool[np.ndarray, "objects rows columns"]
    """Where each object shows, on a grid of PATCHES_A_SIDE."""


class ImageTower:
    """Unit vectors of objects. They are cached by content, and the network is loaded only when one is missing."""

    def __init__(self, folder: Path | None = None) -> None:
        """`folder` holds a copy of the model, in place of the hub."""
        self._folder = folder
        self._cache = hub.cache_folder() / SIGLIP / REVISION / _digest(GRAPH.read_bytes())
        self.vectors_folder = self._cache / "vectors"

    def embed_pictures(self, pictures: Iterable[Picture]) -> list[Vectors]:
        """Each is run once. The last layer then attends to each object's patches in turn."""
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
            jobs = []
            for picture in pictures:
                path = self.vectors_folder / _digest(picture.pixels.tobytes() + picture.patches.tobytes())
                if path.is_file() and path.stat().st_size == 4 * WIDTH * len(picture.patches):
                    jobs.append(pool.submit(np.fromfile, path, np.float32))
                else:
                    jobs.append(pool.submit(_run, self.network, picture, path))
            return [job.result().reshape(-1, WIDTH) for job in track(jobs, "Looking at objects")]

    @cached_property
    def network(self) -> OnnxNetwork:
        """Raises an InputError if the weights can be neither found nor fetched."""
        from safetensors.numpy import save

        path = self._cache / WEIGHTS
        with suppress(InputError):
            return OnnxNetwork(GRAPH, read_weights(path))
        weights = image_weights(self._tensors())
        with suppress(InputError), replacing(path) as scratch:  # A read-only cache only costs time.
            scratch.write_bytes(save(weights))
        return OnnxNetwork(GRAPH, weights)

    def _tensors(self) -> Tensors:
        if whole := self._folder / WEIGHTS if self._folder else WHOLE.cached():
            return read_weights(whole, PREFIX)
        header = HEADER.download().read_bytes()
        assert TOWER.span
        tower, start = np.memmap(TOWER.download(), np.uint8, "r"), TOWER.span[0] - len(header)
        return {
            name: tower[slice(*np.subtract(entry["data_offsets"], start))].view("<f4").reshape(entry["shape"])
            for name, entry in json.loads(header[8:]).items()
            if name.startswith(PREFIX)
        }


def holds_siglip(folder: Path) -> bool:
    """Whether the folder is a copy of this very model."""
    try:
        probes = read_weights(folder / WEIGHTS, f"{PREFIX}head.probe")
    except (InputError, TypeError):  # NumPy has no bfloat16.
        return False
    return [_digest(probe.tobytes()) for probe in probes.values()] == [PROBE_DIGEST]


def image_weights(tensors: Tensors) -> dict[str, np.ndarray]:
    """The published tensors, under the names that the graph has for them."""
    named = {name.removeprefix(PREFIX): values for name, values in tensors.items()}
    matrices, biases = (np.split(named.pop(f"head.attention.in_proj_{part}"), 3) for part in ("weight", "bias"))
    query = named.pop("head.probe") @ matrices[0].T + biases[0]
    for name, matrix, bias in zip("kv", matrices[1:], biases[1:], strict=True):
        named |= {f"head.attention.{name}_proj.weight": matrix, f"head.attention.{name}_proj.bias": bias}
    patches = named.pop("embeddings.patch_embedding.weight").transpose(2, 3, 1, 0).reshape(-1, WIDTH)
    places = named.pop("embeddings.position_embedding.weight") + named.pop("embeddings.patch_embedding.bias")
    return quantised(named) | {"query": query, "patches": np.ascontiguousarray(patches), "places": places}


def quantised(tensors: Tensors) -> dict[str, np.ndarray]:
    """Each matrix becomes whole steps, transposed, and a scale for each of its outputs."""
    weights = {}
    for name, values in tensors.items():
        if values.ndim == 2:
            scales = np.maximum(np.abs(values).max(1), 1e-12) / STEPS
            weights[f"{name}.scales"], values = scales, np.rint(values / scales[:, None]).astype(np.int8).T
        weights[name] = np.array(values, order="C")
    return weights


def _run(network: OnnxNetwork, picture: Picture, path: Path) -> Vectors:
    cut = picture.pixels.reshape(PATCHES_A_SIDE, PATCH, PATCHES_A_SIDE, -1).swapaxes(1, 2).reshape(1, -1, WIDTH)
    focus = np.maximum(picture.patches.reshape(len(picture.patches), -1), np.float32(BACKGROUND))
    vectors = network({"pixels": cut / np.float32(127.5) - 1, "focus": focus})["vectors"][0]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    with suppress(InputError), replacing(path) as scratch:
        vectors.tofile(scratch)
    return vectors


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
