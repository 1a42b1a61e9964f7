// An upright box in the room frame, which may be turned about z.
import { Matrix4, Vector3 } from "../vendor/three.js";

const UP = new Vector3(0, 0, 1);

/** Bits 1, 2 and 4 of a corner's number say whether it is on the high side of x, y and z. */
export const CORNERS = [...Array(8).keys()];

export const turnOf = (rotation) => (rotation ? Math.atan2(rotation[1][0], rotation[0][0]) : 0);

export function rotationBy(turn) {
  const [cos, sin] = [Math.cos(turn), Math.sin(turn)];
  return [
    [cos, -sin, 0],
    [sin, cos, 0],
    [0, 0, 1],
  ];
}

export class Box {
  constructor({ center, size, rotation }) {
    this.center = new Vector3(...center);
    this.size = new Vector3(...size);
    this.turn = turnOf(rotation);
  }

  toLocal(point) {
    return point.clone().sub(this.center).applyAxisAngle(UP, -this.turn);
  }

  toRoom(local) {
    return local.clone().applyAxisAngle(UP, this.turn).add(this.center);
  }

  corner(number) {
    return this.toRoom(new Vector3(...[1, 2, 4].map((bit) => (number & bit ? 0.5 : -0.5))).multiply(this.size));
  }

  contains(point, margin) {
    const local = this.toLocal(point);
    return ["x", "y", "z"].every((axis) => Math.abs(local[axis]) <= this.size[axis] / 2 + margin);
  }

  /** The matrix that takes the box, with a margin, to the cube from -0.5 to 0.5. */
  toUnitCube(margin) {
    const sides = this.size.clone().addScalar(2 * margin);
    return new Matrix4().makeRotationZ(this.turn).scale(sides).setPosition(this.center).invert();
  }
}
