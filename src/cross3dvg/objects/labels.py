"""One name for labels that mean the same kind of object."""

from functools import lru_cache

SYNONYMS = {
    "bathroom vanity": ["vanity"],
    "bathtub": ["bath", "tub", "bath tub"],
    "bed": ["loft bed", "bunk bed", "sofa bed", "mattress"],
    "bicycle": ["bike"],
    "blinds": ["blind"],
    "book": ["music book", "notebook", "binder"],
    "bookshelf": ["bookcase", "book shelf", "book rack"],
    "bottle": ["water bottle", "spray bottle", "soap bottle", "shampoo bottle", "thermos"],
    "clock": ["alarm clock"],
    "clothes": ["clothing", "cloth", "shirt", "short", "pant", "bathrobe"],
    "column": ["pillar"],
    "computer tower": ["pc", "computer"],
    "container": ["storage container", "plastic container", "tupperware"],
    "couch": ["sofa", "futon"],
    "cup": ["mug"],
    "doorframe": ["door frame"],
    "dresser": ["commode", "chest of drawer"],
    "dumbbell": ["dumbell"],
    "end table": ["side table"],
    "footstool": ["footrest", "step stool"],
    "jacket": ["coat"],
    "kettle": ["coffee kettle", "tea kettle"],
    "laundry hamper": ["hamper", "laundry basket"],
    "light": ["ceiling light", "ceiling lamp"],
    "object": ["item", "thing", "structure", "furniture"],
    "piano": ["keyboard piano"],
    "picture": ["painting", "poster", "photo", "wall hanging"],
    "pillow": ["cushion", "couch cushion"],
    "plant": ["potted plant", "flowerpot"],
    "radiator": ["heater"],
    "rail": ["stair rail", "hand rail", "railing", "handrail"],
    "refrigerator": ["fridge"],
    "rug": ["carpet", "mat"],
    "shoes": ["shoe", "flip flop", "slipper", "boot"],
    "stairs": ["stair", "staircase", "step"],
    "stuffed animal": ["teddy bear"],
    "suitcase": ["luggage"],
    "table": ["round table", "dining table"],
    "telephone": ["phone"],
    "trash can": ["trash bin", "garbage bin", "garbage can", "bin", "compost bin", "wastebasket"],
    "tv": ["television"],
    "wardrobe": ["wardrobe closet", "wardrobe cabinet", "armoire"],
    "washing machine": ["washer"],
}
FRONTED = """
armchair bed blackboard board bookshelf cabinet chair clock closet copier couch cupboard desk dishwasher dispenser door
dresser dryer fireplace fridge keyboard laptop machine microwave mirror monitor nightstand oven piano picture printer
radiator refrigerator screen shelf sign sink stove toilet tv urinal vanity wardrobe whiteboard window
"""
_WITH_FRONTS = frozenset(FRONTED.split())
_CANONICAL = {other: name for name, others in SYNONYMS.items() for other in (name, *others)}
_PLURAL_ENDINGS = (("lves", "lf"), ("xes", "x"), ("ches", "ch"), ("shes", "sh"), ("ss", "ss"), ("us", "us"), ("s", ""))


def plain(label: str) -> str:
    """Lower case, with single spaces for underscores."""
    return " ".join(label.lower().replace("_", " ").split())


@lru_cache(maxsize=4096)
def canonical(label: str) -> str:
    """The usual singular name: "Sofas" gives "couch". Unknown labels only lose their plural."""
    name = plain(label)
    if name in _CANONICAL:
        return _CANONICAL[name]
    for plural, singular in _PLURAL_ENDINGS:
        if name.endswith(plural):
            name = name.removesuffix(plural) + singular
            break
    return _CANONICAL.get(name, name)


def kind_with_front(label: str) -> str | None:
    """None for a table or a plant. It goes by the last word too, so that "Dad's chair" is a chair."""
    words = canonical(label).split()[-1:] + [canonical(word) for word in plain(label).split()[-1:]]
    return next((word for word in words if word in _WITH_FRONTS), None)
