// The Ask page: type a sentence, see the object.
import { Api } from "./api.js";
import { byId, counted, debounced, dimensions, fill, make, percent, say } from "./dom.js";
import { Photos } from "./photos.js";
import { Matrix4 } from "./vendor/three.js";
import { Viewer, isStructure } from "./viewer/viewer.js";

const VERDICTS = {
  found: ["One object fits.", "good"],
  several: ["Several objects fit. Add what tells them apart.", "unsure"],
  nothing: ["Nothing in this room fits.", "bad"],
};
const SHOWN_SCORE = 0.005;
const OUTLINED_SCORE = 0.03;
const CONFIDENT_SHARE = 0.3; // Of the best object's score. Doubtful boxes can still be matches, but are not listed.
const LISTED_OBJECTS = 300;

const api = Api.fromLink();
const viewer = new Viewer(byId("stage"), { onPick: inspect, onMove: debounced(() => example || ask(), 100) });
const photos = new Photos(byId("photos"), api);
const sentence = byId("sentence");

let catalogue;
let room = null;
let answer = null;
let chosen = 0; // Which of the answer's matches is lit.
let inspected = null;
let example = null; // The dataset's description on show, until the user types.
let exampleNumber = 0;
let asking = false;
let askAgain = false;
let latest = 0; // Counts what the user asked for, so that an overtaken answer is dropped.

const objectOf = ({ id }) => room.byId.get(id);
const scanPath = (name) => `/api/scans/${encodeURIComponent(name)}`;

function complain(error) {
  viewer.announce("");
  say(byId("verdict"), error.message, "bad");
}

async function listScans(wanted) {
  catalogue = await api.get("/api/scans");
  byId("scan").replaceChildren(...catalogue.scans.map((name) => new Option(name, name, false, name === wanted)));
  byId("file").accept = catalogue.upload_suffixes.join();
  await openScan(byId("scan").value);
}

async function openScan(name) {
  viewer.announce(`Opening ${name}…`);
  const path = scanPath(name);
  const [layout, points] = await Promise.all([api.get(`${path}/room`), api.get(`${path}/points`, "arrayBuffer")]);
  if (name !== byId("scan").value) return;
  const toInput = new Matrix4().set(...layout.matrix.flat()).invert();
  room = { ...layout, name, path, toInput, byId: new Map(layout.objects.map((object) => [object.id, object])) };
  answer = inspected = example = null;
  history.replaceState(null, "", `?${new URLSearchParams({ scan: name })}`);
  const best = room.objects.reduce((most, { score = 1 }) => Math.max(most, score), 0);
  const things = room.objects.filter((object) => !isStructure(object) && (object.score ?? 1) >= CONFIDENT_SHARE * best);
  viewer.show(points, things);
  describeRoom(things);
  show(null);
  await (room.sources.length ? showExample(0) : ask());
}

function describeRoom(things) {
  byId("inventory").firstElementChild.textContent = `${counted(things.length, "object")} in this room`;
  byId("notes").replaceChildren(...room.notes.map((note) => make("li", {}, note)));
  const row = (object) => {
    const size = make("span.muted.end", {}, dimensions(object.size));
    return make("li", {}, make("button.row", { onclick: () => inspect(object) }, object.label, size));
  };
  byId("objects").replaceChildren(...things.slice(0, LISTED_OBJECTS).map(row));
  const suggest = (text) => {
    sentence.value = text;
    sentence.focus();
    typed();
  };
  byId("examples").replaceChildren(
    ...room.suggestions.map((text) => make("button", { onclick: () => suggest(text) }, text)),
  );
  const source = byId("source").value;
  byId("source").replaceChildren(...room.sources.map((name) => new Option(name, name, false, name === source)));
  byId("dataset").hidden = !room.sources.length;
}

function typed() {
  example = null;
  chosen = 0;
  ask();
}

/** One question is on its way at a time; what was typed meanwhile is asked next. */
async function ask() {
  const turn = ++latest;
  if (!room || !/[\p{L}\p{N}]/u.test(sentence.value)) return show(null);
  askAgain = asking;
  if (asking) return;
  asking = true;
  const { position, direction } = viewer.speaker();
  const viewpoint = {
    position: position.applyMatrix4(room.toInput).toArray(),
    direction: direction.transformDirection(room.toInput).toArray(),
  };
  const asked = room;
  try {
    const result = await api.send("POST", "/api/ground", { scan: room.name, text: sentence.value, viewpoint });
    if (asked === room && !example && (turn === latest || sentence.value.trim())) show(result);
  } catch (error) {
    complain(error);
  }
  asking = false;
  if (askAgain && !example) await ask();
}

async function showExample(number) {
  const turn = ++latest;
  const query = new URLSearchParams({ source: byId("source").value, number });
  const result = await api.get(`${room.path}/description?${query}`);
  if (turn !== latest) return;
  [example, exampleNumber, chosen] = [result, result.number, 0];
  sentence.value = result.answer.text;
  show(result.answer);
}

