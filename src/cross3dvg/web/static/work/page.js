// The worker's page: describe an object, verify a description, or review one.
import { Api } from "../api.js";
import { PlainError, byId, debounced, make, plainly, say } from "../dom.js";
import { Photos } from "../photos.js";
import { Vector3 } from "../vendor/three.js";
import { Viewer, isStructure } from "../viewer/viewer.js";
import { Draft } from "./draft.js";
import { finish, showEnding, showPage } from "./ending.js";

const TITLES = {
  describe: "Describe this object",
  verify: "Which object is this?",
  review: "Does this describe it well?",
};
const DENIED = 403;
const EXPIRED = 409;
const FOLLOW_MILLISECONDS = 4000;
const DOUBLE_PRESS_MILLISECONDS = 500;
const TYPING_PAUSE_SECONDS = 1.5;
const NAMED_RIVALS = 3;
const SENDER = crypto.getRandomValues(new Uint32Array(2)).join("-");

const api = new Api(null, (failing) => {
  say(byId("connection"), failing ? "No connection. Your work is kept; trying again…" : "", "unsure");
});
const viewer = new Viewer(byId("stage"), { onPick: pick });
const photos = new Photos(byId("photos"), api);
const form = byId("form");

let shift;
let task = null;
let draft = null; // Null until the task's room is on show, and again once the task is answered.
let room = { scan: null, version: null, objects: [] };
let alsoFits = [];
let expired = false;
let busy = false;
let awaitingWork = false;
let lastPress = null;

const taskPath = (end = "") => `/api/work/${shift.preview ? "example" : `tasks/${task.id}`}${end}`;
const objectWith = (id) => room.objects.find((object) => `${object.id}` === `${id}`);
const field = () => form.elements[{ describe: "text", verify: "choice", review: "review" }[task.kind]];
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function start() {
  shift = await api.send("POST", "/api/work/join", Object.fromEntries(new URLSearchParams(location.search)));
  shift = { token: "", ...shift, clockOffset: shift.clock - Date.now() / 1000 };
  api.token = shift.token;
  await nextTask();
}

/** The server answers with the task that is held, if there is one, so this also brings the page up to date. */
async function nextTask(query = "") {
  const turn = await (shift.preview ? api.get("/api/work/example") : api.send("POST", `/api/work/next${query}`));
  const tally = turn.quota ? `${turn.done} of ${turn.quota} done` : `${turn.done} done`;
  byId("progress").textContent = shift.preview ? "Preview" : `${shift.worker} · ${tally}`;
  const isSame = draft && turn.task?.id === task.id;
  [task, draft] = [turn.task, isSame ? draft : null];
  awaitingWork = !task && !turn.completion_code && turn.reason !== "quota";
  if (!task) return finish(shift, turn);
  showPage("task");
  if (!isSame) resetForm();
  await loadRoom();
  showObjects();
  if (!isSame) present();
  showDraft();
}

function resetForm() {
  [alsoFits, expired] = [[], false];
  form.reset();
  for (const part of form.querySelectorAll("[data-for]"))
    part.hidden = !part.dataset.for.split(" ").includes(task.kind);
  for (const id of ["problem", "check", "subject"]) say(byId(id), "");
  byId("choices").replaceChildren();
  byId("title").textContent = TITLES[task.kind];
  byId("description").textContent = task.text;
  byId("submit").textContent = "Submit";
  byId("text").readOnly = true;
  photos.show(null);
}

async function loadRoom() {
  const isNew = task.scan_id !== room.scan;
  if (!isNew && task.room_version === room.version) return;
  if (isNew) {
    viewer.mark([]);
    viewer.announce("Loading the room…");
  }
  const [objects, points] = await Promise.all([
    api.get(taskPath("/objects")),
    isNew && api.get(taskPath("/points"), "arrayBuffer"),
  ]);
  [room, alsoFits] = [{ scan: task.scan_id, version: task.room_version, objects }, []];
  if (isNew) viewer.show(points, objects);
  else viewer.objects = objects;
}

