"""Time each reader beside the libraries that open the same file, on generated inputs.

    python benchmarks/readers.py [--large POINTS] [--memory POINTS] [--textured GLB]

Times are CPU seconds, the best of a few runs, with imports left out. Each reader must deliver the points and
colours as arrays; ours also checks the file and whether a mesh needs sampling.
"""

import argparse
import importlib.util
import io
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import laspy
import numpy as np
import trimesh
from PIL import Image
from pypcd4 import Encoding, PointCloud

from cross3dvg.scans.reading import read_mesh, read_scan
from cross3dvg.scans.scan import Scan
from cross3dvg.scans.writing import write_scan

SMALL, LARGE = 50_000, 1_000_000
SECONDS_TO_REPEAT = 0.5
Peers = dict[str, Callable[[Path], object]]


def terrain(count: int) -> Scan:
    """A dense, coloured mesh of about `count` vertices, as tall as a room."""
    side, rng = math.isqrt(count), np.random.default_rng(0)
    x, y = np.indices((side, side), np.int32).reshape(2, -1)
    points = np.column_stack([x * 0.02, y * 0.02, np.sin(x * 0.03) + np.cos(y * 0.02) / 2 + rng.random(len(x)) / 200])
    corners = np.flatnonzero((x < side - 1) & (y < side - 1))[:, None]
    faces = np.vstack([corners + np.array([0, side, side + 1]), corners + np.array([0, side + 1, 1])])
    return Scan(points, rng.integers(0, 256, points.shape, np.uint8), faces)


def _save_las(path: Path, scan: Scan) -> None:
    assert scan.colors is not None
    las = laspy.create(point_format=2)
    las.header.scales = [1e-4] * 3
    las.xyz = scan.points
    for name, channel in zip(("red", "green", "blue"), scan.colors.T, strict=True):
        las[name] = channel
    las.write(path)


def _with_trimesh(path: Path) -> object:
    (geometry,) = trimesh.load_scene(path, process=False).geometry.values()
    return geometry.vertices, geometry.visual.vertex_colors


def _with_pypcd4(path: Path) -> object:
    cloud = PointCloud.from_path(path)
    return cloud.numpy(("x", "y", "z")).astype(float), cloud.decode_rgb(cloud.pc_data["rgb"].copy())


def _with_laspy(path: Path) -> object:
    las = laspy.read(path)
    return las.xyz, np.column_stack([las.red, las.green, las.blue]).astype(np.uint8)


def _split(table: np.ndarray) -> object:
    return table[:, :3].copy(), table[:, 3:].astype(np.uint8)


def _inputs(folder: Path, scan: Scan) -> Iterator[tuple[str, Path, Peers]]:
    assert scan.colors is not None
    cloud = Scan(scan.points, scan.colors)
    mesh = trimesh.Trimesh(scan.points, scan.faces, vertex_colors=scan.colors, process=False)
    packed = np.column_stack([scan.points, PointCloud.encode_rgb(scan.colors)]).astype(np.float32)
    meshes: Peers = {"trimesh": _with_trimesh}
    clouds = dict(meshes)
    pcds: Peers = {"pypcd4": _with_pypcd4}
    texts: Peers = {"numpy": lambda path: _split(np.loadtxt(path))}
    if importlib.util.find_spec("open3d"):
        import open3d

        meshes["open3d"] = open3d.io.read_triangle_mesh
        clouds["open3d"] = pcds["open3d"] = open3d.io.read_point_cloud
        texts["open3d"] = lambda path: open3d.io.read_point_cloud(path, format="xyzrgb")
    forms: list[tuple[str, str, Callable[[Path], object], Peers]] = [
        ("PLY points", ".ply", lambda path: write_scan(path, cloud), clouds),
        ("PLY mesh", ".ply", lambda path: write_scan(path, scan), meshes),
        ("ASCII PLY mesh", ".ply", lambda path: mesh.export(path, encoding="ascii"), meshes),
        ("OBJ", ".obj", mesh.export, meshes),
        ("GLB", ".glb", mesh.export, meshes),
        ("STL", ".stl", mesh.export, {"trimesh": lambda path: trimesh.load_mesh(path, process=False)}),
        (
            "compressed PCD",
            ".pcd",
            lambda path: PointCloud.from_xyzrgb_points(packed).save(path, Encoding.BINARY_COMPRESSED),
            pcds,
        ),
        ("LAS", ".las", lambda path: _save_las(path, scan), {"laspy": _with_laspy}),
        ("LAZ", ".laz", lambda path: _save_las(path, scan), {"laspy": _with_laspy}),
        ("NPY", ".npy", lambda path: write_scan(path, cloud), {"numpy": lambda path: _split(np.load(path))}),
        ("XYZ", ".xyz", lambda path: write_scan(path, cloud), texts),
    ]
    for name, suffix, save, peers in forms:
        save(folder / f"scan{suffix}")
        yield name, folder / f"scan{suffix}", peers


