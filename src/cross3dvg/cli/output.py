"""Results as text, JSON, pictures and exported files."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cross3dvg.errors import InputError
from cross3dvg.files import check_outputs
from cross3dvg.grounding.results import Matches, SceneObject
from cross3dvg.grounding.scene import Scene
from cross3dvg.objects.records import ObjectId

VERDICTS = {"found": "", "several": " (several objects fit)", "nothing": " (nothing fits; these come closest)"}


def printable(text: object) -> str:
    """Labels come from users' files, and must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in str(text))


def object_line(found: SceneObject) -> str:
    return (
        f"{found.score:4.0%}  {_name(found):24} center {_numbers(found.box.center)}   size {_numbers(found.box.size)}"
    )


def print_answers(answers: Sequence[Matches], as_json: bool, detailed: Scene | None = None) -> None:
    """`detailed` is the answers' scene, where details are wanted."""
    for answer in answers:
        if as_json:
            record = answer.to_json(detailed is not None)
            if detailed is not None:
                _add_details(record["matches"] + record["selected"], detailed)
            _print_json(record)
            continue
        is_counted = answer.is_set and answer.selected
        print(printable(answer.text) + (f" ({len(answer.selected)} found)" if is_counted else VERDICTS[answer.verdict]))
        for match in answer.selected if is_counted else answer:
            anchors = ", ".join(map(_name, match.anchors))
            print(f"  {object_line(match)}" + (f"   by {anchors}" if anchors else ""))
            if detailed is not None:
                print(f"  {_details_line(match, detailed)}")
        for note in answer.notes:
            print(f"  Note: {printable(note)}")


def print_objects(scene: Scene, only: Sequence[ObjectId], as_json: bool, details: bool) -> None:
    if as_json:
        listing = scene.to_json(details)
        listing["objects"] = [record for record in listing["objects"] if not only or record["id"] in only]
        if details:
            _add_details(listing["objects"], scene)
        _print_json(listing)
        return
    for found in map(scene.object, only) if only else scene.objects:
        print(object_line(found))
        if details:
            print(_details_line(found, scene))
    if scene.changes is not None:
        print()
        for kind, objects in vars(scene.changes).items():
            print(f"{kind.title()}: {', '.join(map(_name, objects)) or 'nothing'}")


def write_views(
    scene: Scene,
    answers: Sequence[Matches],
    picture: Path | None,
    export: Path | None,
    ids: Sequence[ObjectId] = (),
    objects_only: bool = False,
) -> None:
    """An export holds just the objects with these `ids` if so asked, or if it is not a GLB file."""
    check_outputs(picture, export)
    if export and (objects_only or (answers and export.suffix.lower() != ".glb")):
        if not ids:
            raise InputError(f"{export}: nothing fits the sentence, so there is no object to export")
        scene.export(export, ids)
    elif export:
        from cross3dvg.grounding.glb_export import write_glb

        write_glb(export, scene, answers)
    if picture:
        from cross3dvg.grounding.pictures import write_picture

        write_picture(picture, scene, answers)


def _print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def _add_details(records: Iterable[dict[str, Any]], scene: Scene) -> None:
    for record in records:
        place, indices = scene.approach(record["id"]), scene.object(record["id"]).indices
        record |= {"approach": place and vars(place), "indices": None if indices is None else indices.tolist()}


def _details_line(found: SceneObject, scene: Scene) -> str:
    box, place = found.oriented_box, scene.approach(found.id)
    degrees = np.degrees(box.transformed(scene.room.matrix).heading)
    parts = [f"storey {found.storey}", f"turned {degrees:.0f} degrees, size {_numbers(box.size)}"]
    parts += [] if found.facing is None else [f"faces {_numbers(found.facing)}"]
    parts += [] if place is None else [f"stand at {_numbers(place.position)}"]
    return "      " + "   ".join(parts)


def _name(found: SceneObject) -> str:
    return printable(f"{found.label} #{found.id}")


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{value:6.2f}" for value in values)