function showObjects() {
  if (task.kind === "verify") return byId("choices").replaceChildren(...room.objects.map(choiceRow));
  const target = objectWith(task.object_id);
  if (!target) throw new PlainError("This object is no longer in the room. Please skip the task.");
  byId("subject").replaceChildren(make("span.lead", {}, `${target.id}`), target.label);
  // The box may have changed under the same address.
  photos.show(null);
  if (!shift.preview) photos.show(taskPath("/photos"));
}

function present() {
  draft = new Draft(shift, task);
  if (task.kind === "verify") viewer.home();
  else viewer.focus(objectWith(task.object_id));
  returnToDraftsView();
  byId("text").readOnly = false;
  if (shift.preview) {
    for (const button of form.querySelectorAll("button")) button.disabled = true;
    say(byId("problem"), "This is an example. Accept the task to begin.", "unsure");
  }
  byId({ describe: "text", verify: "filter", review: "title" }[task.kind]).focus({ preventScroll: true });
  form.scrollTo(0, 0);
}

function showDraft() {
  if (field().value !== draft.text) field().value = draft.text;
  markRoom();
  if (draft.text) saveAndCheck();
}

/** "On the left" means what it did only from where it was written. */
function returnToDraftsView() {
  if (!draft.text || !draft.viewpoint) return;
  const [position, direction] = [draft.viewpoint.position, draft.viewpoint.direction].map((v) => new Vector3(...v));
  const distance = position.distanceTo(new Vector3(...objectWith(task.object_id).center));
  const target = position.clone().addScaledVector(direction, Math.max(distance, 0.5));
  viewer.restore({ position: position.toArray(), target: target.toArray() });
}

function currentView() {
  const { position, direction } = viewer.viewpoint();
  return { position: position.toArray(), direction: direction.toArray() };
}

function choiceRow(object) {
  const radio = make("input", { type: "radio", name: "choice", value: object.id });
  return make("label.row", {}, radio, make("span.lead", {}, `${object.id}`), object.label);
}

function markRoom() {
  if (!draft) return;
  const mark = (kind) => (object) => ({ object, kind, lead: object.id, label: object.label });
  if (task.kind !== "verify") {
    return viewer.mark([mark("target")(objectWith(task.object_id)), ...alsoFits.map(mark("anchor"))]);
  }
  const picked = objectWith(field().value);
  const sought = byId("filter").value.trim().toLowerCase();
  const fits = (object) => `${object.id}` === sought || object.label.toLowerCase().includes(sought);
  room.objects.forEach((object, row) => (byId("choices").children[row].hidden = !fits(object) && object !== picked));
  const others = room.objects.filter((object) => object !== picked && fits(object) && (sought || !isStructure(object)));
  viewer.mark([...(picked ? [mark("target")(picked)] : []), ...others.map(mark(sought ? "rival" : "name"))]);
}

function pick(object) {
  if (!object || !draft || task.kind !== "verify") return;
  field().value = object.id;
  edited();
  const row = form.querySelector("#choices :checked").parentElement;
  byId("choices").scrollTop = row.offsetTop - byId("choices").clientHeight / 2;
}

function edited() {
  if (shift.preview || !draft) return;
  draft.change(field().value, task.kind === "describe" ? currentView() : null);
  lastPress = null;
  if (!expired) say(byId("problem"), "");
  if (task.kind === "verify") markRoom();
  saveAndCheck();
}

// Saving comes first, since it renews the lease that the check needs.
const saveAndCheck = debounced(async () => {
  const [checked, text] = [draft, draft?.text];
  await checked?.save();
  if (!draft || checked !== draft || !task.model_check || expired) return;
  const asked =
    /[\p{L}\p{N}]/u.test(text) && new Api(api.token).send("POST", taskPath("/check"), { text }, { quiet: true });
  const result = asked && (await asked.catch((error) => ({ others: [], failure: plainly(error) })));
  if (checked !== draft || text !== draft.text) return;
  alsoFits = result ? result.others.map(objectWith).filter(Boolean) : [];
  const [words, tone] = result ? opinion(result) : [""];
  say(byId("check"), [words, ...(result?.notes ?? [])].join(" "), tone);
  markRoom();
}, 400);

