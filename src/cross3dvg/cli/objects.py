from json import dumps
from pathlib import Path

from cross3dvg.cli.options import USUAL_INDEXING, Indexing
from cross3dvg.cli.output import object_line, write_views
from cross3dvg.files import check_outputs


def run(
    scan: Path,
    /,
    save: Path | None = None,
    picture: Path | None = None,
    export: Path | None = None,
    json: bool = False,
    indexing: Indexing = USUAL_INDEXING,
) -> None:
    """List a scan's objects, most confident first. Boxes are in the scan's own frame and units.

    Args:
        scan: A scan's file or folder, an objects JSON, or a saved scene.
        save: Write the indexed scene here, such as room.scene; every command opens it in place of the scan.
        picture: Draw the room with its leading objects to this PNG or JPEG file.
        export: Write the room with its leading objects to this GLB file.
        json: Print JSON.
    """
    scene = indexing.scene(scan)
    check_outputs(picture, export)
    if save:
        scene.save(save)
    write_views(scene, [], picture, export)
    if json:
        print(dumps({"objects": [found.to_json() for found in scene.objects]}))
    else:
        print("\n".join(map(object_line, scene.objects)))
