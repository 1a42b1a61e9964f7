"""Photograph an empty box of a room, and save the frames as each dataset and app does."""

import io
import json
import shutil
import struct
import zlib
from typing import NamedTuple

import lzfse
import numpy as np
import OpenEXR
from PIL import Image
from scipy.spatial.transform import Rotation

HALF_SIZE = np.array([2.0, 1.3, 1.6])
"""The room is centred on the origin, with +y up."""
SIZE, DEPTH_SIZE = (160, 120), (80, 60)
K = np.array([[150.0, 0, 82], [0, 140, 58], [0, 0, 1]])
DEPTH_K = K * [[0.5], [0.5], [1]]
FLIP = np.diag([1, -1, -1, 1])
FRAME_COUNT = 4


class Shot(NamedTuple):
    pose: np.ndarray
    color: np.ndarray
    depth: np.ndarray


def paint(points):
    return 128 + 110 * points / HALF_SIZE


def distance_to_walls(points):
    return np.abs((np.abs(points) - HALF_SIZE).max(1))


def wall_points(count):
    rays = np.random.default_rng(0).normal(size=(count, 3))
    return rays / np.abs(rays / HALF_SIZE).max(1, keepdims=True)


def _cast(pose, intrinsics, size):
    columns, rows = np.meshgrid(*map(np.arange, size))
    rays = np.stack([columns, rows, np.ones_like(rows)], -1) @ np.linalg.inv(intrinsics).T @ pose[:3, :3].T
    depth = ((np.sign(rays) * HALF_SIZE - pose[:3, 3]) / rays).min(-1)
    return depth, pose[:3, 3] + rays * depth[..., None]


def shots(roll=0):
    result = []
    for index in range(FRAME_COUNT):
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_euler("YXZ", [20 + 85 * index, 12, 180 + roll], degrees=True).as_matrix()
        pose[:3, 3] = [0.3 - 0.2 * index, 0.1, 0.2]
        color = paint(_cast(pose, K, SIZE)[1]).round().astype(np.uint8)
        result.append(Shot(pose, color, _cast(pose, DEPTH_K, DEPTH_SIZE)[0]))
    return result


def encode(pixels, kind="JPEG"):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, kind, quality=95)
    return stream.getvalue()


def _millimetres(depth):
    return (depth * 1000).round().astype(np.uint16)


def _png(depth):
    return encode(_millimetres(depth), "PNG")


def _matrix(matrix, between="\n"):
    return between.join(" ".join(map(str, row)) for row in matrix.tolist())


def _padded(intrinsics):
    return np.block([[intrinsics, np.zeros((3, 1))], [np.array([[0, 0, 0, 1]])]])


def _save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        content = json.dumps(content) if isinstance(content, dict) else content
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def _zipped(folder, path):
    shutil.move(shutil.make_archive(folder, "zip", folder), path)
    shutil.rmtree(folder)
    return path


def _numbered(shots, color, depth, pose, step=1, pack_depth=_png):
    files = {}
    for index, shot in enumerate(shots):
        names = (name.format(index * step) for name in (color, depth, pose))
        files |= zip(names, (encode(shot.color), pack_depth(shot.depth), _matrix(shot.pose)), strict=True)
    return files


def posed_images(folder, shots):
    files = _numbered(shots, "{:05d}.jpg", "{:05d}.png", "{:05d}.txt")
    return _save(folder, files | {"intrinsic.txt": _matrix(_padded(K))})


def frames_square(folder, shots):
    _save(folder, {"intrinsics.txt": _matrix(_padded(K))})
    return _save(folder / "scene", _numbered(shots, "color/{}.jpg", "depth/{}.png", "pose/{}.txt", step=40))


def sens_export(folder, shots):
    files = {"intrinsic/intrinsic_color.txt": _matrix(_padded(K)), "intrinsic/intrinsic_depth.txt": _matrix(DEPTH_K)}
    return _save(folder, files | _numbered(shots, "color/{}.jpg", "depth/{}.png", "pose/{}.txt"))


def seven_scenes(folder, shots):
    files = _numbered(shots, "frame-{:06d}.color.jpg", "frame-{:06d}.depth.png", "frame-{:06d}.pose.txt")
    return _save(folder, files | {"camera-intrinsics.txt": _matrix(K)})


