"""Naming an object from both its shape and its photograph."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float

from cross3dvg.models.runtime import softmax
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.names import LABEL_PROBABILITIES, LIKELY_LABELS, label_probabilities
from cross3dvg.objects.tables import STRUCTURE, ObjectTable

SHAPE_LABELS, SHAPE_CHANCES = "shape_labels", "shape_chances"
"""Keys of ObjectTable.features: the finder's own opinion, kept so that objects can be named afresh."""

SHARPNESS = 80
"""Turns a cosine into a log probability."""
UNLIKELY = 0.005
"""The chance that shape leaves to any label."""
VAGUE = (*STRUCTURE, "object")

EVERYDAY_THINGS = """
air conditioner, aquarium, ball, basket, bicycle, blender, bowl, broom, bucket, camera, candle, cat, chandelier,
christmas tree, clock, coat rack, coffee maker, crib, cup, cutting board, dish rack, dog, drum kit, dumbbell, easel,
exercise bike, fan, fire extinguisher, fireplace, frying pan, game console, globe, guitar, guitar case, hair dryer,
hat, headphones, helmet, high chair, iron, ironing board, kettle, ladder, laptop, mop, person, piano, plate, plunger,
pool table, projector, remote control, router, rug, safe, scale, scooter, sewing machine, shoes, skateboard, speaker,
statue, stroller, stuffed animal, suitcase, tissue box, toaster, toilet brush, toolbox, toy, treadmill, tripod,
umbrella, vacuum cleaner, vase, violin, washing machine, wheelchair, yoga mat
"""
"""Things that a photograph can name although the finder saw few or none of them."""


def vocabulary(classes: Sequence[str]) -> list[str]:
    """The names that photographs choose among."""
    everyday = [canonical(name) for name in EVERYDAY_THINGS.split(",")]
    return [name for name in dict.fromkeys([*classes, *everyday]) if name not in VAGUE]


def caption(name: str) -> str:
    return f"a photo of a {name}."


def renamed(table: ObjectTable, names: Sequence[str], fits: Float[np.ndarray, "objects names"]) -> ObjectTable:
    """The table with names that suit both opinions. A row of zeros in `fits` means that there is no photograph."""
    features = dict(table.features)
    features[LIKELY_LABELS] = features.setdefault(SHAPE_LABELS, features[LIKELY_LABELS])
    features[LABEL_PROBABILITIES] = features.setdefault(SHAPE_CHANCES, features[LABEL_PROBABILITIES])
    labels, chances = label_probabilities(replace(table, features=features), [*STRUCTURE, *names])
    things, seen = slice(len(STRUCTURE), len(STRUCTURE) + len(names)), fits.any(1)
    # A picture of a piece of wall shows whatever stands before it, so only shape says what is structure.
    thing_share = chances[seen, len(STRUCTURE) :].sum(1, keepdims=True)
    chances[seen, things] = thing_share * softmax(np.log(chances[seen, things] + UNLIKELY) + SHARPNESS * fits[seen])
    chances[seen, things.stop :] = 0
    likely = np.argsort(-chances, 1, kind="stable")[:, : features[SHAPE_LABELS].shape[1]]
    features[LIKELY_LABELS] = np.array(labels)[likely]
    features[LABEL_PROBABILITIES] = np.take_along_axis(chances, likely, 1)
    return replace(table, labels=tuple(features[LIKELY_LABELS][:, 0].tolist()), features=features)
