// The 3D view that all pages share. It works in the room frame (metres, z up), and draws only when something changes.
import { make, say } from "../dom.js";
import { Box3, OrbitControls, PerspectiveCamera, Raycaster, Vector2, Vector3 } from "../vendor/three.js";
import { Box } from "./box.js";
import { Cloud } from "./cloud.js";
import { Handles } from "./handles.js";
import { Overlay, Screen } from "./overlay.js";
import { clearestDirection } from "./sight.js";

// A target is lit but not tinted, since the worker has to describe its colour.
const TINTS = { match: [0.3, 0.58, 1, 0.42], truth: [0.2, 0.86, 0.5, 0.35], target: [0, 0, 0, 0] };
const STRUCTURE = ["wall", "floor", "ceiling"];
const HOME_DIRECTION = new Vector3(0.42, -0.72, 0.72).normalize();
const KEYS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const FLOOR_THICKNESS = 0.12;
const FAR = 1e9;
const EYE_HEIGHT = 1.6;
const CLICK_SLACK_PIXELS = 5;
const HELP = "Arrow keys orbit, with Shift they pan, plus and minus zoom, and Home shows the whole room.";

export const isStructure = (object) => STRUCTURE.includes(object.label.toLowerCase());

export class Viewer {
  /** What a click can pick: `{label, center, size}`, and optionally `rotation` and `score`. */
  objects = [];
  #storeys = [];
  #room = null; // The bounds of the storey on show.
  #marks = [];
  #members = null;
  #decoding = null;
  #nextDrawing = null;
  #pointsChanged = true;
  #lit = "";
  #size = [0, 0];
  #atHome = false;

  /** `onPick` gets the clicked object and point, or nulls; `onMove` is called when the user has moved the camera. */
  constructor(stage, { onPick, onMove } = {}) {
    Object.assign(this, { stage, onPick, onMove });
    this.canvas = stage.appendChild(
      make("canvas", { tabIndex: 0, role: "application", "aria-label": `Room. ${HELP}` }),
    );
    this.overlay = new Overlay(stage);
    this.handles = new Handles(stage);
    this.notice = stage.appendChild(make("p.notice", { role: "status" }));
    this.camera = new PerspectiveCamera(40, 1, 0.1, 200);
    this.camera.up.set(0, 0, 1);
    this.controls = new OrbitControls(this.camera, this.canvas);
    // Looking straight down has no left or right.
    Object.assign(this.controls, { minPolarAngle: 0.02, maxPolarAngle: 1.75, minDistance: 0.3, zoomToCursor: true });
    this.#addTools();
    try {
      this.cloud = new Cloud(this.canvas);
    } catch {
      this.announce("This browser has no WebGL 2, so the room cannot be drawn.", "bad");
      return;
    }
    this.#listen();
  }

  /** Words over the view, such as "Opening…"; the empty string removes them. */
  announce(text, tone) {
    if (this.cloud || tone) say(this.notice, text, tone);
  }

