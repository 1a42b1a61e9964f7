"""The transform tree: where a sensor was in the world at any time. ROS calls its nodes frames; here they are links."""

from collections import defaultdict
from typing import Any

import numpy as np

from cross3dvg.scans.placing import Placement, placement_from

PATIENCE = 0.25
"""Seconds from the nearest known pose past which a moving link's pose is unknown, unless its poses are rarer."""
WORLDS = ("map", "odom", "world", "earth", "camera_init")


def link_name(name: str) -> str:
    return name.lstrip("/")


class _Joint:
    """A link's poses in its parent, as rows of time, quaternion and position."""

    def __init__(self, parent: str, rows: list[tuple[float, ...]], is_static: bool) -> None:
        table = np.array(rows[-1:] if is_static else sorted(rows))
        self.parent, self.times, self.poses = parent, table[:, 0].copy(), table[:, 1:]
        self.moves = bool(np.ptp(self.poses, axis=0).max() > 1e-6)
        steps = np.diff(np.unique(self.times))
        self.patience = max(PATIENCE, 2 * np.median(steps)) if len(steps) else np.inf

    def at(self, time: float) -> Placement | None:
        after = min(int(np.searchsorted(self.times, time)), len(self.times) - 1)
        before = max(after - 1, 0)
        (start, end), (first, second) = self.times[[before, after]], self.poses[[before, after]]
        if self.moves and min(abs(time - start), abs(time - end)) > self.patience:
            return None
        share = min(max((time - start) / (end - start), 0), 1) if end > start else 1
        pose = (1 - share) * first + share * second
        if first[:4] @ second[:4] < 0:  # A quaternion and its negative are one rotation.
            pose[:4] -= 2 * share * second[:4]
        return placement_from(pose[:4], pose[4:])


class Recorded:
    """The transforms read so far."""

    def __init__(self) -> None:
        self.rows: dict[tuple[str, str, str], list[tuple[float, ...]]] = defaultdict(list)

    def add(self, source: str, parent: str, child: str, time: float, turn: Any, shift: Any) -> None:
        """`source` is "static", "tf" or "odometry"."""
        row = (time, turn.x, turn.y, turn.z, turn.w, shift.x, shift.y, shift.z)
        if child and np.isfinite(sum(row)) and any(row[1:5]):
            self.rows[source, link_name(parent), link_name(child)].append(row)


class TransformTree:
    def __init__(self, recorded: Recorded) -> None:
        self._joints: dict[str, _Joint] = {}
        self._upright: dict[str, bool] = {}
        # A link has one parent: the one that /tf names most often. Odometry only fills a gap.
        ranked = sorted(recorded.rows.items(), key=lambda item: (item[0][0] == "odometry", -len(item[1])))
        for (source, parent, child), rows in ranked:
            if child not in self._joints and self.root_of(parent) != child:
                self._joints[child] = _Joint(parent, rows, source == "static")

    def _chain(self, link: str) -> list[_Joint]:
        chain = []
        while link in self._joints:
            chain.append(self._joints[link])
            link = chain[-1].parent
        return chain

    def root_of(self, link: str) -> str:
        return chain[-1].parent if (chain := self._chain(link)) else link

    def is_tracked(self, link: str) -> bool:
        """Whether the recording says how the link moved, as opposed to saying nothing of it."""
        return any(joint.moves for joint in self._chain(link))

    def is_world(self, link: str) -> bool:
        """By its name, or because things move in it and it in nothing."""
        holds_movers = any(joint.moves and joint.parent == link for joint in self._joints.values())
        is_root = link not in self._joints and "base" not in link  # A robot's own body holds its wheels.
        return link.rpartition("/")[2] in WORLDS or (is_root and holds_movers)

    def mount_of(self, link: str) -> tuple[str, Placement]:
        """The furthest link up the tree that this one is fixed to, and its place on that link."""
        place = np.eye(4)
        while (joint := self._joints.get(link)) and not joint.moves:
            link, place = joint.parent, placement_from(joint.poses[0, :4], joint.poses[0, 4:]) @ place
        return link, place

    def is_body_link(self, link: str) -> bool:
        """Simulators often stamp images with a link whose x looks ahead and whose z is up, not with the optical one."""
        chain = self._chain(link)
        if "optical" in link or not chain or "optical" in chain[-1].parent:
            return False
        if link not in self._upright:
            times = max(chain, key=lambda joint: len(joint.times)).times
            poses = [pose for time in times[:: len(times) // 20 + 1] if (pose := self.pose(link, time)) is not None]
            self._upright[link] = _turns_about_z(poses)
        return self._upright[link]

    def pose(self, link: str, time: float) -> Placement | None:
        """In the link's root; None where it is not known."""
        pose = np.eye(4)
        for joint in self._chain(link):
            if (step := joint.at(time)) is None:
                return None
            pose = step @ pose
        return pose if np.isfinite(pose).all() else None


def _turns_about_z(poses: list[Placement]) -> bool:
    """Whether z stays up, and steadier than y, about which an optical link turns."""
    if not poses:
        return False
    _, steady_y, steady_z = np.mean([pose[:3, :3] for pose in poses], axis=0).T
    return bool(steady_z[2] > 0.7 and np.linalg.norm(steady_z) >= np.linalg.norm(steady_y) - 1e-6)
