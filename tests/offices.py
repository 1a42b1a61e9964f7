"""A small office, as a table whose right answers are plain."""


def thing(name, label, x, y, size, bottom=0.0, rgb=(120, 110, 100)):
    return {"id": name, "label": label, "center": [x, y, bottom + size[2] / 2], "size": list(size), "rgb": list(rgb)}


CHAIR = (0.5, 0.5, 0.9)
OFFICE = [
    thing("floor", "floor", 0, 0, (6, 5, 0.05), -0.03),
    *(thing(f"wall x {x}", "wall", x, 0, (0.1, 5, 2.5)) for x in (-3, 3)),
    *(thing(f"wall y {y}", "wall", 0, y, (6, 0.1, 2.5)) for y in (-2.5, 2.5)),
    thing("window", "window", -2.95, 1.2, (0.1, 1.2, 1.2), 0.9),
    thing("door", "door", 2.95, -1.6, (0.1, 0.9, 2.0)),
    thing("sofa", "Sofa", -1, -2, (2, 0.9, 0.8)),
    thing("desk", "desk", 1.5, 2, (1.6, 0.8, 0.75)),
    thing("red chair", "chair", -2.2, 1.2, CHAIR, rgb=(170, 30, 30)),
    thing("middle chair", "chair", 0, 0.3, CHAIR),
    thing("door chair", "chair", 2.2, -1.4, CHAIR),
    thing("big box", "box", -2.5, -0.6, (0.7, 0.7, 0.7)),
    thing("desk box", "box", 1.2, 2, (0.25, 0.25, 0.2), 0.75),
    thing("bin", "trash_can", 2.7, 1.2, (0.3, 0.3, 0.4)),
]