  show(points, objects) {
    this.objects = objects;
    if (!this.cloud) return;
    const [storeys, decoding] = this.cloud.load(points);
    [this.#storeys, this.#decoding, this.#marks] = [storeys, decoding, []];
    decoding.finally(() => {
      if (this.#decoding === decoding) this.#decoding = null;
      this.#redraw();
    });
    const names = storeys.map((_, storey) => (storey ? `Storey ${storey + 1}` : "Lowest storey"));
    this.storeyMenu.replaceChildren(...names.map((name) => new Option(name)));
    this.storeyMenu.hidden = storeys.length < 2;
    this.lightMembers(null);
    this.#showStorey(0);
    this.home();
    this.announce("");
  }

  /** Go to the object's storey, if another is on show. Says whether the camera moved. */
  reveal(object) {
    const storey = this.#storeyOf(object);
    if (!this.#room || storey === this.storeyMenu.selectedIndex) return false;
    this.#showStorey(storey);
    this.home();
    return true;
  }

  /** Light the points in a grid from web/display.py as a match, or with null, none. */
  lightMembers(buffer) {
    if (buffer === this.#members) return;
    this.#members = buffer;
    this.cloud?.lightMembers(buffer, TINTS.match);
    this.#redraw();
  }

  /**
   * Marks are `{object, kind, lead, label, note, linkTo}`, most important first; `kind` is a class in style.css.
   * Some kinds light all that is in the box, unless the mark is `unlit`.
   */
  mark(marks) {
    this.#marks = marks;
    const here = marks.filter(({ object }) => !this.#room || this.#storeys[this.#storeyOf(object)] === this.#room);
    const placed = here.map((mark) => ({
      ...mark,
      box: new Box(mark.object),
      linkTo: mark.linkTo && new Box(mark.linkTo),
      onClick: () => this.onPick?.(mark.object, null),
    }));
    this.overlay.set(placed);
    const lit = placed
      .filter(({ kind, unlit }) => kind in TINTS && !unlit)
      .map(({ box, kind }) => ({ box, tint: TINTS[kind] }));
    this.cloud?.light(lit);
    this.#redraw(JSON.stringify(lit) !== this.#lit);
    this.#lit = JSON.stringify(lit);
  }

  /** Put handles on the faces of an object's box, or on none. `onResize` gets its new `center` and `size`. */
  grip(object, onResize) {
    this.handles.set(object && new Box(object), onResize);
    this.#redraw(false);
  }

  /** The height of the floor on show. */
  get ground() {
    return this.#room?.min.z ?? 0;
  }

  home() {
    if (!this.#room) return;
    const room = this.#room.clone();
    room.max.z = Math.min(room.max.z, this.cutSlider.valueAsNumber);
    // Perspective enlarges the near corner, so aiming low puts the room in the middle of the picture.
    const middle = room.getCenter(new Vector3()).setZ(0.9 * room.min.z + 0.1 * room.max.z);
    this.cloud.set({ sight: [0, 0, 0, 0] });
    this.#look(middle, HOME_DIRECTION, this.#distanceToFit(room, middle));
    this.#atHome = true;
  }

  /** Look at an object from where the least is in the way, with some of its surroundings. */
  focus(object) {
    if (!this.#room) return;
    this.reveal(object);
    const middle = new Vector3(...object.center);
    const inward = this.#room.getCenter(new Vector3()).sub(middle).setZ(0);
    const drawn = this.cloud.sample(60_000).filter(({ z }) => z < this.cutSlider.valueAsNumber);
    const distance = 3.4 + 1.3 * Math.hypot(...object.size);
    const direction = clearestDirection(new Box(object), drawn, inward.length() > 0.3 ? inward : HOME_DIRECTION);
    this.cloud.set({ sight: [...object.center, 0.45 + Math.hypot(...object.size) / 2] });
    this.#look(middle, direction, distance);
    this.#atHome = false;
  }

  /** The storey, the cut, and the camera unless it shows the whole room, as plain data that `restore` takes. */
  pose() {
    const camera = { position: this.camera.position.toArray(), target: this.controls.target.toArray() };
    return {
      storey: this.storeyMenu.selectedIndex,
      cut: this.cutSlider.valueAsNumber,
      ...(this.#atHome ? {} : camera),
    };
  }

  restore(pose) {
    if (this.#storeys[pose?.storey]) this.#showStorey(pose.storey);
    if (pose?.cut) this.cutSlider.value = pose.cut;
    if (!pose?.target) return this.home();
    const target = new Vector3(...pose.target);
    this.#look(target, new Vector3(...pose.position).sub(target), 1);
    this.#atHome = false;
  }

  viewpoint() {
    return { position: this.camera.position.clone(), direction: this.camera.getWorldDirection(new Vector3()) };
  }

  /** The camera as a person in the room: it walks in along its line of sight, which keeps its left and right. */
  speaker() {
    const { position, direction } = this.viewpoint();
    if (!this.#room) return { position, direction };
    position.z = Math.min(position.z, this.#room.min.z + EYE_HEIGHT, this.#room.max.z);
    const { ray } = new Raycaster(position, direction.clone().setZ(0).normalize());
    const entrance = !this.#room.containsPoint(position) && ray.intersectBox(this.#room, new Vector3());
    return { position: entrance || position, direction };
  }

  #storeyOf({ center }) {
    const highestUnder = this.#storeys.findLastIndex(({ min }) => min.z - FLOOR_THICKNESS <= center[2]);
    return Math.max(highestUnder, 0);
  }

  #showStorey(storey) {
    this.#room = this.#storeys[storey];
    this.storeyMenu.selectedIndex = storey;
    const [floor, top] = [this.#room.min.z, this.#room.max.z];
    const belowCeiling = top - floor > 1.9 ? Math.min(top - 0.3, floor + 2.18) : top + 0.6;
    Object.assign(this.cutSlider, { min: floor + 0.2, max: top + 0.6 }, { value: belowCeiling });
    const span = [storey ? floor : -FAR, this.#storeys[storey + 1]?.min.z ?? FAR];
    this.cloud.set({ ground: floor, storey: span.map((height) => height - FLOOR_THICKNESS) });
    this.camera.far = Math.max(60, 8 * this.#room.getSize(new Vector3()).length());
    this.controls.maxDistance = this.camera.far / 2;
    this.#resize();
    this.mark(this.#marks);
  }

  #look(target, direction, distance) {
    this.controls.target.copy(target);
    this.camera.position.copy(target).addScaledVector(direction, distance);
    this.controls.update();
    this.#redraw();
  }

  #distanceToFit({ min, max }, middle) {
    const right = this.camera.up.clone().cross(HOME_DIRECTION).normalize();
    const up = HOME_DIRECTION.clone().cross(right);
    const spread = 0.96 * Math.tan((this.camera.fov * Math.PI) / 360);
    const needs = [min.x, max.x].flatMap((x) =>
      [min.y, max.y].flatMap((y) =>
        [min.z, max.z].map((z) => {
          const offset = new Vector3(x, y, z).sub(middle);
          const reach = Math.max(Math.abs(offset.dot(right)) / this.camera.aspect, Math.abs(offset.dot(up)));
          return offset.dot(HOME_DIRECTION) + reach / spread;
        }),
      ),
    );
    return Math.max(...needs, 1);
  }

  #addTools() {
    const changed = () => this.#redraw();
    this.cutSlider = make("input", { type: "range", step: "any", oninput: changed });
    this.wallSwitch = make("input", { type: "checkbox", checked: true, onchange: changed });
    const goHome = () => {
      this.home();
      this.onMove?.();
    };
    const changeStorey = () => {
      this.#showStorey(this.storeyMenu.selectedIndex);
      goHome();
    };
    this.storeyMenu = make("select.storeys", { hidden: true, "aria-label": "Storey", onchange: changeStorey });
    const reset = make("button", { type: "button", title: HELP, onclick: goHome }, "Whole room");
    const height = make("label", {}, "Height", this.cutSlider);
    const tools = make("div.tools", {}, height, make("label", {}, this.wallSwitch, "See in"), reset);
    this.stage.append(tools, this.storeyMenu);
  }

  #listen() {
    new ResizeObserver(() => this.#resize()).observe(this.stage);
    this.controls.addEventListener("change", () => this.#redraw());
    this.controls.addEventListener("start", () => (this.#atHome = false));
    this.controls.addEventListener("end", () => this.onMove?.());
    this.canvas.addEventListener("webglcontextrestored", () => this.#redraw());
    this.canvas.addEventListener("keydown", (event) => this.#press(event));
    let pressed;
    this.canvas.addEventListener("pointerdown", (event) => (pressed = event));
    this.canvas.addEventListener("click", (event) => {
      const dragged = Math.hypot(event.clientX - pressed?.clientX, event.clientY - pressed?.clientY);
      if (!this.#room || !(dragged < CLICK_SLACK_PIXELS)) return;
      const point = this.#surfaceAt(event);
      this.onPick?.(point && this.#objectAround(point), point?.toArray() ?? null);
    });
  }

  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [across, upward] = KEYS[event.key] ?? [];
    if (event.key in KEYS && event.shiftKey) this.controls.pan(40 * across, 40 * upward);
    else if (across) this.controls.rotateLeft(0.15 * across);
    else if (upward) this.controls.rotateUp(0.1 * upward);
    else if (event.key === "+" || event.key === "=") this.controls.dollyIn(0.85);
    else if (event.key === "-") this.controls.dollyOut(0.85);
    else if (event.key === "Home") this.home();
    else return;
    event.preventDefault();
    this.#atHome = event.key === "Home";
    this.onMove?.();
  }

  #surfaceAt({ offsetX, offsetY }) {
    const spot = new Vector2((2 * offsetX) / this.#size[0] - 1, 1 - (2 * offsetY) / this.#size[1]);
    const depth = this.cloud.depthAt(spot, this.camera);
    if (depth === null) return null;
    const caster = new Raycaster();
    caster.setFromCamera(spot, this.camera);
    return caster.ray.at(depth / caster.ray.direction.dot(this.viewpoint().direction), new Vector3());
  }

  /** Of the boxes around a point, the tightest and surest. */
  #objectAround(point) {
    const cost = ({ size, score = 1 }) => size.reduce((volume, side) => volume * (side + 0.1), 1) / score ** 2;
    const around = this.objects.filter((object) => new Box(object).contains(point, 0.04));
    return around.filter((object) => !isStructure(object)).sort((a, b) => cost(a) - cost(b))[0] ?? null;
  }

  #resize() {
    const { clientWidth: width, clientHeight: height } = this.stage;
    if (width && height && `${this.#size}` !== `${[width, height]}`) {
      this.#size = [width, height];
      this.camera.aspect = width / height;
      this.cloud.resize(width, height);
      if (this.#atHome) this.home();
      this.#redraw();
    }
    this.camera.updateProjectionMatrix();
  }

  #redraw(pointsChanged = true) {
    this.#pointsChanged ||= pointsChanged;
    if (!this.#room) return;
    this.stage.ariaBusy = "true";
    if (this.#decoding) return;
    this.#nextDrawing ??= requestAnimationFrame(() => {
      this.#nextDrawing = null;
      if (this.#decoding) return;
      this.camera.updateMatrixWorld();
      this.cloud.set({ cut: this.cutSlider.valueAsNumber, seeIn: Number(this.wallSwitch.checked) });
      if (this.#pointsChanged) this.cloud.draw(this.camera);
      this.#pointsChanged = false;
      const screen = new Screen(this.camera, ...this.#size);
      this.overlay.draw(screen);
      this.handles.draw(screen);
      this.stage.ariaBusy = "false";
    });
  }
}