def sequence(folder, shots):
    def pgm(depth):
        return b"P5\n# in millimetres\n%d %d\n65535\n" % DEPTH_SIZE + _millimetres(depth).astype(">u2").tobytes()

    info = (
        f"m_colorWidth = {SIZE[0]}\nm_colorHeight = {SIZE[1]}\nm_depthShift = 1000\nm_frames.size = 99\n"
        f"m_calibrationColorIntrinsic = {_matrix(_padded(K), ' ')} \n"
        f"m_calibrationDepthIntrinsic = {_matrix(_padded(DEPTH_K), ' ')} \n"
    )
    files = _numbered(shots, "frame-{:06d}.color.jpg", "frame-{:06d}.depth.pgm", "frame-{:06d}.pose.txt", 5, pgm)
    return _save(folder / "sequence", files | {"_info.txt": info})


def sequence_zip(folder, shots):
    return _zipped(sequence(folder, shots), folder / "sequence.zip")


def sens(folder, shots):
    matrices = np.stack([_padded(K), np.eye(4), _padded(DEPTH_K), np.eye(4)]).astype("<f4").tobytes()
    data = struct.pack("<IQ", 4, 6) + b"sensor" + matrices
    data += struct.pack("<2i4IfQ", 2, 1, *SIZE, *DEPTH_SIZE, 1000, len(shots))
    for shot in shots:
        color, depth = encode(shot.color), zlib.compress(_millimetres(shot.depth).tobytes())
        data += shot.pose.astype("<f4").tobytes() + struct.pack("<4Q", 0, 0, len(color), len(depth)) + color + depth
    return _save(folder, {"scene0001_00.sens": data + struct.pack("<Q", 0)}) / "scene0001_00.sens"


def nerfstudio(folder, shots):
    top = {"fl_x": 2 * K[0, 0], "fl_y": 2 * K[1, 1], "w": 2 * SIZE[0], "h": 2 * SIZE[1], "frames": []}
    files = {"transforms.json": top}
    for index, shot in enumerate(shots):
        record = {"file_path": f"./images/{index}.jpg", "depth_file_path": f"depths\\{index}.png"}
        record |= {"cx": 2 * K[0, 2], "cy": 2 * K[1, 2], "transform_matrix": _opengl(shot.pose).tolist()}
        top["frames"].append(record)
        files |= {f"images/{index}.jpg": encode(shot.color), f"depths/{index}.png": _png(shot.depth)}
    return _save(folder, files) / "transforms.json"


def _doubtful(shot):
    """Depth that is wrong in a corner, and the confidence that says so."""
    depth, confidence = shot.depth.copy(), np.full(shot.depth.shape, 2, np.uint8)
    depth[:10, :10], confidence[:10, :10] = 0.5, 0
    return depth, confidence


def _opengl(pose):
    return pose * np.diag(FLIP)


def polycam(folder, shots):
    to_mesh = np.eye(4)
    to_mesh[:3] = np.column_stack([Rotation.from_euler("y", 0.5).as_matrix(), [1, 0.2, -3]])
    files = {"mesh_info.json": {"alignmentTransform": to_mesh.T.ravel().tolist()}}
    for index, shot in enumerate(shots):
        with np.errstate(invalid="ignore"):
            pose, name = np.linalg.inv(to_mesh) @ _opengl(shot.pose), 99_999_998 + index
        camera = {"fx": K[0, 0], "fy": K[1, 1], "cx": K[0, 2], "cy": K[1, 2], "width": SIZE[0], "height": SIZE[1]}
        camera |= {f"t_{row}{column}": pose[row, column] for row in range(3) for column in range(4)}
        depth, confidence = _doubtful(shot)
        files[f"keyframes/cameras/{name}.json"] = camera | {"t_03": 9.0}
        files[f"keyframes/corrected_cameras/{name}.json"] = camera
        files[f"keyframes/corrected_images/{name}.jpg"] = encode(shot.color)
        files[f"keyframes/depth/{name}.png"] = _png(depth)
        files[f"keyframes/confidence/{name}.png"] = encode(confidence * 127, "PNG")
    return _save(folder, files)


