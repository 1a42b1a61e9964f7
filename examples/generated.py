"""A generated room and a depth camera in it, which stand in for your robot's own."""

import numpy as np

from cross3dvg.rendering.camera import Camera
from cross3dvg.rendering.drawing import Drawable
from cross3dvg.scans.scan import Scan
from cross3dvg.synthetic.demo_room import demo_objects, demo_room


def room_points(seed=0):
    """A studio flat of 6 by 4.8 metres with z up: (N, 6), with colours from 0 to 255."""
    scan = demo_room(seed)
    return np.hstack([scan.points, scan.colors])


def with_moved(points, name, shift):
    """The room after one of its objects, such as "yellow chair", has been pushed along the floor."""
    (box,) = (found for found in demo_objects() if found["id"] == name)
    inside = (np.abs(points[:, :3] - box["center"]) < np.divide(box["size"], 2) + 0.02).all(1) & (points[:, 2] > 0.015)
    return points + inside[:, None] * np.r_[shift, 0, 0, 0, 0]


def frames(points, count=16, size=(320, 240)):
    """One walk round the room. Each frame is (depth in uint16 millimetres, intrinsics, pose, colour)."""
    room = Drawable(Scan(points[:, :3], points[:, 3:].astype(np.uint8)))
    for angle in np.linspace(0, 2 * np.pi, count, endpoint=False):
        around = np.array([np.cos(angle), np.sin(angle)])
        camera = Camera.looking_at(np.r_[around * [1.9, 1.4], 1.7], np.r_[-around, 0.4], size, degrees=75)
        seen = room.draw(camera)
        millimetres = np.nan_to_num(1000 * seen.depth, posinf=0).astype(np.uint16)
        yield millimetres, camera.intrinsics, camera.pose, seen.color
