from pathlib import Path

from cross3dvg.datasets.aligning import align_scan, describe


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

    The room frame has metres, z up, the floor at zero and the walls along x and y. A labelled 3RScan folder is aligned
    as in the paper, by its longest wall.

    Args:
        scan: A scan's file or folder.
        out: Also write the levelled scan here: .ply, .npy, .xyz, .txt or .csv.
        up: The axis that points up, such as z or -y, in place of finding it.
        unit: m, cm, mm, ft, in, or the metres in one unit, in place of finding it.
        matrices: For a 3RScan folder, alignments to use: the paper's .pkl, or JSON.
        json: Print JSON.
    """
    print(describe(align_scan(scan, out=out, up=up, unit=unit, matrices=matrices), as_json=json))
