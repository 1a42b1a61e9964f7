// A room in a dialog: either one object with every attempt at it, or the editor of all its objects.
import { byId, counted, make } from "../dom.js";
import { Editor } from "../editor.js";
import { Viewer } from "../viewer/viewer.js";
import { action, api, followers, owner, sendAsking } from "./actions.js";
import { textBadge } from "./rows.js";

const STATES = {
  done: "Done",
  open: "In progress",
  set_aside: "Set aside",
  dropped: "Dropped",
  excluded: "Not described",
};
const FLAGS = { nothing: "The verifier found no match.", several: "The verifier found several." };

const dialog = byId("room");
let viewer, editor;
let rooms = [];
let room = {};
let target = null; // Null while the editor is on show.

const roomPath = (scan, end = "") => owner(`rooms/${encodeURIComponent(scan)}${end}`);
const objectWith = (id) => room.objects.find((object) => object.id === id);
const entry = () => rooms.find(({ id }) => id === room.scan);
const listed = (names) => new Intl.ListFormat("en").format(names);

export async function lookOver(scan) {
  await open(scan, null);
  viewer.home();
}

/** The first room, other than the one on show, that is not approved. */
export async function lookOverNext() {
  const next = rooms.find(({ id, approved }) => !approved && !(dialog.open && id === room.scan));
  return next ? lookOver(next.id) : dialog.close();
}

export async function inspect(id) {
  const history = await api.get(owner(`targets/${id}`));
  await open(history.scan_id, history);
  if (objectWith(target.object_id)) viewer.focus(objectWith(target.object_id));
}

async function open(scan, history) {
  const isNew = scan !== room.scan;
  const [objects, points] = await Promise.all([
    api.get(roomPath(scan)),
    isNew && api.get(roomPath(scan, "/points"), "arrayBuffer"),
  ]);
  if (!dialog.open) dialog.showModal();
  viewer ??= new Viewer(byId("stage"), { onPick: (...picked) => target || editor.pick(...picked) });
  editor ??= new Editor(byId("editor"), viewer, {
    apply: (edits) => change("/edits", { edits }),
    undo: () => change("/undo"),
  });
  editor.hide();
  [room, target] = [{ scan, ...objects }, history];
  if (isNew) viewer.show(points, room.objects);
  show();
}

async function change(end, body) {
  const { scan } = room;
  const objects = await sendAsking("POST", roomPath(scan, end), body);
  if (scan !== room.scan) return;
  room = { scan, ...objects };
  show();
}

function show() {
  byId("history").hidden = !target;
  byId("approve").hidden = Boolean(target);
  if (target) return showHistory();
  byId("room-name").textContent = room.scan;
  showApproval();
  editor.show(room.objects, room.can_undo);
}

function showApproval() {
  byId("approve").textContent = entry()?.approved ? "Withdraw approval" : "Approve";
  byId("approve").classList.toggle("primary", !entry()?.approved);
}

function showHistory() {
  const { state, texts, flagged_by: flaggers, skipped_by: skippers } = target;
  const subject = objectWith(target.object_id);
  byId("room-name").replaceChildren(make("span.lead", {}, `${target.object_id}`), target.label);
  const facts = [
    subject ? STATES[state] : "No longer in the room",
    room.scan,
    target.failures && counted(target.failures, "failure"),
    flaggers.length && `box flagged by ${listed(flaggers)}`,
    skippers.length && `skipped by ${listed(skippers)}`,
  ];
  byId("object-state").textContent = facts.filter(Boolean).join(" · ");
  byId("attempts").replaceChildren(...texts.map(attempt));
  const isHeldBack =
    ["set_aside", "dropped"].includes(state) || skippers.length || (state === "open" && flaggers.length);
  byId("retry").hidden = !subject || !isHeldBack;
  byId("drop").hidden = ["dropped", "excluded"].includes(state);
  byId("correct").hidden = !subject;
  const mistaken = new Set(
    texts.filter(({ outcome }) => outcome === "wrong").map(({ picked_id: id }) => objectWith(id)),
  );
  const mark = (kind) => (object) => object && { object, kind, lead: object.id, label: object.label };
  viewer.mark([mark("target")(subject), ...[...mistaken].map(mark("anchor"))].filter(Boolean));
}

function attempt({ text, state, author, outcome, picked_id: picked }) {
  const finding =
    outcome === "wrong" ? `The verifier picked ${objectWith(picked)?.label ?? "object"} ${picked}.` : FLAGS[outcome];
  const credit = make("div.line", {}, textBadge(state), make("span.muted", {}, author));
  return make("li", {}, credit, make("p", {}, text), finding && make("p.muted", {}, finding));
}

for (const decision of ["retry", "drop"]) {
  byId(decision).onclick = action(async () => {
    await sendAsking("PUT", owner(`targets/${target.id}`), { decision });
    dialog.close();
  });
}
byId("correct").onclick = () => {
  const subject = objectWith(target.object_id);
  target = null;
  show();
  editor.pick(subject);
};
byId("approve").onclick = action(async () => {
  const approved = !entry().approved;
  await api.send("PUT", roomPath(room.scan), { approved });
  if (approved) await lookOverNext();
});

followers.push(async (state) => {
  rooms = state.rooms;
  if (!dialog.open) return;
  showApproval();
  const [before, inspected, quiet] = [room, target, { quiet: true }];
  const [objects, history] = await Promise.all([
    entry()?.version !== room.version && api.get(roomPath(room.scan), "json", quiet),
    target && api.get(owner(`targets/${target.id}`), "json", quiet),
  ]);
  const hasChanged = objects || JSON.stringify(history) !== JSON.stringify(target);
  if (!hasChanged || room !== before || target !== inspected) return;
  [room, target] = [{ ...room, ...objects }, history];
  show();
});
