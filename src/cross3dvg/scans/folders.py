"""Find the mesh or cloud in a scan's folder."""

from fnmatch import fnmatchcase

from cross3dvg.errors import InputError
from cross3dvg.scans.geometry_files import BAG_KINDS, READERS, kind_of, suffix_of
from cross3dvg.scans.storage import Location, children

# What datasets and apps call their geometry, best first, with its up axis. All are in metres.
KNOWN_NAMES = {
    "*_vh_clean_2.ply": "+z",
    "*_vh_clean.ply": "+z",
    "*_vh_clean_2.labels.ply": "+z",
    "mesh.refined.v2.obj": "+z",
    "mesh.refined.obj": "+z",
    "labels.instances*.ply": "+z",
    "raw.glb": "+y",
    "textured_output.obj": "+y",
}
NAMES_BESIDE_FRAMES = ("export.obj", "points.ply")
"""Too plain to say anything alone."""
AMBIGUOUS_SUFFIXES = (".txt", ".csv", ".tsv", ".bin", ".npy")
"""Poses, labels and buffers have them too."""
NOT_POINTS = ("scene????_??.txt", "*intrinsic*", "*readme*", "*licen?e*", "*labels*", "*mapping*", "*.pose.txt")


def known_up(file: Location) -> str | None:
    return next((up for pattern, up in KNOWN_NAMES.items() if fnmatchcase(file.name.lower(), pattern)), None)


def find_bag(source: Location, inside: bool = False) -> Location | None:
    """The source itself, if it is a ROS recording; or, `inside` a folder, the only one there."""
    if not source.is_dir():
        return source if suffix_of(source) in BAG_KINDS and kind_of(source) in BAG_KINDS else None
    if not inside and not (source / "metadata.yaml").is_file():
        return None
    entries = children(source)
    bags = [file for name, file in entries.items() if name.removesuffix(".zstd").endswith(BAG_KINDS)]
    return None if not bags else source if "metadata.yaml" in entries else _only(source, bags)


def find_geometry(folder: Location, has_frames: bool, rather_than: Location | None = None) -> Location | None:
    """`rather_than` is a cloud that the frames bring. It serves unless one scan plainly stands beside it."""
    files = {name: file for name, file in children(folder).items() if suffix_of(file) in READERS}
    clear = [file for file in files.values() if suffix_of(file) not in AMBIGUOUS_SUFFIXES]
    if rather_than is not None:
        clear = [file for file in clear if file.name != rather_than.name]
        return clear[0] if len(clear) == 1 else None
    for pattern in (*KNOWN_NAMES, *(NAMES_BESIDE_FRAMES if has_frames else ())):
        if matches := [file for name, file in files.items() if fnmatchcase(name, pattern)]:
            return _only(folder, matches)
    if clear:
        return _only(folder, clear)
    others = [file for name, file in files.items() if not any(fnmatchcase(name, pattern) for pattern in NOT_POINTS)]
    return _only(folder, others) if others and not has_frames else None


def _only(folder: Location, files: list[Location]) -> Location:
    if len(files) > 1:
        names = ", ".join(file.name for file in files[:4]) + (", ..." if len(files) > 4 else "")
        raise InputError(f"{folder}: holds {len(files)} scans ({names}): name the one to read")
    return files[0]
