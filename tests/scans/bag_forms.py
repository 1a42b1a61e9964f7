"""Record the box of a room in `capture_forms` as a robot would, with rosbags' writers."""

import struct
from functools import cache

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scans.capture_forms import DEPTH_K, K, encode, paint
from scipy.spatial.transform import Rotation

MOUNT = np.array([[0.0, 0, 1, 0.1], [-1, 0, 0, 0], [0, -1, 0, 0.3], [0, 0, 0, 1]])
"""The camera's optical link on the robot."""
START = 1_700_000_000


@cache
def _types(is_ros1):
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    if is_ros1:
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    return store


def _bytes(data):
    return np.frombuffer(data, np.uint8)


class Bag:
    def __init__(self, path):
        self.path, self.is_ros1, self.messages = path, path.suffix == ".bag", []
        self.store = _types(self.is_ros1)

    def new(self, kind, *values):
        return self.store.types[kind.replace("/", "_msgs/msg/")](*values)

    def header(self, time, link):
        stamp = self.store.types["builtin_interfaces/msg/Time"](START + int(time // 1), round(time % 1 * 1e9))
        return self.new("std/Header", *[0] * self.is_ros1, stamp, link)

    def add(self, topic, time, kind, link, *values):
        self.messages.append((time, topic, self.new(kind, self.header(time, link), *values)))

    def _turn(self, pose):
        return self.new("geometry/Quaternion", *Rotation.from_matrix(pose[:3, :3]).as_quat())

    def transform(self, time, parent, child, pose, topic="/tf"):
        move = self.new("geometry/Transform", self.new("geometry/Vector3", *pose[:3, 3]), self._turn(pose))
        stamped = self.new("geometry/TransformStamped", self.header(time, parent), child, move)
        self.messages.append((time, topic, self.new("tf2/TFMessage", [stamped])))

    def odometry(self, time, parent, child, pose):
        place = self.new("geometry/Pose", self.new("geometry/Point", *pose[:3, 3]), self._turn(pose))
        rest = self.new("geometry/Twist", *[self.new("geometry/Vector3", 0, 0, 0)] * 2)
        parts = self.new("geometry/PoseWithCovariance", place, np.zeros(36))
        self.add(
            "/odom",
            time,
            "nav/Odometry",
            parent,
            child,
            parts,
            self.new("geometry/TwistWithCovariance", rest, np.zeros(36)),
        )

    def drive(self, shots):
        """The robot's pose is recorded just before and just after each shot, never at it."""
        self.transform(0, "base_link", "optical", MOUNT, "/tf_static")
        for time, shot in enumerate(shots):
            for step in (-0.1, 0.1):
                pose = shot.pose @ np.linalg.inv(MOUNT)
                pose[0, 3] += step
                self.transform(time + step, "/map", "base_link", pose)

    def camera_info(self, topic, intrinsics, shape, link):
        region = self.new("sensor/RegionOfInterest", 0, 0, 0, 0, False)
        matrices = np.zeros(5), intrinsics.ravel(), np.eye(3).ravel(), np.zeros(12)
        self.add(topic, 0, "sensor/CameraInfo", link, *shape[:2], "plumb_bob", *matrices, 0, 0, region)

    def image(self, topic, time, pixels, encoding, link):
        rows = np.pad(_bytes(pixels.tobytes()).reshape(len(pixels), -1), [(0, 0), (0, 4)])
        self.add(topic, time, "sensor/Image", link, *pixels.shape[:2], encoding, 0, rows.shape[1], rows.ravel())

    def camera(self, shots, depth="16UC1", color="rgb8", link="optical"):
        self.camera_info("/camera/depth/camera_info", DEPTH_K, shots[0].depth.shape, link)
        self.camera_info("/camera/color/camera_info", K, shots[0].color.shape, link)
        for time, shot in enumerate(shots):
            values = np.float32(shot.depth) if depth.startswith("32") else np.uint16(np.round(shot.depth * 1000))
            if "compressed" in depth:
                stored = np.uint16(np.round(10100 / values - 1009)) if depth.startswith("32") else values
                data = _bytes(struct.pack("<i2f", 0, 10100, -1009) + encode(stored, "PNG"))
                self.add("/camera/depth/image/compressedDepth", time, "sensor/CompressedImage", link, depth, data)
            else:
                self.image("/camera/depth/image", time, values, depth, link)
            if color == "jpeg":
                data = _bytes(encode(shot.color))
                self.add("/camera/color/image/compressed", time, "sensor/CompressedImage", link, color, data)
            else:
                self.image("/camera/color/image", time, shot.color[..., :: -1 if color == "bgr8" else 1], color, link)

    def cloud(self, topic, time, link, points, pose):
        """Points of the world, as a sensor at `pose` gives them, with two that mean no return."""
        rows = np.zeros(len(points) + 2, [("xyz", "<f4", 3), ("padding", "<f4"), ("rgb", "<u4"), ("ring", "<u2")])
        rows["xyz"][2:], rows["xyz"][0] = (points - pose[:3, 3]) @ pose[:3, :3], np.nan
        rows["rgb"][2:] = paint(points).round().astype(int) @ [65536, 256, 1]
        layout = [("x", 0, 7), ("y", 4, 7), ("z", 8, 7), ("rgb", 16, 7), ("ring", 20, 4)]
        fields = [self.new("sensor/PointField", *field, 1) for field in layout]
        sizes = rows.itemsize, rows.nbytes
        self.add(
            topic, time, "sensor/PointCloud2", link, 1, len(rows), fields, False, *sizes, _bytes(rows.tobytes()), False
        )

    def save(self):
        """A ".bag" is ROS 1; a folder named "mcap" or otherwise is ROS 2 in MCAP or SQLite."""
        plugin = rosbag2.StoragePlugin.MCAP if self.path.name == "mcap" else rosbag2.StoragePlugin.SQLITE3
        writer = (
            rosbag1.Writer(self.path) if self.is_ros1 else rosbag2.Writer(self.path, version=9, storage_plugin=plugin)
        )
        serialise, connections = self.store.serialize_ros1 if self.is_ros1 else self.store.serialize_cdr, {}
        with writer:
            for time, topic, message in sorted(self.messages, key=lambda entry: entry[0]):
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=self.store)
                writer.write(
                    connections[topic], round((START + time + 0.03) * 1e9), serialise(message, message.__msgtype__)
                )
        return self.path
