"""Save a room in every form that the readers open, with other programs' writers where there are any."""

import struct
import zipfile

import laspy
import numpy as np
import pypcd4
import trimesh

PLY_TYPES = {"float": "f", "double": "d", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I"}
ENCODINGS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}


def small_room(side=12):
    """A dense, bumpy sheet: points on a millimetre grid, colours like a photograph's, and triangles."""
    rng = np.random.default_rng(0)
    x, y = np.mgrid[:side, :side].reshape(2, -1)
    points = np.column_stack([x * 40 - 200, y * 40 + 100, rng.integers(0, 20, len(x))]) / 1000
    colors = (rng.integers(20, 200, (len(x), 1)) + rng.integers(0, 50, (len(x), 3))).astype(np.uint8)
    corner = np.flatnonzero((x < side - 1) & (y < side - 1))[:, None]
    return points, colors, np.vstack([corner + np.array([0, side, side + 1]), corner + np.array([0, side + 1, 1])])


def ply_bytes(encoding, elements, comments=()):
    """`elements` maps a name to its columns: (type, name, values), where a list's type is (length type, type)."""
    header, body, order = (
        ["ply", f"format {encoding} 1.0", *(f"comment {text}" for text in comments)],
        [],
        ENCODINGS[encoding],
    )
    for element, columns in elements.items():
        header.append(f"element {element} {len(columns[0][2])}")
        for kind, name, _ in columns:
            header.append(
                f"property {kind} {name}" if isinstance(kind, str) else f"property list {' '.join(kind)} {name}"
            )
        for row in zip(*(values for *_, values in columns), strict=True):
            layout, numbers = order, []
            for (kind, *_), value in zip(columns, row, strict=True):
                if isinstance(kind, str):
                    layout, numbers = layout + PLY_TYPES[kind], [*numbers, value]
                else:
                    layout += PLY_TYPES[kind[0]] + PLY_TYPES[kind[1]] * len(value)
                    numbers += [len(value), *value]
            body.append(struct.pack(layout, *numbers) if order else (" ".join(map(str, numbers)) + "\n").encode())
    return "\n".join([*header, "end_header\n"]).encode() + b"".join(body)


def vertex_columns(points, colors=None, kind="float"):
    columns = [(kind, name, axis.tolist()) for name, axis in zip("xyz", points.T, strict=True)]
    if colors is not None:
        columns += [("uchar", name, c.tolist()) for name, c in zip(("red", "green", "blue"), colors.T, strict=True)]
    return columns


def face_column(faces):
    return (("uchar", "int"), "vertex_indices", [list(face) for face in faces])


def _ply(encoding):
    def save(path, points, colors, faces):
        elements = {"vertex": vertex_columns(points, colors), "face": [face_column(faces.tolist())]}
        path.write_bytes(ply_bytes(encoding, elements))

    return save


def _trimesh(path, points, colors, faces):
    trimesh.Trimesh(points, faces, vertex_colors=colors, process=False).export(path)


def _gltf(path, points, colors, faces):
    scene = trimesh.Scene(trimesh.Trimesh(points, faces, vertex_colors=colors, process=False))
    path.write_bytes(trimesh.exchange.gltf.export_gltf(scene, embed_buffers=True)["model.gltf"])


def _pcd(encoding):
    def save(path, points, colors, faces):
        packed = pypcd4.PointCloud.encode_rgb(colors)
        cloud = pypcd4.PointCloud.from_xyzrgb_points(np.column_stack([points, packed]).astype(np.float32))
        if encoding != "ascii":
            cloud.save(path, pypcd4.Encoding(encoding))
            return
        # As the Point Cloud Library does, write the packed colour as a whole number.
        rows = "".join(f"{x} {y} {z} {rgb}\n" for (x, y, z), rgb in zip(points, packed.view(np.uint32), strict=True))
        path.write_text(cloud.metadata.compose_header(pypcd4.Encoding.ASCII) + rows)

    return save


def _las(path, points, colors, faces):
    las = laspy.create(point_format=2)
    las.header.scales, las.header.offsets = [1e-6] * 3, points.min(0).round()
    las.x, las.y, las.z = points.T
    las.red, las.green, las.blue = colors.T.astype(np.uint16) * 257
    las.write(path)


def _e57(path, points, colors, faces):
    import pye57

    names = ("cartesianX", "cartesianY", "cartesianZ", "colorRed", "colorGreen", "colorBlue")
    half, shift = len(points) // 2, np.array([1.0, 2.0, 0.5])
    with pye57.E57(str(path), mode="w") as e57:
        e57.write_scan_raw(dict(zip(names, [*points[:half].T, *colors[:half].T], strict=True)))
        second = dict(zip(names, [*(points[half:] - shift).T, *colors[half:].T], strict=True))
        e57.write_scan_raw(second, translation=shift)


def _text(row, head="", encoding="utf-8", decimal="."):
    def save(path, points, colors, faces):
        rows = "".join(
            row.format(*p, *c).replace(".", decimal) for p, c in zip(points.tolist(), colors.tolist(), strict=True)
        )
        path.write_bytes((head.format(count=len(points)) + rows).encode(encoding))

    return save


def _zip(path, points, colors, faces):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "My scan/room.ply", ply_bytes("binary_little_endian", {"vertex": vertex_columns(points, colors)})
        )
        archive.writestr("__MACOSX/My scan/._room.ply", b"\0")


FORMS = {
    "ascii.ply": _ply("ascii"),
    "little.ply": _ply("binary_little_endian"),
    "big.PLY": _ply("binary_big_endian"),
    "room.obj": _trimesh,
    "room.glb": _trimesh,
    "room.gltf": _gltf,
    "ascii.pcd": _pcd("ascii"),
    "binary.pcd": _pcd("binary"),
    "compressed.pcd": _pcd("binary_compressed"),
    "room.las": _las,
    "room.laz": _las,
    "room.e57": _e57,
    "room.npy": lambda path, points, colors, faces: np.save(path, np.hstack([points, colors / 255])),
    "room.bin": lambda path, points, colors, faces: np.hstack([points, colors]).astype("<f4").tofile(path),
    "room.xyz": _text("{} {} {} {} {} {}\n"),
    "room.pts": _text("{} {} {} -1042 {} {} {}\r\n", "{count}\r\n"),
    "cloudcompare.txt": _text("{},{},{},{},{},{},0.0,0.0,1.0\n", "//X,Y,Z,R,G,B,Nx,Ny,Nz\n{count}\n"),
    "spreadsheet.csv": _text("{};{};{};{};{};{}\r\n", "X;Y;Z;Red;Green;Blue\r\n", "utf-8-sig", ","),
    "room.zip": _zip,
}


def save_form(folder, name, room):
    FORMS[name](folder / name, *room)
    return folder / name