def _best_seconds(read: Callable[[Path], object], path: Path) -> float:
    times: list[float] = []
    while len(times) < 5 and sum(times) < SECONDS_TO_REPEAT:
        start = time.process_time()
        read(path)
        times.append(time.process_time() - start)
    return min(times)


def measure(sizes: tuple[int, ...] = (SMALL, LARGE)) -> list[dict[str, Any]]:
    """A row a format and size: format, points, megabytes, seconds, and the fastest peer with its peer_seconds."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for scan in map(terrain, sizes):
            for name, path, peers in _inputs(Path(folder), scan):
                peer_seconds, peer = min((_best_seconds(read, path), peer) for peer, read in peers.items())
                row = {"format": name, "points": len(scan.points), "megabytes": path.stat().st_size / 1e6}
                rows.append(
                    row | {"seconds": _best_seconds(read_scan, path), "peer": peer, "peer_seconds": peer_seconds}
                )
    return rows


def _save_textured(path: Path) -> None:
    """A coarse mesh under a 4096-pixel JPEG, as phones export them."""
    scan, rng, stream = terrain(24_000), np.random.default_rng(0), io.BytesIO()
    Image.fromarray(rng.integers(0, 256, (200, 200, 3), np.uint8)).resize((4096, 4096)).save(stream, "JPEG")
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.open(stream))
    visual = trimesh.visual.TextureVisuals(scan.points[:, :2] / scan.points[:, :2].max(), material)
    scan.points[::2, 2] += 0.3
    trimesh.Trimesh(scan.points[:, [0, 2, 1]] * [2, 1, 0.5], scan.faces, visual=visual, process=False).export(path)


def measure_textured(path: Path) -> list[tuple[str, float, float]]:
    """The work, our seconds, and trimesh's for the same. Neither decodes a texture until colours are asked for."""

    def load(path: Path) -> list[trimesh.Trimesh]:
        return list(trimesh.load_scene(path, process=False).geometry.values())

    scan = read_scan(path)

    def sample(path: Path, colored: bool) -> object:
        meshes = load(path)
        for mesh in meshes if colored else ():
            mesh.visual.material = mesh.visual.material.to_simple()
        return [
            trimesh.sample.sample_surface(mesh, scan.sampled // len(meshes), sample_color=colored) for mesh in meshes
        ]

    jobs: list[tuple[str, Callable[[Path], object], Callable[[Path], object]]] = [
        ("vertices and faces", read_mesh, load),
        (f"with {scan.sampled:,} sampled points", read_scan, lambda path: sample(path, False)),
        ("and their colours", lambda path: read_scan(path).colors, lambda path: sample(path, True)),
    ]
    return [(name, _best_seconds(ours, path), _best_seconds(theirs, path)) for name, ours, theirs in jobs]


def measure_memory(points: int = 10_000_000) -> dict[str, float]:
    """Seconds and peak memory of a fresh process that reads a coloured binary PLY. Needs Linux."""
    script = (
        "import re, sys, time; from cross3dvg.scans.reading import read_scan;"
        "start = time.process_time(); read_scan(sys.argv[1]);"
        r"print(time.process_time() - start, re.search(r'VmHWM:\s*(\d+)', open('/proc/self/status').read())[1])"
    )
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "floor.ply"
        write_scan(path, Scan(rng.random((points, 3), np.float32), rng.integers(0, 256, (points, 3), np.uint8)))
        seconds, kibibytes = map(float, subprocess.check_output([sys.executable, "-c", script, path]).split())
    return {"points": points, "seconds": seconds, "peak_mib": kibibytes / 1024}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--large", type=int, default=LARGE, metavar="POINTS")
    parser.add_argument("--memory", type=int, default=10_000_000, metavar="POINTS")
    parser.add_argument("--textured", type=Path, metavar="GLB", help="a phone's mesh, in place of a generated one")
    arguments = parser.parse_args()
    print("| Textured GLB | Ours, ms | trimesh, ms |\n| --- | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        if arguments.textured is None:
            _save_textured(Path(folder) / "room.glb")
        for name, ours, theirs in measure_textured(arguments.textured or Path(folder) / "room.glb"):
            print(f"| {name} | {1000 * ours:.1f} | {1000 * theirs:.1f} |")
    print()
    print("| Format | Points | MB | Ours, ms | Fastest peer, ms |\n| --- | ---: | ---: | ---: | ---: |")
    for row in measure((SMALL, arguments.large)):
        print(
            f"| {row['format']} | {row['points']:,} | {row['megabytes']:.1f} | {1000 * row['seconds']:.1f} "
            f"| {1000 * row['peer_seconds']:.1f} ({row['peer']}) |"
        )
    print(
        "\n{points:,} points from a PLY: {seconds:.2f} s, {peak_mib:.0f} MiB at peak".format(
            **measure_memory(arguments.memory)
        )
    )


if __name__ == "__main__":
    main()
