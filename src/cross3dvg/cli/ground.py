from pathlib import Path

from cross3dvg.cli.options import USUAL_INDEXING, Indexing
from cross3dvg.cli.output import print_answers, write_views
from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.grounding.questions import check_question

Vector = tuple[float, float, float]


def run(
    scan: Path,
    text: list[str],
    /,
    top: int = 3,
    picture: Path | None = None,
    export: Path | None = None,
    object_only: bool = False,
    position: Vector | None = None,
    facing: Vector | None = None,
    previous: Path | None = None,
    json: bool = False,
    details: bool = False,
    indexing: Indexing = USUAL_INDEXING,
) -> None:
    """Find the object that a sentence describes. Boxes are in the scan's own coordinates and unit.

    Args:
        scan: A scan's file or folder, an objects JSON, or a saved scene.
        text: One or more sentences, each in quotes.
        top: How many matches to give for each sentence. A plural gives all that fit.
        picture: Draw the room with the matches to this PNG or JPEG file.
        export: Write the room with the matches to a GLB file, or just the object to a PLY, NPY, XYZ or CSV file.
        object_only: Export just the object to a GLB file too.
        position: Where the speaker is, for "nearest to me" and "on my left".
        facing: The direction in which the speaker looks; towards the room's middle by default.
        previous: A saved scene of the same room, whose ids and corrections carry over.
        json: Print a line of JSON for each sentence.
        details: Add each object's oriented box, front and storey, and where to stand; in JSON, its indices too.
    """
    check_question(text, top)
    viewpoint = Viewpoint.if_given(position, facing)
    scene = indexing.scene(scan, previous)
    answers = scene.ground_many(text, top, viewpoint)
    asked_for = [match.id for answer in answers for match in answer.selected[: None if answer.is_set else 1]]
    write_views(scene, answers, picture, export, asked_for, object_only)
    print_answers(answers, json, scene if details else None)
