// One worker's descriptions and flags, to read before blocking them.
import { byId, counted, fill } from "../dom.js";
import { action, api, badge, followers, owner } from "./actions.js";
import { inspect } from "./room.js";
import { orElse, targetRow, textRow } from "./rows.js";

const dialog = byId("worker");
let worker;

export const setBlocked = (id, blocked) => api.send("PUT", owner(`workers/${id}`), { blocked }, { seconds: 120 });

export async function readWork(id) {
  show({ id, ...(await api.get(owner(`workers/${id}`))) });
  dialog.showModal();
}

function show(next) {
  if (JSON.stringify(next) === JSON.stringify(worker)) return;
  const { name, blocked, texts, flags, accepted, vouched_for: vouched } = (worker = next);
  const flagRow = ({ id, label, object_id, scan_id }, place) =>
    targetRow(`flag ${place}`, `${label} ${object_id}`, scan_id, badge("Box flagged", "unsure"), () => inspect(id));
  const rows = [...texts.map((text, place) => textRow(place, text, inspect)), ...flags.map(flagRow)];
  fill(byId("work"), orElse(rows, "They have written and flagged nothing."));
  byId("worker-name").textContent = name;
  byId("block").textContent = `${blocked ? "Unblock" : "Block"} ${name}`;
  byId("blocking").textContent = blocked
    ? "Nothing that they did counts while they are blocked."
    : "Blocking ends their access and undoes all that they did, until you unblock them." +
      (accepted ? ` It takes out ${counted(accepted, "accepted description")} of theirs.` : "") +
      (vouched ? ` Others must verify ${counted(vouched, "description")} that they passed.` : "");
}

byId("block").onclick = action(async () => {
  await setBlocked(worker.id, !worker.blocked);
  dialog.close();
});

followers.push(async () => {
  if (!dialog.open) return;
  const { id } = worker;
  const work = await api.get(owner(`workers/${id}`), "json", { quiet: true });
  if (worker.id === id) show({ id, ...work });
});
