// A handle on each face of a box. Dragging one moves that face and leaves the other five.
import { make } from "../dom.js";
import { Vector3 } from "../vendor/three.js";

const THINNEST = 0.01;
const PROBE = 0.05;
const LEAST_PIXELS_A_METRE = 25; // A face that looks at the camera would otherwise fly off.

export class Handles {
  #box = null;
  #onResize;
  #screen;

  constructor(parent) {
    this.faces = ["x", "y", "z"].flatMap((axis) =>
      [-1, 1].map((side) => {
        const node = parent.appendChild(make("div.handle", { hidden: true, "aria-hidden": true }));
        const face = { axis, node, normal: Object.assign(new Vector3(), { [axis]: side }) };
        node.onpointerdown = (event) => this.#drag(face, event);
        return face;
      }),
    );
  }

  set(box, onResize) {
    [this.#box, this.#onResize] = [box, onResize];
  }

  draw(screen) {
    this.#screen = screen;
    for (const face of this.faces) {
      const spot = this.#box && this.#spot(face, 0);
      face.node.hidden = !spot;
      if (spot) face.node.style.translate = `${spot[0]}px ${spot[1]}px`;
    }
  }

  #spot({ axis, normal }, beyond) {
    return this.#screen.spot(this.#box.toRoom(normal.clone().multiplyScalar(this.#box.size[axis] / 2 + beyond)));
  }

  #drag(face, start) {
    const { axis, normal, node } = face;
    const [box, onResize] = [this.#box, this.#onResize];
    const [here, there] = [this.#spot(face, 0), this.#spot(face, PROBE)];
    if (!here || !there) return;
    const [across, down] = [0, 1].map((index) => (there[index] - here[index]) / PROBE);
    const squared = Math.max(across ** 2 + down ** 2, LEAST_PIXELS_A_METRE ** 2);
    node.setPointerCapture(start.pointerId);
    node.onlostpointercapture = () => (node.onpointermove = null);
    node.onpointermove = ({ clientX, clientY }) => {
      const metres = ((clientX - start.clientX) * across + (clientY - start.clientY) * down) / squared;
      const growth = Math.max(metres, THINNEST - box.size[axis]);
      const size = Object.assign(box.size.clone(), { [axis]: box.size[axis] + growth });
      onResize({ center: box.toRoom(normal.clone().multiplyScalar(growth / 2)).toArray(), size: size.toArray() });
    };
  }
}
