"""Our label for each model of the furniture libraries, from the name that its designer gave it."""

import re

OUTDOOR_CATEGORIES = ("Exterior", "Vehicles", "Doors and windows", "Staircases")
"""Of these, only the models that `INDOORS_TOO` names are taken."""
INDOORS_TOO = (
    r"(cafe|folding|teck) (chair|table)|chair|rattan .*|(painted )?bench|.* trashcan|(flower|plant) box"
    r"|.*(door|window).*"
)
LEFT_OUT = (
    r".*(lamppost|street|park light|chimney|garage|iron railing|shipping|contemporary|ottoman|shower (head|door|stall)"
    r"|plug|socket|sleeping bag|air mattress|vanity|technical|porch|outdoor|lying down|horse$|chicken$).*"
)
PATTERNS = {
    "object": r"doll.*|.*toy.*|.*game|rocking horse|helmet|aquarium|.*stand.* knife|knife stand|.* (scale|press|fryer)"
    r"|blender|mixer|spice tower|utensils pot|bread box|radio|mini stereo|stereo amplifier|video projector|potty"
    r"|toilet brush|candle|.*lantern|paper towel holder|clothes horse|wood logs|oil servers|old jar|barrel",
    "office chair": r"(office|desk|swivel) chair",
    "stool": r"(bar )?stool|bar chair",
    "armchair": r".*armchair",
    "chair": r".*chair( with cushion)?|class seat",
    "couch": r".*(sofa|couch).*|day bed",
    "bench": r"(piano |painted )?bench",
    "ottoman": r"puff",
    "bed": r".*bed|crib",
    "nightstand": r"bedside table",
    "coffee table": r"coffee table|rattan table",
    "desk": r".*desk( table)?|dressing table|workbench",
    "lamp": r"(desk|little|camping|pedestal vase) lamp|lamp",
    "light": r".*(lamp|light|lights|strip)( artwork)?",
    "fan": r".*fan",
    "table": r".*table( on trestles| with tablecloth)?",
    "bookshelf": r".*bookcase",
    "shelf": r"(vertical )?shelves",
    "wardrobe": r"wardrobe",
    "dresser": r"chest|dresser with drawers",
    "tv stand": r"tv stand|television cabinet",
    "file cabinet": r"filing cabinet",
    "sink": r"(wash)?basin|small lavatory|sink",
    "kitchen cabinet": r".*(lower|upper|drawers|door|high|sink).* cabinet|island.*(?<!bath)",
    "cabinet": r"cupboard|safe",
    "refrigerator": r".*fridge|refrigerator|chest freezer",
    "washing machine": r".*washing machine",
    "clothes dryer": r"dryer machine",
    "oven": r"(double |small )?oven",
    "stove": r"large stove",
    "microwave": r"microwave",
    "range hood": r"(range )?hood",
    "coffee maker": r"coffee (brewer|machine|maker)",
    "kettle": r"boiler|teapot|espresso kettle",
    "toaster": r"toaster",
    "toilet": r"toilets unit",
    "bathtub": r"(island )?bath|corner bathtub",
    "shower curtain": r"shower curtain",
    "toilet paper": r"toilet paper dispenser",
    "towel": r"towel",
    "radiator": r"radiator",
    "water heater": r".*water heater",
    "air conditioner": r"air conditioning - internal unit",
    "fireplace": r"fireplace",
    "piano": r".* piano",
    "guitar": r".*guitar",
    "tv": r"(wall flat )?tv( 16:9)?",
    "monitor": r"apple imac.*",
    "laptop": r"laptop|apple ibook",
    "printer": r".*printer.*",
    "telephone": r"(wireless )?phone",
    "speaker": r"speaker",
    "clock": r".*clock",
    "plant": r".*plant|.* tree|bamboo|cactus|ficus|flowers|orchids|spathiphyllum|tulips|white lily|yucca"
    r"|(flower|plant) box",
    "vase": r"vase",
    "bowl": r"bowl.*",
    "bottle": r".*bottle|milk",
    "trash can": r".*trash ?can|dustbin",
    "laundry hamper": r"clothes basket",
    "basket": r"shopping basket|crate",
    "box": r".*cardboard box|gift|trunck",
    "bag": r"handbag|briefcase",
    "backpack": r"backpack",
    "suitcase": r"suitcase",
    "shoes": r"bootie|mocassin|slippers|sneakers|woman shoes",
    "clothes": r"(hanging|folded) clothes",
    "stuffed animal": r"teddy bear",
    "ball": r"basketball|soccer ball",
    "ladder": r".*ladder",
    "broom": r"broom",
    "fire extinguisher": r"extinguisher",
    "water cooler": r"water cooler",
    "curtain": r"curtain",
    "blinds": r"window blind",
    "door": r".*\bdoor",
    "window": r".*window",
    "person": r"(holding |sitting |mannequin )?(boy|girl|male|female)",
}
"""The first pattern that fits the whole name decides."""


def label_of(name: str, category: str) -> str | None:
    name = name.lower()
    if re.fullmatch(LEFT_OUT, name) or (category in OUTDOOR_CATEGORIES and not re.fullmatch(INDOORS_TOO, name)):
        return None
    return next((label for label, pattern in PATTERNS.items() if re.fullmatch(pattern, name)), None)