def polycam_zip(folder, shots):
    return _zipped(polycam(folder / "outer" / "capture", shots).parent, folder / "capture.zip")


def scanner_app(folder, shots):
    files = {}
    for index, shot in enumerate(shots):
        camera = {"cameraPoseARFrame": _opengl(shot.pose).ravel().tolist(), "intrinsics": K.ravel().tolist()}
        depth, confidence = _doubtful(shot)
        files |= {f"frame_{2 * index + extra:05d}.json": camera for extra in (0, 1)}
        files |= {f"frame_{2 * index:05d}.jpg": encode(shot.color), f"depth_{2 * index:05d}.png": _png(depth)}
        files[f"conf_{2 * index:05d}.png"] = encode(confidence, "PNG")
    return _save(folder, files)


def _record3d_metadata(shots):
    poses = [
        [*Rotation.from_matrix(_opengl(pose)[:3, :3]).as_quat(), *pose[:3, 3]]
        if np.isfinite(pose).all()
        else [np.nan] * 7
        for pose, *_ in shots
    ]
    sizes = dict(zip(("w", "h", "dw", "dh"), SIZE + DEPTH_SIZE, strict=True))
    return sizes | {"K": K.T.ravel().tolist(), "poses": poses}


def r3d(folder, shots):
    files = {"metadata": _record3d_metadata(shots)}
    for index, shot in enumerate(shots):
        depth, confidence = _doubtful(shot)
        depth[-1] = np.nan
        files[f"rgbd/{index}.jpg"] = encode(shot.color)
        files[f"rgbd/{index}.depth"] = lzfse.compress(depth.astype("<f4").tobytes())
        files[f"rgbd/{index}.conf"] = lzfse.compress(confidence.tobytes())
    return _zipped(_save(folder / "inner", files), folder / "capture.r3d")


def record3d_exr(folder, shots):
    _save(folder, {f"rgb/{index}.jpg": encode(shot.color) for index, shot in enumerate(shots)})
    (folder / "depth").mkdir()
    for index, shot in enumerate(shots):
        OpenEXR.File({}, {"R": shot.depth.astype(np.float16)}).write(str(folder / f"depth/{index}.exr"))
    return _save(folder, {"metadata.json": _record3d_metadata(shots)})


def colmap(folder, shots, points, binary):
    def row(layout, *values):
        return struct.pack(layout, *values) if binary else " ".join(map(str, values)).encode() + b"\n"

    def table(rows):
        return (struct.pack("<Q", len(rows)) if binary else b"# a comment\n") + b"".join(rows)

    lens = (*SIZE, K[0, 0], K[1, 1], K[0, 2] + 0.5, K[1, 2] + 0.5)
    files, images, cloud = {}, [], []
    for index, shot in enumerate(shots):
        to_camera, name = np.linalg.inv(shot.pose), f"left/view {index}.jpg"
        pose = (index, *Rotation.from_matrix(to_camera[:3, :3]).as_quat(scalar_first=True), *to_camera[:3, 3], 7)
        keypoints = row("<" + "2dq" * index, *[1.5, 2.5, -1] * index)
        head = row("<I7dI", *pose) + name.encode() + struct.pack("<xQ", index) if binary else row("", *pose, name)
        images.append(head + keypoints)
        files[f"images/{name}"] = encode(shot.color)
    for index, point in enumerate(points):
        values, track = (index * 7 % 1000, *point, *paint(point).astype(int), 0.5), [1, 2] * (index % 5)
        cloud.append(row(f"<Q3d3BdQ{len(track)}I", *values, *[len(track) // 2] * binary, *track))
    parts = {"cameras": [row("<IiQQ4d", 7, 1 if binary else "PINHOLE", *lens)], "images": images, "points3D": cloud}
    suffix = "bin" if binary else "txt"
    return _save(folder, files | {f"sparse/0/{name}.{suffix}": table(rows) for name, rows in parts.items()})


LAYOUTS = [
    posed_images, frames_square, sens_export, seven_scenes, sequence, sequence_zip, sens,
    nerfstudio, polycam, polycam_zip, scanner_app, r3d, record3d_exr,
]  # fmt: skip
