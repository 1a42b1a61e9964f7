// All that the Ask page knows about one scan. What the user chose is in `kept`; `step` fetches whatever follows from it.
import { REFUSED } from "../api.js";
import { withStorage } from "../dom.js";
import { Matrix4, Vector3 } from "../vendor/three.js";
import { isStructure } from "../viewer/viewer.js";

export const OPENING = { seconds: 1800 }; // For requests that may wait while a scan is indexed.
const USUAL_TOP = 5;
const DEEP_TOP = 100; // A chosen runner-up may drop far down the list when the speaker moves.
const SHOWN_SCORE = 0.005;
const CONFIDENT_SHARE = 0.3; // Of the best object's score. Doubtful boxes can still be matches, but are not listed.
const MOST_LIT = 500;

/** The sentence, the chosen match's id, the camera, and the description file and its place in it. */
const blank = () => ({ text: "", chosen: null, pose: null, source: null, number: 0, typed: false, opening: null });
const keptByName = new Map();

export const scanPath = (name) => `/api/scans/${encodeURIComponent(name)}`;

export function forget(name) {
  keptByName.delete(name);
  withStorage(() => sessionStorage.removeItem(`scan:${name}`));
}

export class Scan {
  layout = null;
  /** The bytes for the viewer. */
  points = null;
  /** Where the viewer stands in the room frame, once it shows these points. */
  speaker = null;
  inspected = null;
  /** The server's newest version that the page has heard of. */
  version = null;
  #drawn = null; // The layout that the points came with.
  #reply = null;
  #descriptions = null;
  #members = null;

  constructor(api, name) {
    Object.assign(this, { api, name, path: scanPath(name) });
    const stored = () => withStorage(() => JSON.parse(sessionStorage.getItem(`scan:${name}`)));
    this.kept = keptByName.get(name) ?? { ...blank(), ...stored() };
    keptByName.set(name, this.kept);
  }

  keep(changes) {
    Object.assign(this.kept, changes);
    withStorage(() => sessionStorage.setItem(`scan:${this.name}`, JSON.stringify(this.kept)));
  }