function show(result) {
  answer = result && {
    ...result,
    matches: result.matches.filter((match, rank) => !rank || match.score >= SHOWN_SCORE),
  };
  if (chosen >= answer?.matches.length) chosen = 0;
  say(byId("verdict"), ...(answer ? VERDICTS[answer.verdict] : [""]));
  byId("position").textContent = example ? `${example.number + 1} of ${example.count}` : "";
  say(byId("truth"), ...(example ? judgement(example) : [""]));
  byId("examples").hidden = Boolean(answer);
  render();
}

function judgement({ truth, iou }) {
  if (!truth) return ["The set lacks this description's object.", "unsure"];
  const words = `${iou > 0.25 ? "Hit" : "Miss"}: IoU ${iou.toFixed(2)} with the true ${truth.label}, in green.`;
  return [words, iou > 0.25 ? "good" : "bad"];
}

function render() {
  const matches = answer?.matches ?? [];
  fill(byId("matches"), matches.map(matchRow));
  const facts = inspected && [make("strong", {}, inspected.label), make("span.muted", {}, dimensions(inspected.size))];
  byId("inspected").replaceChildren(...(facts ?? []));
  if (!room) return;
  viewer.mark(marks(matches));
  const subject = inspected ?? (answer?.verdict !== "nothing" && matches[chosen]);
  photos.show(
    subject && room.has_photos ? `${room.path}/objects/${room.objects.indexOf(objectOf(subject))}/photos` : null,
  );
}

function matchRow(match, rank) {
  const choose = () => {
    [chosen, inspected] = [rank, null];
    render();
  };
  const anchors = [...new Set(match.anchors.map((anchor) => anchor.label))].join(", ");
  const reliance = rank === chosen && anchors && make("span.relied", {}, `Relied on: ${anchors}`);
  const words = make(
    "span.words",
    {},
    make("strong", {}, match.label),
    make("span.muted", {}, dimensions(objectOf(match).size)),
    reliance,
  );
  const score = make(
    "span.score",
    {},
    percent(match.score),
    make("progress", { value: match.score, "aria-hidden": true }),
  );
  const state = { onclick: choose, "aria-pressed": rank === chosen, "data-key": rank };
  return make("li", {}, make("button.row", state, make("span.lead", {}, rank + 1), words, score));
}

function marks(matches) {
  const tagged = (match, kind) => {
    const lead = matches.indexOf(match) + 1;
    return { object: objectOf(match), kind, lead, label: match.label, note: percent(match.score) };
  };
  const lit = matches[chosen];
  const anchors = lit?.anchors ?? [];
  const rivals = matches.filter((match) => match !== lit && match.score >= OUTLINED_SCORE);
  return [
    lit && tagged(lit, answer.verdict === "nothing" ? "rival" : "match"),
    example?.truth && { object: example.truth, kind: "truth", label: example.truth.label, note: "true" },
    inspected && { object: inspected, kind: "inspected" },
    ...anchors.map((anchor) => ({
      object: objectOf(anchor),
      kind: "anchor",
      label: anchor.label,
      linkTo: objectOf(lit),
    })),
    ...rivals.map((match) => tagged(match, "rival")),
  ].filter(Boolean);
}

function inspect(object) {
  inspected = object && room.objects.includes(object) ? object : null;
  render();
}

async function upload(file) {
  if (!file) return;
  if (file.size > catalogue.upload_limit) {
    throw new Error(`${file.name} is larger than the limit of ${catalogue.upload_limit / 2 ** 20} MiB.`);
  }
  viewer.announce(`Finding the objects in ${file.name}…`);
  const { scan } = await api.send("POST", `/api/scans?${new URLSearchParams({ name: file.name })}`, file);
  await listScans(scan);
}

const guarded = (action) => (event) => action(event).catch(complain);

sentence.oninput = typed;
sentence.onkeydown = (event) => {
  if (event.key === "Enter" && !event.isComposing) event.preventDefault();
};
byId("scan").onchange = guarded((event) => openScan(event.target.value));
byId("source").onchange = guarded(() => showExample(0));
byId("previous").onclick = guarded(() => showExample(exampleNumber - 1));
byId("next").onclick = guarded(() => showExample(exampleNumber + 1));
byId("open").onclick = () => byId("file").click();
byId("file").onchange = guarded(({ target }) => upload(target.files[0]).finally(() => (target.value = "")));
addEventListener("keydown", (event) => event.key === "Escape" && inspect(null));
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  byId("drop").hidden = false;
});
byId("drop").ondragleave = () => (byId("drop").hidden = true);
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  byId("drop").hidden = true;
  upload(event.dataTransfer.files[0]).catch(complain);
});

sentence.focus();
listScans(new URLSearchParams(location.search).get("scan")).catch(complain);
