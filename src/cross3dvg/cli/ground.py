from pathlib import Path

from cross3dvg.cli.options import USUAL_INDEXING, Indexing
from cross3dvg.cli.output import print_answers, write_views
from cross3dvg.files import check_outputs
from cross3dvg.geometry.viewpoint import Viewpoint
from cross3dvg.grounding.scene import check_question

Vector = tuple[float, float, float]


def run(
    scan: Path,
    text: list[str],
    /,
    top: int = 3,
    picture: Path | None = None,
    export: Path | None = None,
    position: Vector | None = None,
    facing: Vector | None = None,
    json: bool = False,
    indexing: Indexing = USUAL_INDEXING,
) -> None:
    """Find the object that a sentence describes. Boxes are in the scan's own frame and units.

    Args:
        scan: A scan's file or folder, an objects JSON, or a saved scene.
        text: One or more sentences, each in quotes.
        top: How many matches to give for each sentence.
        picture: Draw the room with the matches to this PNG or JPEG file.
        export: Write the room with the matches to this GLB file.
        position: Where the speaker is, for "nearest to me" and "on my left".
        facing: The direction in which the speaker looks; towards the room's middle by default.
        json: Print a line of JSON for each sentence.
    """
    check_question(text, top)
    viewpoint = Viewpoint.if_given(position, facing)
    scene = indexing.scene(scan)
    check_outputs(picture, export)
    answers = scene.ground_many(text, top, viewpoint)
    write_views(scene, answers, picture, export)
    print_answers(answers, json)
