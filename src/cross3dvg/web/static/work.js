// The worker's page: describe an object, verify a description, or review one.
import { Api } from "./api.js";
import { byId, counted, debounced, make, say, withStorage } from "./dom.js";
import { Photos } from "./photos.js";
import { Viewer, isStructure } from "./viewer/viewer.js";

const TITLES = {
  describe: "Describe this object",
  verify: "Which object is this?",
  review: "Does this describe it well?",
};
const DENIED = 403;
const EXPIRED = 409;

const api = new Api(null, (failing) => {
  say(byId("connection"), failing ? "No connection. Your work is kept; trying again…" : "", "unsure");
});
const viewer = new Viewer(byId("stage"), { onPick: pick });
const photos = new Photos(byId("photos"), api);
const form = byId("form");

let shift;
let task;
let room = { scan: null, objects: [] };
let alsoFits = [];
let expired = false;
let busy = false;

const taskPath = (end) => `/api/work/${shift.preview ? "example" : `tasks/${task.id}`}/${end}`;
const objectWith = (id) => room.objects.find((object) => `${object.id}` === `${id}`);
const field = () => form.elements[{ describe: "text", verify: "choice", review: "review" }[task.kind]];
const draftKey = () => `draft:${task.id}`;

async function start() {
  shift = await api.send("POST", "/api/work/join", Object.fromEntries(new URLSearchParams(location.search)));
  api.token = shift.token;
  await nextTask();
}

async function nextTask() {
  const turn = shift.preview ? await api.get("/api/work/example") : await api.send("POST", "/api/work/next");
  const tally = turn.quota ? `${turn.done} of ${turn.quota} done` : `${turn.done} done`;
  byId("progress").textContent = shift.preview ? "Preview" : `${shift.worker} · ${tally}`;
  task = turn.task;
  if (!task) return finish(turn);
  showPage("task");
  resetForm();
  if (task.scan_id !== room.scan) {
    viewer.mark([]);
    viewer.announce("Loading the room…");
    const [objects, points] = await Promise.all([
      api.get(taskPath("objects")),
      api.get(taskPath("points"), "arrayBuffer"),
    ]);
    room = { scan: task.scan_id, objects };
    viewer.show(points, objects);
  }
  present();
}

function showPage(id) {
  for (const page of document.querySelectorAll("main")) page.hidden = page.id !== id;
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

function present() {
  if (task.kind === "verify") {
    byId("choices").replaceChildren(...room.objects.map(choiceRow));
    viewer.home();
  } else {
    const target = objectWith(task.object_id);
    byId("subject").append(make("span.lead", {}, `${target.id}`), target.label);
    viewer.focus(target);
    if (!shift.preview) photos.show(taskPath("photos"));
  }
  field().value = withStorage(() => localStorage.getItem(draftKey())) ?? task.draft;
  byId("text").readOnly = false;
  if (shift.preview) {
    for (const button of form.querySelectorAll("button")) button.disabled = true;
    say(byId("problem"), "This is an example. Accept the task to begin.", "unsure");
  }
  markRoom();
  checkDraft();
  byId({ describe: "text", verify: "filter", review: "title" }[task.kind]).focus({ preventScroll: true });
  form.scrollTo(0, 0);
}

function choiceRow(object) {
  const radio = make("input", { type: "radio", name: "choice", value: object.id });
  return make("label.row", {}, radio, make("span.lead", {}, `${object.id}`), object.label);
}

function markRoom() {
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
  if (!object || task.kind !== "verify") return;
  field().value = object.id;
  edited();
  const row = form.querySelector("#choices :checked").parentElement;
  byId("choices").scrollTop = row.offsetTop - byId("choices").clientHeight / 2;
}

function edited() {
  if (shift.preview) return;
  withStorage(() => localStorage.setItem(draftKey(), field().value));
  if (!expired) say(byId("problem"), "");
  if (task.kind === "verify") markRoom();
  saveDraft();
  checkDraft();
}

// A draft is safe in this browser already, and submitting reports whatever is wrong, so these two fail quietly.
const saveDraft = debounced(() => {
  if (task && !busy) new Api(api.token).send("PUT", taskPath("draft"), { text: field().value }).catch(() => {});
}, 600);

const checkDraft = debounced(async () => {
  if (!task?.model_check) return;
  const [checked, text] = [task, byId("text").value];
  const result = text.trim() && (await new Api(api.token).send("POST", taskPath("check"), { text }).catch(() => null));
  if (checked !== task || text !== byId("text").value) return;
  alsoFits = result ? result.others.map(objectWith) : [];
  say(byId("check"), ...(result ? opinion(result.fits) : [""]));
  markRoom();
}, 200);

function opinion(fits) {
  const others = new Intl.ListFormat("en").format(alsoFits.map(({ id, label }) => `${label} ${id}`));
  if (!fits)
    return [alsoFits.length ? `The model takes this for ${others}.` : "The model does not find it yet.", "bad"];
  return alsoFits.length ? [`This also fits ${others}.`, "unsure"] : ["The model finds this object alone.", "good"];
}

function currentAnswer() {
  const value = field().value;
  if (task.kind !== "describe") return /^\d+$/.test(value) ? { object_id: Number(value) } : { flag: value || null };
  const { position, direction } = viewer.viewpoint();
  return { text: value, viewpoint: { position: position.toArray(), direction: direction.toArray() } };
}

/** The server counts a repeated answer once, so sending until it replies is safe. */
async function conclude(ending, body) {
  if (!expired) await api.send("POST", taskPath(ending), body);
  withStorage(() => localStorage.removeItem(draftKey()));
  await nextTask();
}

async function act(action) {
  if (busy) return;
  form.ariaBusy = busy = true;
  await action().catch(explain);
  form.ariaBusy = busy = false;
}

function explain(error) {
  if (!task || error.status === DENIED) return showEnding("You cannot work here", error.message);
  viewer.announce("");
  say(byId("problem"), error.message, "bad");
  expired = error.status === EXPIRED;
  if (expired) byId("submit").textContent = "Next task";
}

function showEnding(title, text) {
  showPage("ending");
  byId("ending-title").textContent = title;
  byId("ending-text").textContent = text;
  byId("ending-title").focus();
}

function finish({ done, quota, completion_code: code }) {
  const full = quota && done >= quota;
  const handIn = code && shift.submit_url;
  const tasks = done ? `You finished ${counted(done, "task")}. ` : "";
  const then = handIn ? "Hand them in to be paid." : code ? "Enter this code on the platform that sent you." : "";
  showEnding(
    full || code ? "Thank you" : "Nothing to do just now",
    tasks + (then || (full ? "" : "More may come as others work.")),
  );
  Object.assign(byId("code"), { textContent: code, hidden: !code || Boolean(handIn) });
  byId("again").hidden = Boolean(full);
  byId("hand-in").hidden = !handIn;
  if (!handIn) return;
  const fields = Object.entries({ assignmentId: shift.assignment, completionCode: code, tasks: done });
  const inputs = fields.map(([name, value]) => make("input", { type: "hidden", name, value }));
  byId("hand-in").replaceChildren(...inputs, byId("hand-in").querySelector("button"));
  byId("hand-in").action = shift.submit_url;
}

form.oninput = (event) => (event.target.id === "filter" ? markRoom() : edited());
form.onsubmit = (event) => {
  event.preventDefault();
  if (!shift.preview) act(() => conclude("answer", currentAnswer()));
};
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
byId("skip").onclick = () => act(() => conclude("skip"));
byId("bad-box").onclick = () => act(() => conclude("answer", { flag: "bad_box" }));
byId("again").onclick = () => act(nextTask);

act(start);
