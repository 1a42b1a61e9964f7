from pathlib import Path

from cross3dvg.datasets.aligning import align_scan, describe
from cross3dvg.errors import InputError
from cross3dvg.geometry.room_frame import RoomFrame
from cross3dvg.grounding.grounder import Grounder
from cross3dvg.grounding.indexing import find_objects
from cross3dvg.scans.levelling import level
from cross3dvg.scans.scan import Scan


def run(
    scan: Path,
    /,
    out: Path | None = None,
    up: str | None = None,
    unit: str | None = None,
    matrices: Path | None = None,
    json: bool = False,
) -> None:
    """Find a scan's up axis, floor, walls and unit, and print the matrix to the room frame.

    The room frame has metres, z up, the lowest floor at zero and the walls along x and y. A labelled 3RScan folder is
    aligned as in the paper, by its longest wall.

    Args:
        scan: A scan's file or folder.
        out: Also write the levelled scan here: .ply, .npy, .xyz, .txt or .csv.
        up: The axis that points up, such as z or -y, or a vector such as 0,0.2,9.8, in place of finding it.
        unit: m, cm, mm, ft, in, or the metres in one unit, in place of finding it.
        matrices: For a 3RScan folder, alignments to use: the paper's .pkl, or JSON.
        json: Print JSON.
    """
    print(describe(align_scan(scan, out, up, unit, matrices, _as_when_indexing), as_json=json))


def _as_when_indexing(scan: Scan, up: str | None, unit: str | None, name: Path) -> RoomFrame:
    """The finder has its say, so that this command and the others agree."""
    try:
        return find_objects(Grounder.load(appearance=False).model, scan, True, up, unit, name)[1]
    except InputError:  # What holds no objects may still be levelled.
        return level(scan, up, unit, name)
