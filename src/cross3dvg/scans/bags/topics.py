"""What a bag holds, and which of its topics show the room."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from cross3dvg.scans.bags.messages import is_color, is_depth, time_of
from cross3dvg.scans.bags.transforms import Recorded, TransformTree, link_name

ONE_DEVICE = 0.08
"""Metres. Sensors this close are taken for one camera's streams."""
SENSOR_TYPES = ("pointcloud2", "image", "compressedimage", "camerainfo")

Kind = Literal["cloud", "depth", "color"]


@dataclass(eq=False)
class Topic:
    name: str
    kind: Kind
    link: str
    count: int
    connections: list[Any]
    first_bytes: int
    camera_info: Any = None


def _type_of(connection: Any) -> str:
    return connection.msgtype.rpartition("/")[2].lower()


def messages(reader: Any, connections: list[Any]) -> Iterator[tuple[Any, int, Any]]:
    """With no connections, rosbags would give every message."""
    for connection, received, data in reader.messages(connections) if connections else ():
        yield connection, received, reader.deserialize(data, connection.msgtype)


def read_tree(reader: Any) -> TransformTree:
    recorded = Recorded()
    wanted = [connection for connection in reader.connections if _type_of(connection) in ("tfmessage", "odometry")]
    for connection, received, message in messages(reader, wanted):
        is_odometry = _type_of(connection) == "odometry"
        source = "odometry" if is_odometry else "static" if connection.topic.endswith("tf_static") else "tf"
        for entry in [message] if is_odometry else message.transforms:
            if is_odometry:
                turn, shift = entry.pose.pose.orientation, entry.pose.pose.position
            else:
                turn, shift = entry.transform.rotation, entry.transform.translation
            recorded.add(source, entry.header.frame_id, entry.child_frame_id, time_of(entry, received), turn, shift)
    return TransformTree(recorded)


def find_topics(reader: Any) -> list[Topic]:
    """Clouds, and depth and colour images with their camera info, judged by the first message of each."""
    topics, infos = [], {}
    for name, entry in reader.topics.items():
        connections = [connection for connection in entry.connections if _type_of(connection) in SENSOR_TYPES]
        if (first := next(messages(reader, connections), None)) is None:
            continue
        kind, message = _type_of(first[0]), first[2]
        found: Kind = "cloud"
        if kind == "camerainfo":
            infos[name] = message
            continue
        if kind != "pointcloud2":
            if not is_depth(message, name) and not is_color(message, name):
                continue
            found = "depth" if is_depth(message, name) else "color"
        link = link_name(message.header.frame_id)
        topics.append(Topic(name, found, link, entry.msgcount, connections, len(message.data)))
    for topic in topics:
        if topic.kind != "cloud":
            topic.camera_info = _camera_info(topic, infos)
    return topics


def _camera_info(topic: Topic, infos: dict[str, Any]) -> Any:
    """The one beside the image or, failing that, one for the same link."""
    beside = [name for name in infos if topic.name.startswith(name.rpartition("/")[0] + "/")]
    alike = [name for name, info in infos.items() if link_name(info.header.frame_id) == topic.link]
    deepest = max((name.count("/") for name in beside), default=0)
    ranked = [name for name in beside if name.count("/") == deepest]
    return next((infos[name] for name in [*(name for name in ranked if name in alike), *ranked, *alike]), None)


def choose_shape(topics: list[Topic], tree: TransformTree, bag: str, wanted: str | None, every: list[str]) -> Topic:
    """The topic to take points from. Streams of one device need no choice; of several, the user's."""
    shapes = [topic for topic in topics if topic.kind != "color"]
    if not shapes:
        held = ", ".join(every[:12]) + (", ..." if len(every) > 12 else "")
        raise ValueError(f"holds no point clouds or depth images; its topics are: {held or 'none'}")
    if wanted is not None:
        named = [topic for topic in shapes if link_name(topic.name) == link_name(wanted)]
        if not named:
            raise ValueError(f"has no points or depth on {wanted!r}: choose one of {_listed(shapes)}")
        shapes = named
    usable = [topic for topic in shapes if topic.kind == "cloud" or topic.camera_info is not None]
    if not usable:
        raise ValueError(f"the depth images on {shapes[0].name} lack their camera info: record that topic too")
    posed = [topic for topic in usable if tree.is_tracked(topic.link) or tree.is_world(topic.link)] or usable
    if any(_distance(tree, topic, posed[0]) > ONE_DEVICE for topic in posed):
        raise ValueError(f"several topics could show the room: {_listed(posed)}. Name one, as in {bag}:{posed[0].name}")
    # Depth images come with photographs; of a sensor's clouds, the largest is the least filtered.
    return max(
        posed, key=lambda topic: (topic.kind == "depth", "aligned" in topic.name, topic.first_bytes * topic.count)
    )


def choose_color(topics: list[Topic], tree: TransformTree, shape: Topic) -> Topic | None:
    """The nearest colour camera in the same world."""
    cameras = [topic for topic in topics if topic.kind == "color" and topic.camera_info is not None]
    cameras = [topic for topic in cameras if tree.root_of(topic.link) == tree.root_of(shape.link)]
    return min(cameras, key=lambda topic: (_distance(tree, topic, shape), "rect" not in topic.name), default=None)


def _listed(topics: list[Topic]) -> str:
    kinds = {"cloud": "clouds", "depth": "depth images"}
    return ", ".join(f"{topic.name} ({topic.count:,} {kinds[topic.kind]})" for topic in topics)


def _distance(tree: TransformTree, one: Topic, other: Topic) -> float:
    """Infinite unless they are fixed to each other."""
    if one is not other and (tree.is_world(one.link) or tree.is_world(other.link)):
        return np.inf  # A map and its obstacles, say, share a link and little else.
    (first_mount, first), (second_mount, second) = tree.mount_of(one.link), tree.mount_of(other.link)
    return float(np.linalg.norm(first[:3, 3] - second[:3, 3])) if first_mount == second_mount else np.inf
