// Choosing the side from which an object can be seen.
import { Vector3 } from "../vendor/three.js";

const BEARINGS = 16;
const SLOPES = [0.75, 0.3, 2]; // Rise over run, in order of preference.
const CELLS = 8;
const REACH = 5;

/** The way from a box to a camera that has the fewest of the room's `points` in front of the box's own. */
export function clearestDirection(box, points, preferred) {
  const radius = box.size.length() / 2;
  const [own, others] = [[], []];
  for (const point of points) {
    if (point.distanceTo(box.center) > radius + REACH) continue;
    (box.contains(point, 0.02) ? own : others).push(point.clone().sub(box.center));
  }
  const side = Math.max((2 * radius) / CELLS, 0.08);
  const start = Math.atan2(preferred.y, preferred.x);
  const candidates = SLOPES.flatMap((slope, rank) =>
    Array.from({ length: BEARINGS }, (_, step) => {
      const turn = (2 * Math.PI * step) / BEARINGS;
      const direction = new Vector3(Math.cos(start + turn), Math.sin(start + turn), slope).normalize();
      const liking = 1 - 0.12 * rank - 0.12 * (1 - Math.cos(turn));
      return { direction, worth: liking * (1 + cellsInSight(direction, own, others, side, radius)) };
    }),
  );
  return candidates.reduce((best, candidate) => (candidate.worth > best.worth ? candidate : best)).direction;
}

/** Seen from far off: how many squares of the object's outline have nothing else in front. */
function cellsInSight(direction, own, others, side, radius) {
  const right = new Vector3(0, 0, 1).cross(direction).normalize();
  const up = direction.clone().cross(right);
  const cellOf = (point) => 1024 * Math.round(point.dot(right) / side) + Math.round(point.dot(up) / side);
  const fronts = new Map();
  for (const point of own) {
    const cell = cellOf(point);
    fronts.set(cell, Math.max(fronts.get(cell) ?? -Infinity, point.dot(direction)));
  }
  for (const point of others) {
    if (Math.abs(point.dot(right)) > radius + side) continue;
    const cell = cellOf(point);
    if (point.dot(direction) > fronts.get(cell) + 2 * side) fronts.delete(cell);
  }
  return fronts.size;
}
