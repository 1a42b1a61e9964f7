"""The boxes that a picture or an export shows for some answers."""

from collections.abc import Sequence
from dataclasses import dataclass

from cross3dvg.geometry.boxes import Box
from cross3dvg.grounding.results import Matches
from cross3dvg.grounding.scene import Scene
from cross3dvg.objects.labels import canonical
from cross3dvg.objects.tables import STRUCTURE

Color = tuple[int, int, int]

GREEN, BLUE, GREY = (16, 150, 72), (24, 104, 230), (110, 114, 122)
PALETTE = (GREEN, BLUE, (226, 98, 12), (178, 48, 184), (214, 40, 66), (0, 140, 156), (140, 112, 0), (98, 76, 210))
LEADING_OBJECTS = 20


@dataclass(frozen=True, eq=False)
class Mark:
    box: Box
    """In the input's frame."""
    color: Color
    label: str = ""
    is_anchor: bool = False
    """Anchors are drawn more lightly."""


def answer_color(position: int, answer: Matches) -> Color:
    return GREY if answer.verdict == "nothing" else PALETTE[position % len(PALETTE)]


def marks_for(scene: Scene, answers: Sequence[Matches]) -> list[Mark]:
    """Each answer's match, all else that fits and its anchors; with no answers, the scene's leading objects."""
    if not answers:
        things = [found for found in scene.objects if canonical(found.label) not in STRUCTURE][:LEADING_OBJECTS]
        things = [found for found in things if found.score >= 0.3 * things[0].score]
        labels = list(dict.fromkeys(found.label for found in things))
        return [Mark(found.box, PALETTE[labels.index(found.label) % len(PALETTE)], found.label) for found in things]
    marks = []
    for position, answer in enumerate(answers):
        if answer.verdict == "nothing" or not answer:
            continue
        color, best = answer_color(position, answer), answer[0]
        for match in answer.selected or [best]:
            # A set's members share one probability, so each one's part says little.
            marks.append(Mark(match.box, color, match.label if answer.is_set else f"{match.label} {match.score:.0%}"))
        marks += [Mark(anchor.box, color, anchor.label, is_anchor=True) for anchor in best.anchors]
    return marks
