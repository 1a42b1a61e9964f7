"""The glTF container: a JSON header, and the buffers, views and accessors that it describes."""

import base64
import json
import struct
from typing import Any
from urllib.parse import unquote

import numpy as np

from cross3dvg.scans.limits import MAX_FACES, check_count, check_promise
from cross3dvg.scans.storage import Location, folder_of, read_bytes, referenced

TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
COMPONENTS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
MESHOPT = ("EXT_meshopt_compression", "KHR_meshopt_compression")
MAX_MESHOPT_RATIO = 1100
"""Rows that are all alike pack a thousand to one."""
MAX_NUMBERS_PER_BYTE = 200
"""Several times what Draco achieves."""

Entry = dict[str, Any]


def extension(entry: Entry, *names: str) -> Entry:
    """The first of these extensions that the entry has; empty if none."""
    extensions = entry.get("extensions", {})
    return next((extensions[name] for name in names if name in extensions), {})


class Document:
    def __init__(self, file: Location) -> None:
        data = read_bytes(file)
        self.folder = folder_of(file)
        self._size = len(data)
        self._buffers: dict[int, memoryview] = {}
        self._views: dict[int, memoryview] = {}
        if data.startswith(b"glTF"):
            self.header, self._chunk = _split_glb(data)
        elif file.name.lower().endswith(".glb"):
            raise ValueError("not a GLB file: it does not begin with 'glTF'")
        else:
            self.header, self._chunk = json.loads(data), memoryview(b"")
        if (version := str(self.header.get("asset", {}).get("version", "2"))).startswith("1"):
            raise ValueError(f"is glTF version {version}; only version 2 can be read")

    def at(self, uri: str) -> bytes:
        """What the address holds itself, or a file in the scan's own folder."""
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        file = referenced(self.folder, unquote(uri))
        if file is None:
            raise ValueError(f"needs {uri[:200]!r}, which is not in its folder; a .glb holds everything in one file")
        return read_bytes(file)

    def view(self, index: int) -> memoryview:
        if index not in self._views:
            view = self.header["bufferViews"][index]
            packed = extension(view, *MESHOPT)
            self._views[index] = _unpack(self._slice(packed), packed) if packed else self._slice(view)
        return self._views[index]

    def _slice(self, view: Entry) -> memoryview:
        if (index := view["buffer"]) not in self._buffers:
            buffer = self.header["buffers"][index]
            self._buffers[index] = memoryview(self.at(buffer["uri"])) if "uri" in buffer else self._chunk
            check_promise(buffer["byteLength"], len(self._buffers[index]), f"bytes in buffer {index}")
        start = view.get("byteOffset", 0)
        check_promise(start + view["byteLength"], len(self._buffers[index]), f"bytes in buffer {index}")
        return self._buffers[index][start : start + view["byteLength"]]

    def accessor(self, index: int) -> np.ndarray:
        """Its rows, in their stored type."""
        accessor = self.header["accessors"][index]
        kind, shape = accessor["componentType"], (accessor["count"], COMPONENTS[accessor["type"]])
        check_count(shape[0], 3 * MAX_FACES, "rows of data")
        if "bufferView" in accessor:
            rows = self._rows(accessor, kind, shape)
        else:
            self.check_plausible(shape[0] * shape[1])
            rows = np.zeros(shape, TYPES[kind])
        if sparse := accessor.get("sparse"):
            changed = self._rows(sparse["indices"], sparse["indices"]["componentType"], (sparse["count"], 1))
            rows = rows.copy()
            rows[changed[:, 0]] = self._rows(sparse["values"], kind, (sparse["count"], shape[1]))
        return rows

    def numbers(self, index: int, stored: np.ndarray | None = None) -> np.ndarray:
        """An accessor's rows as what they stand for: whole numbers may be fractions of their type's range."""
        rows = self.accessor(index) if stored is None else stored
        if rows.dtype.kind == "f" or not self.header["accessors"][index].get("normalized"):
            return rows
        return np.maximum(rows / np.float32(np.iinfo(rows.dtype).max), -1)

    def check_plausible(self, numbers: int) -> None:
        size = self._size + sum(map(len, self._buffers.values()))
        if numbers > MAX_NUMBERS_PER_BYTE * size:
            raise ValueError(f"the header promises far more data than its {size:,} bytes can hold")

    def _rows(self, place: Entry, kind: int, shape: tuple[int, int]) -> np.ndarray:
        view, dtype, start = self.view(place["bufferView"]), np.dtype(TYPES[kind]), place.get("byteOffset", 0)
        width = shape[1] * dtype.itemsize
        stride = max(self.header["bufferViews"][place["bufferView"]].get("byteStride", 0), width)
        check_promise(start + stride * (shape[0] - 1) + width, len(view), "bytes in a buffer view")
        return np.ndarray(shape, dtype, view, start, (stride, dtype.itemsize))


def _split_glb(data: bytes) -> tuple[Entry, memoryview]:
    check_promise(20, len(data), "bytes")
    version, length, json_length = struct.unpack_from("<3I", data, 4)
    if version != 2:
        raise ValueError(f"is glTF version {version}; only version 2 can be read")
    check_promise(max(length, 20 + json_length), len(data), "bytes")
    return json.loads(data[20 : 20 + json_length].rstrip(b"\0")), memoryview(data)[28 + json_length :]


def _unpack(data: memoryview, packed: Entry) -> memoryview:
    import meshopt

    count, stride = packed["count"], packed["byteStride"]
    check_count(count * stride, MAX_MESHOPT_RATIO * len(data), "unpacked bytes")
    return meshopt.decode_gltf_buffer(bytes(data), count, stride, packed["mode"], packed.get("filter")).data.cast("B")
