"""Furniture libraries in Sweet Home 3D's layout, small enough to write here."""

import zipfile

import trimesh

from cross3dvg.synthetic.furniture.catalogue import INDEX, LIBRARIES

MODELS = [
    # A seat with its back at -z, stored at another scale; a closed cupboard with a shelf inside; a vase; a tree.
    ("Chair", "Living room", (50, 50, 90), [([0, 0, 0], [5, 4, 5]), ([0, 4, 0], [5, 9, 0.5])]),
    ("Cupboard", "Bedroom", (80, 40, 120), [([0, 0, 0], [8, 12, 4]), ([1, 5, 1], [7, 6, 3])]),
    ("Vase", "Miscellaneous", (15, 15, 30), [([0, 0, 0], [1, 2, 1])]),
    ("Palm tree", "Exterior", (300, 300, 900), [([0, 0, 0], [1, 3, 1])]),
]


def write_libraries(folder):
    for library, models in zip(LIBRARIES, [MODELS, [], [], [], []], strict=True):
        with zipfile.ZipFile(folder / f"{library}.sh3f", "w") as archive:
            lines = []
            for number, (name, category, size, boxes) in enumerate(models, 1):
                mesh = trimesh.util.concatenate([trimesh.creation.box(bounds=box) for box in boxes])
                archive.writestr(f"models/{number}.obj", mesh.export(file_type="obj"))
                fields = {"name": name, "tags": "", "category": category, "model": f"/models/{number}.obj"}
                fields |= dict(zip(("width", "depth", "height"), size, strict=True))
                lines += [f"{key}#{number}={value}" for key, value in fields.items()]
            archive.writestr(INDEX, "\r\n".join(lines))
    return folder
