"""The "All Data" export of 3D Scanner App."""

from cross3dvg.scans.frames.capture import (
    Capture,
    ColorFile,
    DepthFile,
    by_stem,
    intrinsics_from,
    pose_from,
)
from cross3dvg.scans.limits import MAX_FRAMES, check_count
from cross3dvg.scans.scan import Frame
from cross3dvg.scans.storage import Location, blaming, children, load_json


def read(folder: Location, entries: dict[str, Location]) -> Capture | None:
    cameras = {name: file for name, file in by_stem(entries, (".json",)).items() if name.startswith("frame_")}
    # The app records many more poses than pictures.
    names = [name for name in cameras if f"{name}.jpg" in entries]
    if not names:
        return None
    check_count(len(names), MAX_FRAMES, "frames")
    refined = by_stem(children(entries["optimized_poses"]), (".json",)) if "optimized_poses" in entries else {}
    size, frames = ColorFile(entries[f"{names[0]}.jpg"]).size(), []
    for name in names:
        with blaming(cameras[name]):
            camera = load_json(cameras[name]) | (load_json(refined[name]) if name in refined else {})
            pose, intrinsics = (
                pose_from(camera["cameraPoseARFrame"], opengl=True),
                intrinsics_from(camera["intrinsics"]),
            )
        number = name.removeprefix("frame_")
        depth_file = entries.get(f"depth_{number}.png")
        depth = DepthFile(depth_file, confidence=entries.get(f"conf_{number}.png")) if depth_file else None
        frames.append(Frame(name, pose, intrinsics, size, ColorFile(entries[f"{name}.jpg"]), depth).turned_upright(1))
    return Capture(frames, "+y")
