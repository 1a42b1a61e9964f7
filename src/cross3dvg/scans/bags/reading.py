"""A bag's clouds or depth images, posed and fused, with the photographs taken on the way."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cross3dvg.errors import require_extra
from cross3dvg.files import note_read
from cross3dvg.objects.records import MAX_COORDINATE
from cross3dvg.progress import track
from cross3dvg.scans.bags.messages import cloud_of, color_of, depth_of, intrinsics_of, packed_color, time_of
from cross3dvg.scans.bags.topics import Topic, choose_color, choose_shape, find_topics, messages, read_tree
from cross3dvg.scans.bags.transforms import TransformTree, link_name
from cross3dvg.scans.frames.capture import Capture, ColorBytes, Pose
from cross3dvg.scans.frames.fusion import MAX_VIEWS, Fusion, check_stood_still, colors_seen, has_moved, lift
from cross3dvg.scans.images import Pixels
from cross3dvg.scans.placing import transformed
from cross3dvg.scans.scan import Frame
from cross3dvg.scans.storage import Location, children, on_disk
from cross3dvg.scans.surface import Surface

LIDAR_REACH = 30.0
"""Metres. What a lidar sees beyond is outdoors, or too sparse to use."""
MOST_WAITING = 30
OPTICAL_IN_BODY = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


class Reading(NamedTuple):
    time: float
    message: Any


def read_bag(source: Location, topic: str | None = None) -> tuple[Surface, Capture]:
    require_extra("ros", "rosbags")
    from rosbags.highlevel import AnyReader, AnyReaderError
    from rosbags.typesys import Stores, get_typestore

    path = on_disk(source, "a ROS bag")
    for file in children(path).values():
        if file.name.endswith((".yaml", ".db3", ".mcap", ".zstd")):
            note_read(file)
    try:
        # ROS 2 before Iron stored no message definitions.
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            return _read_open(reader, path, topic)
    except AnyReaderError as error:
        raise ValueError(f"truncated, damaged or not a ROS bag: {' '.join(str(error).split())[:200]}") from error


def _read_open(reader: Any, path: Path, wanted: str | None) -> tuple[Surface, Capture]:
    topics = find_topics(reader)
    tree = read_tree(reader)
    shape = choose_shape(topics, tree, path.name, wanted, list(reader.topics))
    color = choose_color(topics, tree, shape)
    recording = _Recording(tree, shape, color)
    readings = _map_alone(reader, shape) if recording.is_map and "map" in shape.name else None
    for reading, photograph in readings or _paired(reader, shape, color):
        recording.add(reading, photograph)
    return recording.finished()


def _map_alone(reader: Any, shape: Topic) -> list[tuple[Reading, None]] | None:
    """A map that grows is published again and again. Its last state has the loops closed."""
    last, largest = None, 0
    for _, received, message in messages(reader, shape.connections):
        last, largest = Reading(time_of(message, received), message), max(largest, len(message.data))
    has_grown = last is not None and len(last.message.data) >= max(0.9 * largest, 1.5 * shape.first_bytes)
    return [(last, None)] if last is not None and has_grown else None


def _paired(reader: Any, shape: Topic, color: Topic | None) -> Iterator[tuple[Reading, Reading | None]]:
    """At most MAX_VIEWS readings, evenly spread, each with the photograph nearest in time."""
    stride, seen = math.ceil(shape.count / MAX_VIEWS), 0
    waiting: list[Reading] = []
    latest: Reading | None = None
    stream = messages(reader, shape.connections + (color.connections if color else []))
    for connection, received, message in track(stream, "Reading the bag", shape.count + (color.count if color else 0)):
        reading = Reading(time_of(message, received), message)
        if connection.topic == shape.name:
            waiting += [reading] if seen % stride == 0 else []
            seen += 1
            if len(waiting) > (MOST_WAITING if color else 0):
                yield waiting.pop(0), None
            continue
        while waiting and waiting[0].time <= reading.time:
            due = waiting.pop(0)
            yield due, latest if latest and abs(due.time - latest.time) < reading.time - due.time else reading
        latest = reading
    yield from ((due, latest) for due in waiting)


class _Recording:
    def __init__(self, tree: TransformTree, shape: Topic, color: Topic | None) -> None:
        self.tree, self.shape, self.color = tree, shape, color
        self.fusion, self.frames = Fusion(), list[Frame]()
        is_tracked = tree.is_tracked(shape.link)
        self.is_map = shape.kind == "cloud" and (tree.is_world(shape.link) or ("map" in shape.name and not is_tracked))
        self.is_posed = is_tracked or self.is_map
        self.probes: list[np.ndarray] = []
        self.last_view: Pose | None = None
        self.offered = self.lost = self.fused = 0

    def add(self, reading: Reading, photograph: Reading | None) -> None:
        self.offered += 1
        pose = self._pose(self.shape, reading)
        if pose is None:
            self.lost += 1
            return
        if self.shape.kind == "cloud":
            cloud = _sweep(reading.message, self.is_map)
            points = transformed(cloud.points, pose)
            self.fusion.add(points, cloud.colors)
            self._photograph(photograph, is_needed=False)
        elif self.last_view is None or has_moved(pose, self.last_view) or self._wants_probe():
            depth = depth_of(reading.message)
            points = lift(depth, intrinsics_of(self.shape.camera_info, self.shape.name, depth), pose)
            seen = self._photograph(photograph, is_needed=True)
            self.fusion.add(points, *(colors_seen(*seen, points) if seen else (None, None)))
            self.last_view = pose if len(points) else self.last_view
        else:
            return
        self.fused += 1
        if self._wants_probe():
            self.probes.append(points)

    def _wants_probe(self) -> bool:
        """A few readings, from the start to the end, of a sensor that may have moved unrecorded."""
        return not self.is_posed and self.offered > len(self.probes) * (min(self.shape.count, MAX_VIEWS) - 1) / 4

    def _pose(self, topic: Topic, reading: Reading) -> Pose | None:
        link = link_name(reading.message.header.frame_id)
        pose = self.tree.pose(link, reading.time) if self.tree.root_of(link) == self.tree.root_of(topic.link) else None
        if pose is None or topic.kind == "cloud":
            return pose
        return pose @ OPTICAL_IN_BODY if self.tree.is_body_link(link) else pose

    def _photograph(self, reading: Reading | None, is_needed: bool) -> tuple[Frame, Pixels] | None:
        """It is kept if it shows something new."""
        if reading is None or self.color is None or (pose := self._pose(self.color, reading)) is None:
            return None
        is_new = not self.frames or has_moved(pose, self.frames[-1].pose)
        if not is_new and not is_needed:
            return None
        pixels = color_of(reading.message)
        intrinsics = intrinsics_of(self.color.camera_info, self.color.name, pixels)
        stored = ColorBytes(packed_color(reading.message, pixels)) if is_new else pixels.copy
        size = pixels.shape[1], pixels.shape[0]
        frame = Frame(f"{reading.time:.3f}", pose, intrinsics, size, stored, may_be_sideways=True)
        self.frames += [frame] if is_new else []
        return frame, pixels

    def finished(self) -> tuple[Surface, Capture]:
        name, world = self.shape.name, self.tree.root_of(self.shape.link)
        if self.lost == self.offered:
            raise ValueError(f"no message on {name} has a pose: its clock and that of the transforms do not overlap")
        check_stood_still(self.probes)
        surface = self.fusion.surface()
        if not len(surface.points):
            raise ValueError(f"the messages on {name} hold no points")
        surface.notes.append(
            f"fused {self.fused:,} of {self.shape.count:,} messages on {name} into {len(surface.points):,} points, "
            f"in the coordinates of {world!r}"
        )
        is_optical = "optical" in world or (self.shape.kind == "depth" and world == self.shape.link)
        surface.usual_up, surface.usual_unit = "-y" if is_optical else "+z", "m"
        capture = Capture(self.frames, surface.usual_up)
        capture.note_dropped(self.lost, "for whose time the transforms give no pose")
        return surface, capture


def _sweep(message: Any, is_map: bool) -> Surface:
    """Without the points that mean "no return", which could not be told once the sweep is placed."""
    cloud = cloud_of(message)
    squares = np.einsum("ij,ij->i", cloud.points, cloud.points)
    kept = (squares > 0) & (squares < (MAX_COORDINATE if is_map else LIDAR_REACH) ** 2)
    return Surface(cloud.points.compress(kept, 0), None if cloud.colors is None else cloud.colors.compress(kept, 0))
