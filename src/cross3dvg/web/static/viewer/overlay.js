// Boxes and their tags, drawn over the points as SVG and text: sharp at any zoom, and never hidden by furniture.
import { make } from "../dom.js";
import { CORNERS } from "./box.js";

const EDGES = CORNERS.flatMap((corner) => [1, 2, 4].filter((bit) => !(corner & bit)).map((bit) => [corner, bit]));
const AXES = { 1: "x", 2: "y", 4: "z" };
const TAG_GAP = 6;
const TAG_ROWS = [0, -1, 1, -2, 2];
const NAME_ROWS = [0, -0.7, 0.7];

const svg = (tag, className) => {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  node.setAttribute("class", className);
  return node;
};

export class Overlay {
  #items = [];

  constructor(parent) {
    this.lines = parent.appendChild(svg("svg", "outlines"));
    this.tags = parent.appendChild(make("div.tags"));
    for (const layer of [this.lines, this.tags]) layer.setAttribute("aria-hidden", "true");
  }

  /** Marks are `{box, kind, lead, label, note, linkTo, onClick}`. Earlier ones win where tags collide. */
  set(marks) {
    this.#items = marks.map((mark) => {
      const texts = { lead: mark.lead, label: mark.label, note: mark.note };
      const parts = Object.entries(texts).map(([name, text]) => text != null && make(`span.${name}`, {}, `${text}`));
      const tag = mark.label != null && make(`div.tag.${mark.kind}`, { onclick: mark.onClick }, ...parts);
      const [back, front, link] = ["back", "front", "link"].map((part) => svg("path", `${part} ${mark.kind}`));
      return { ...mark, tag, back, front, link };
    });
    this.lines.replaceChildren(...this.#items.flatMap((item) => [item.front, item.back, item.link]).reverse());
    this.tags.replaceChildren(...this.#items.map((item) => item.tag).filter(Boolean));
  }

  draw(screen) {
    // Measure every tag before moving any, or each would force a layout of its own.
    const sizes = this.#items.map(({ tag }) => tag && [tag.offsetWidth, tag.offsetHeight]);
    const taken = [];
    this.#items.forEach((item, index) => {
      if (item.kind !== "name") outline(item, screen);
      if (item.tag) placeTag(item, sizes[index], screen, taken);
    });
  }
}

export class Screen {
  constructor(camera, width, height) {
    Object.assign(this, { camera, width, height });
  }

  spot(point) {
    const seen = this.#seen(point);
    return seen.z < -this.camera.near ? this.#pixels(seen) : null;
  }

  /** An SVG path for the part of a segment that is in front of the camera. */
  segment(...ends) {
    const [far, near] = ends.map((end) => this.#seen(end)).sort((first, second) => first.z - second.z);
    const limit = -this.camera.near;
    if (far.z > limit) return "";
    if (near.z > limit) near.lerp(far, (near.z - limit) / (near.z - far.z));
    return `M${this.#pixels(far)}L${this.#pixels(near)}`;
  }

  #seen(point) {
    return point.clone().applyMatrix4(this.camera.matrixWorldInverse);
  }

  #pixels(seen) {
    const { x, y } = seen.applyMatrix4(this.camera.projectionMatrix);
    return [((1 + x) * this.width) / 2, ((1 - y) * this.height) / 2];
  }
}

function outline({ box, linkTo, front, back, link }, screen) {
  const eye = box.toLocal(screen.camera.position);
  const faces = (corner, bit) => (corner & bit ? 1 : -1) * eye[AXES[bit]] > box.size[AXES[bit]] / 2;
  const paths = { front: "", back: "" };
  for (const [corner, along] of EDGES) {
    const side = [1, 2, 4].some((bit) => bit !== along && faces(corner, bit)) ? "front" : "back";
    paths[side] += screen.segment(box.corner(corner), box.corner(corner | along));
  }
  front.setAttribute("d", paths.front);
  back.setAttribute("d", paths.back);
  if (linkTo) link.setAttribute("d", screen.segment(box.center, linkTo.center));
}

function placeTag({ box, kind, tag }, [width, height], screen, taken) {
  tag.style.visibility = "hidden";
  const middle = screen.spot(box.center);
  if (!middle || middle[0] < 0 || middle[0] > screen.width || middle[1] < 0 || middle[1] > screen.height) return;
  // A bare name sits on its object; a box's tag sits above the box.
  const summit = Math.min(...CORNERS.map((corner) => screen.spot(box.corner(corner))?.[1] ?? Infinity));
  const wanted = kind === "name" ? middle[1] - height / 2 : Math.max(summit - height - TAG_GAP, TAG_GAP);
  const left = Math.max(0, Math.min(middle[0] - width / 2, screen.width - width));
  for (const row of kind === "name" ? NAME_ROWS : TAG_ROWS) {
    const top = wanted + row * (height + 2);
    const place = { left, top, right: left + width, bottom: top + height };
    if (top < 0 || taken.some((other) => overlap(place, other))) continue;
    taken.push(place);
    Object.assign(tag.style, { visibility: "visible", translate: `${Math.round(left)}px ${Math.round(top)}px` });
    return;
  }
}

function overlap(first, second) {
  return (
    first.left < second.right && second.left < first.right && first.top < second.bottom && second.top < first.bottom
  );
}
