import logging
from pathlib import Path

from cross3dvg.cli.output import print_answers, write_views
from cross3dvg.grounding.grounder import Grounder
from cross3dvg.synthetic.demo_room import DEMO_SENTENCES, demo_room


def run(picture: Path = Path("cross3dvg-demo.png"), export: Path | None = None, json: bool = False) -> None:
    """Generate a furnished room, ground a few sentences in it with the bundled model, and draw the answers.

    Args:
        picture: Where to write the picture.
        export: Also write the room with the matches to this GLB file.
        json: Print a line of JSON for each sentence.
    """
    scene = Grounder.load().index(demo_room())
    answers = scene.ground_many(list(DEMO_SENTENCES), top=1)
    write_views(scene, answers, picture, export)
    print_answers(answers, json)
    logging.getLogger(__name__).info("Wrote %s", picture)
