"""Results as text, JSON, pictures and GLB files."""

import json
from collections.abc import Sequence
from pathlib import Path

from cross3dvg.grounding.results import Matches, SceneObject
from cross3dvg.grounding.scene import Scene

VERDICTS = {"found": "", "several": " (several objects fit)", "nothing": " (nothing fits; these come closest)"}


def printable(text: object) -> str:
    """Labels come from users' files, and must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in str(text))


def object_line(found: SceneObject) -> str:
    center, size = (" ".join(f"{value:6.2f}" for value in values) for values in (found.box.center, found.box.size))
    return f"{found.score:4.0%}  {printable(f'{found.label} #{found.id}'):24} center {center}   size {size}"


def print_answers(answers: Sequence[Matches], as_json: bool) -> None:
    for answer in answers:
        if as_json:
            print(json.dumps(answer.to_json()))
            continue
        print(printable(answer.text) + VERDICTS[answer.verdict])
        for match in answer:
            anchors = ", ".join(printable(f"{anchor.label} #{anchor.id}") for anchor in match.anchors)
            print(f"  {object_line(match)}" + (f"   by {anchors}" if anchors else ""))


def write_views(scene: Scene, answers: Sequence[Matches], picture: Path | None, export: Path | None) -> None:
    if picture:
        from cross3dvg.grounding.pictures import write_picture

        write_picture(picture, scene, answers)
    if export:
        from cross3dvg.grounding.glb_export import write_glb

        write_glb(export, scene, answers)