  /** Make the one request that is most needed. Says whether there was any. */
  async step() {
    if (!this.layout || this.version !== this.layout.version) {
      this.#take(await this.api.get(`${this.path}/room`, "json", OPENING));
    } else if (this.#drawn?.drawing !== this.layout.drawing) {
      const { layout } = this;
      const points = await this.api.get(`${this.path}/points`, "arrayBuffer");
      [this.points, this.#drawn] = [points, layout];
    } else if (this.source && !this.descriptions) {
      const [key, query] = [this.#keyOf(this.source), new URLSearchParams({ source: this.source })];
      this.#descriptions = { key, list: await this.api.get(`${this.path}/descriptions?${query}`, "json", OPENING) };
    } else if (this.isAnswerDue) {
      await this.#ask();
    } else if (this.layout.has_points && this.lit.length && !this.members) {
      const [key, ids] = [this.#keyOf(this.lit), this.lit.slice(0, MOST_LIT)];
      this.#members = {
        key,
        grid: await this.api.send("POST", `${this.path}/members`, { ids }, { form: "arrayBuffer" }),
      };
    } else return false;
    return true;
  }

  /** An answer that could not be brought up to date must not pass for current. */
  dropStaleAnswer() {
    if (this.isAnswerDue) this.#reply = null;
  }

  /** Whether the points on hand are of the layout's room. */
  get isReady() {
    return Boolean(this.layout) && this.#drawn?.opening === this.layout.opening;
  }

  objectWith = (id) => this.layout.byId.get(id);

  /** The description file in use, if the scan belongs to a set that has any. */
  get source() {
    const sources = this.layout?.sources ?? [];
    return sources.includes(this.kept.source) ? this.kept.source : sources[0];
  }

  get descriptions() {
    return this.#descriptions?.key === this.#keyOf(this.source) ? this.#descriptions.list : null;
  }

  /** The set's description on show, until the user types. */
  get description() {
    const list = this.kept.typed ? null : this.descriptions;
    return list?.at(this.kept.number % list.length) ?? null;
  }

  get text() {
    return this.description?.text ?? this.kept.text;
  }

  get isAnswerDue() {
    return Boolean(this.#question) && this.#reply?.key !== this.#keyOf(this.#question);
  }

  /** `{answer, is_set, command}`, or `{refusal}`. It may be to an earlier sentence, but never about other objects. */
  get reply() {
    return this.#question && this.#reply?.version === this.layout.version ? this.#reply : null;
  }

  /** The matches worth listing: all that fit, the likely ones, and the one that the user chose. */
  get matches() {
    const { matches = [], selected = [] } = this.reply?.answer ?? {};
    const likely = matches.filter(({ score }, rank) => !rank || (rank < USUAL_TOP && score >= SHOWN_SCORE));
    const chosen = matches.filter(({ id }) => id === this.kept.chosen);
    const fitting = selected.map((match) => matches.find(({ id }) => id === match.id) ?? { ...match, anchors: [] });
    const all = [...fitting, ...(this.reply?.is_set && selected.length ? [] : likely), ...chosen];
    return [...new Map(all.map((match) => [match.id, match])).values()];
  }

  /** The ids of the matches to light. */
  get lit() {
    const { matches, reply } = this;
    if (matches.some(({ id }) => id === this.kept.chosen)) return [this.kept.chosen];
    if (!matches.length || reply.answer.verdict === "nothing") return [];
    return (reply.is_set ? matches : matches.slice(0, 1)).map(({ id }) => id);
  }

  /** `{grid}` of the lit objects' points, once it has come. */
  get members() {
    return this.#members?.key === this.#keyOf(this.lit) ? this.#members : null;
  }

  /** The one object that pictures and downloads are of. */
  get subject() {
    return this.objectWith(this.inspected ?? (this.lit.length === 1 ? this.lit[0] : null));
  }

  async edit(edits) {
    const inInput = (edit) => (edit.center ? { ...edit, ...this.#boxInInput(edit) } : edit);
    await this.#change("POST", "edits", { edits: edits.map(inInput) });
  }

  undo = () => this.#change("DELETE", "edits/last");
  reopen = (reading) => this.#change("PUT", "reading", reading, OPENING);

  async #change(method, end, body, options) {
    await this.api.send(method, `${this.path}/${end}?opening=${this.layout.opening}`, body, options);
    this.#take(await this.api.get(`${this.path}/room`));
  }

  #keyOf = (wish) => JSON.stringify([this.layout?.version, wish]);

  #take(layout) {
    const best = layout.objects.reduce(
      (most, { score = 1, corrected }) => (corrected ? most : Math.max(most, score)),
      0,
    );
    const confident = layout.objects.filter(({ score = 1 }) => score >= CONFIDENT_SHARE * best);
    this.layout = {
      ...layout,
      structure: confident.filter(isStructure),
      things: confident.filter((object) => !isStructure(object)),
      byId: new Map(layout.objects.map((object) => [object.id, object])),
      toInput: new Matrix4().set(...layout.matrix.flat()).invert(),
    };
    this.version = layout.version;
    if (layout.opening === this.kept.opening) return;
    // Another room may have taken the name.
    this.keep({ opening: layout.opening, chosen: null, pose: null });
    this.inspected = null;
  }

  get #question() {
    if (!this.isReady || !/[\p{L}\p{N}]/u.test(this.text)) return null;
    const viewpoint = this.description ? this.description.viewpoint : this.#speakerInInput();
    return { text: this.text, top: this.kept.chosen === null ? USUAL_TOP : DEEP_TOP, viewpoint };
  }

  async #ask() {
    const [question, { version }] = [this.#question, this.layout];
    const reply = await this.api.send("POST", `${this.path}/answer`, { ...question, version }).catch((error) => {
      if (error.status !== REFUSED) throw error;
      return { refusal: error.message };
    });
    if (reply.layout) this.#take(reply.layout);
    const answered = reply.layout?.version ?? version;
    this.#reply = { ...reply, version: answered, key: JSON.stringify([answered, question]) };
  }

  #speakerInInput() {
    if (!this.speaker) return null;
    const short = (vector) => vector.toArray().map((value) => Number(value.toFixed(3)));
    return {
      position: short(this.speaker.position.clone().applyMatrix4(this.layout.toInput)),
      direction: short(this.speaker.direction.clone().transformDirection(this.layout.toInput)),
    };
  }

  #boxInInput({ center, size, rotation }) {
    const { toInput } = this.layout;
    const sides = [0, 1, 2].map((side) => new Vector3(...rotation.map((row) => row[side])).transformDirection(toInput));
    return {
      center: new Vector3(...center).applyMatrix4(toInput).toArray(),
      size: size.map((length) => length * toInput.getMaxScaleOnAxis()),
      rotation: ["x", "y", "z"].map((axis) => sides.map((side) => side[axis])),
    };
  }
}