function opinion({ fits, failure }) {
  if (failure) return [failure, "unsure"];
  const names = alsoFits.map(({ id, label }) => `${label} ${id}`);
  if (names.length > NAMED_RIVALS + 1) names.splice(NAMED_RIVALS, Infinity, `${names.length - NAMED_RIVALS} more`);
  const others = new Intl.ListFormat("en").format(names);
  if (!fits) return [names.length ? `The model takes this for ${others}.` : "The model does not find it yet.", "bad"];
  return names.length ? [`This also fits ${others}.`, "unsure"] : ["The model finds this object alone.", "good"];
}

function currentAnswer() {
  const { text, viewpoint, written } = draft;
  if (task.kind === "describe") return { text, viewpoint: viewpoint ?? currentView(), written, sender: SENDER };
  return /^\d+$/.test(text) ? { object_id: Number(text), written } : { flag: text || null, written };
}

/** The server counts a repeated answer once, so sending until it replies is safe. The worker may type on meanwhile. */
async function submit() {
  const pressed = draft.written;
  let sent;
  do {
    await api.send("POST", taskPath("/answer"), () => (sent = currentAnswer()));
    while (draft.written !== pressed && draft.secondsIdle < TYPING_PAUSE_SECONDS) await sleep(200);
  } while (sent.written !== draft.written);
  draft.forget();
}

async function conclude(send) {
  await (expired ? draft?.save() : send());
  [draft, byId("text").readOnly] = [null, true];
  await nextTask();
}

/** Keep up with the owner's corrections, with the worker's other devices, and with new work. */
async function follow() {
  if (busy || document.hidden || shift?.preview) return;
  if (awaitingWork) return act(nextTask);
  if (!draft || expired) return;
  const followed = draft;
  const sheet = await new Api(api.token).get(taskPath(), "json", { quiet: true }).catch((error) => ({ error }));
  if (busy || followed !== draft) return;
  if (sheet.error) return [DENIED, EXPIRED].includes(sheet.error.status) && act(() => Promise.reject(sheet.error));
  if (draft.adopt(sheet.draft)) {
    returnToDraftsView();
    showDraft();
  } else if (draft.written > sheet.draft.written) saveAndCheck();
  if (sheet.room_version !== room.version) act(nextTask);
}

async function act(action) {
  if (busy) return;
  form.ariaBusy = busy = true;
  // A withdrawn link may still have earned a code, which the next turn brings.
  await action()
    .catch((error) => (task && error.status === DENIED ? nextTask() : Promise.reject(error)))
    .catch(explain);
  form.ariaBusy = busy = false;
}

function explain(error) {
  if (!task || error.status === DENIED) {
    [task, draft, awaitingWork] = [null, null, false];
    return showEnding("You cannot work here", plainly(error));
  }
  viewer.announce("");
  say(byId("problem"), plainly(error), "bad");
  expired = error.status === EXPIRED;
  if (expired) byId("submit").textContent = "Next task";
}

/** The next task can be on show before a double click's second half, which must not act on it. */
function pressing(action) {
  return (event) => {
    event.preventDefault();
    const isSoon =
      event.target === lastPress?.target && event.timeStamp - lastPress.timeStamp < DOUBLE_PRESS_MILLISECONDS;
    lastPress = event;
    if (!isSoon && !(event.detail > 1)) act(action);
  };
}

form.oninput = (event) => (event.target.id === "filter" ? markRoom() : edited());
form.onsubmit = pressing(async () => !shift.preview && (draft || expired) && conclude(submit));
addEventListener("keydown", (event) => {
  if (task && event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    form.requestSubmit();
  }
});
byId("filter").onkeydown = (event) => {
  if (event.key !== "Enter" || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const radio = form.querySelector("#choices label:not([hidden]) input:not(:checked)");
  pick(objectWith(event.target.value.trim()) ?? objectWith(radio?.value));
  form.querySelector("#choices :checked")?.focus();
};
byId("skip").onclick = pressing(() => conclude(() => api.send("POST", taskPath("/skip"))));
byId("bad-box").onclick = pressing(() => conclude(() => api.send("POST", taskPath("/answer"), { flag: "bad_box" })));
byId("again").onclick = pressing(() => nextTask());
byId("skipped").onclick = pressing(() => nextTask("?skipped=true"));
document.addEventListener("visibilitychange", follow);
setInterval(follow, FOLLOW_MILLISECONDS);

act(start);
