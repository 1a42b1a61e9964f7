// The editor of a room's objects, on the Ask page and the owner's. It works in the viewer's coordinates, and hands its
// page the edits that web/edits.py defines.
import { dimensions, fill, make, plainly, say, singly } from "./dom.js";
import { Box3, Vector3 } from "./vendor/three.js";
import { Box, rotationBy, turnOf } from "./viewer/box.js";
import { isStructure } from "./viewer/viewer.js";

const HINTS = {
  browse: "Click an object in the room or in the list to correct it.",
  change: "Drag the handles to resize its box.",
  merge: "Click the other parts of this object.",
  add: "Click points at the object's ends, and its box grows to hold them.",
};
const CLICK_MARGIN = 0.04;
const LISTED_OBJECTS = 300;
const DEGREE = Math.PI / 180;

export class Editor {
  #objects = [];
  #canUndo = false;
  #mode = "browse";
  #parts = []; // The ids of the object being changed, then of those to merge into it.
  #draft = null; // The box on show, as {center, size, rotation}.
  #reshaped = false;

  /**
   * `apply(edits)` and `undo()` ask the server and then call `show`; what they throw is told to the user.
   * While the editor is in use, the page passes the viewer's clicks to `pick` and leaves the marks alone.
   */
  constructor(section, viewer, { apply, undo }) {
    Object.assign(this, { section, viewer });
    const button = (label, onclick) => make("button", { type: "button", onclick }, label);
    const number = (label, limits) => {
      const input = make("input", { type: "number", step: "any", ...limits, oninput: () => this.#readBox() });
      return make("label", {}, label, input);
    };
    this.undoButton = button("Undo", this.#attempt(undo));
    this.addButton = button("Add an object", () => this.#begin("add"));
    this.hint = make("p.muted");
    this.problem = make("p.message", { role: "alert" });
    this.name = make("input", { required: true, maxLength: 200, autocomplete: "off", pattern: ".*\\S.*" });
    this.numbers = ["Width", "Depth", "Height"].map((side) => number(`${side}, m`, { min: 0, required: true }));
    this.numbers.push(...["x", "y", "z"].map((axis) => number(`Centre ${axis}`, { required: true })));
    this.turn = make("input", { type: "range", min: -180, max: 180, oninput: () => this.#readBox() });
    const fields = (...labels) => make("div.fields", {}, ...labels);
    const ground = button("Down to the floor", () => this.#ground());
    this.boxFields = make(
      "section",
      {},
      fields(...this.numbers.slice(0, 3)),
      fields(...this.numbers.slice(3)),
      fields(make("label", {}, "Turn", this.turn), ground),
    );
    this.save = make("button.primary");
    const remove = this.#attempt(() => apply([{ kind: "remove", id: this.#parts[0] }]));
    this.others = [button("Merge…", () => this.#begin("merge", this.#subject())), button("Remove", remove)];
    const cancel = make("button.quiet", { type: "button", onclick: () => this.#begin("browse") }, "Cancel");
    this.form = make(
      "form",
      { onsubmit: this.#attempt(() => this.#edits().length && apply(this.#edits())) },
      fields(make("label", {}, "Name", this.name)),
      make("div.line", {}, this.save, ...this.others, cancel),
      this.boxFields,
    );
    this.list = make("ul.rows.compact", { "aria-label": "Objects" });
    section.classList.add("editor");
    section.append(
      make("div.line", {}, this.addButton, this.undoButton),
      this.hint,
      this.problem,
      this.form,
      this.list,
    );
  }

  /** Objects are `{id, label, center, size}`, with an optional `rotation`. A change in progress is kept. */
  show(objects, canUndo) {
    [this.#objects, this.#canUndo] = [objects, canUndo];
    this.viewer.objects = objects;
    this.section.hidden = false;
    if (this.#parts.every((id) => this.#objectWith(id))) this.#render();
    else this.#begin("browse");
  }

  /** Call this before showing another room, too. */
  hide() {
    this.section.hidden = true;
    this.#begin("browse");
    this.viewer.grip(null);
  }

  pick(object, point) {
    if (this.#mode === "add") return point && this.#reshape(this.#grownTo(point));
    object &&= this.#objectWith(object.id);
    if (this.#mode !== "merge") return object && object !== this.#subject() && this.#begin("change", object);
    if (!object || object === this.#subject()) return;
    const others = this.#parts.filter((id) => id !== object.id);
    this.#parts = others.length < this.#parts.length ? others : [...others, object.id];
    this.#render();
  }

  #objectWith = (id) => this.#objects.find((object) => object.id === id);
  #subject = () => this.#objectWith(this.#parts[0]);

  #begin(mode, object) {
    [this.#mode, this.#parts, this.#reshaped] = [mode, object ? [object.id] : [], false];
    this.#draft = mode === "change" ? { center: object.center, size: object.size, rotation: object.rotation } : null;
    if (mode !== "merge") this.name.value = object?.label ?? "";
    if (object) this.viewer.reveal(object);
    say(this.problem, "");
    this.#writeBox();
    this.#render();
    if (object) this.form.firstElementChild.scrollIntoView({ block: "nearest" });
    // On a phone, the keyboard would cover the room.
    if (mode !== "browse" && matchMedia("(pointer: fine)").matches) this.name.select();
  }

  #attempt(action) {
    return singly(async (event) => {
      event.preventDefault();
      try {
        await action();
        this.#begin("browse");
      } catch (error) {
        say(this.problem, plainly(error), "bad");
      }
    });
  }

  #edits() {
    const [id, label] = [this.#parts[0], this.name.value.trim()];
    if (this.#mode === "add") return [{ kind: "add", label, ...this.#box() }];
    if (this.#mode === "merge") return [{ kind: "merge", ids: this.#parts, label }];
    return [
      this.#reshaped && { kind: "reshape", id, ...this.#box() },
      label !== this.#subject().label && { kind: "rename", id, label },
    ].filter(Boolean);
  }

  #box = () => ({ ...this.#draft, rotation: this.#draft.rotation ?? rotationBy(0) });

  #grownTo(point) {
    const box = new Box(this.#draft ?? { center: point, size: [0, 0, 0] });
    const bounds = new Box3().setFromCenterAndSize(new Vector3(), box.size);
    const local = box.toLocal(new Vector3(...point));
    bounds.union(new Box3(local, local.clone()).expandByScalar(CLICK_MARGIN));
    return { center: box.toRoom(bounds.getCenter(new Vector3())).toArray(), size: bounds.getSize(local).toArray() };
  }

  #ground() {
    const { center, size } = this.#draft;
    const height = Math.max(center[2] + size[2] / 2 - this.viewer.ground, CLICK_MARGIN);
    this.#reshape({ center: center.with(2, this.viewer.ground + height / 2), size: size.with(2, height) });
  }

  #reshape(change) {
    [this.#draft, this.#reshaped] = [{ ...this.#draft, ...change }, true];
    this.#writeBox();
    this.#render();
  }

  #writeBox() {
    if (!this.#draft) return;
    const { size, center, rotation } = this.#draft;
    [...size, ...center].forEach((value, index) => (this.numbers[index].control.value = value.toFixed(2)));
    this.turn.value = turnOf(rotation) / DEGREE;
  }

  #readBox() {
    const values = this.numbers.map((label) => label.control.valueAsNumber);
    if (!values.every(Number.isFinite)) return;
    this.#draft = { size: values.slice(0, 3), center: values.slice(3), rotation: rotationBy(this.turn.value * DEGREE) };
    this.#reshaped = true;
    this.#render();
  }

  #render() {
    if (this.section.hidden) return;
    const mode = this.#mode;
    this.hint.textContent = HINTS[mode];
    this.undoButton.disabled = !this.#canUndo;
    this.addButton.disabled = mode === "add";
    this.form.hidden = mode === "browse";
    this.boxFields.hidden = !this.#draft;
    this.save.textContent = { add: "Add", merge: "Merge" }[mode] ?? "Save";
    this.save.disabled = mode === "merge" ? this.#parts.length < 2 : !this.#draft;
    for (const button of this.others) button.hidden = mode !== "change";
    this.list.hidden = mode === "add";
    fill(this.list, this.#objects.slice(0, LISTED_OBJECTS).map(this.#row));
    this.viewer.mark(this.#marks());
    this.viewer.grip(this.#draft, (change) => this.#reshape(change));
  }

  #row = (object) => {
    const state = { type: "button", "data-key": object.id, "aria-pressed": this.#parts.includes(object.id) };
    const size = make("span.muted.end", {}, dimensions(object.size));
    return make("li", {}, make("button.row", { ...state, onclick: () => this.pick(object) }, object.label, size));
  };

  #marks() {
    if (this.#draft) return [{ object: this.#draft, kind: "match" }];
    if (this.#mode === "add") return [];
    const mark = (kind) => (object) => ({ object, kind, label: object.label });
    const others = this.#objects.filter((object) => !this.#parts.includes(object.id) && !isStructure(object));
    return [
      ...this.#parts.map(this.#objectWith).map(mark("match")),
      ...others.slice(0, LISTED_OBJECTS).map(mark("name")),
    ];
  }
}
