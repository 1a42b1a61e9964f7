// The owner's page: progress, rooms, invitations, workers, audits and export.
import { byId, counted } from "../dom.js";
import { action, api, followers, owner, refresh } from "./actions.js";
import { showBoard } from "./board.js";
import { lookOverNext } from "./room.js";

const REFRESH_MILLISECONDS = 5000;

const holdRooms = (hold) => api.send("PUT", owner("settings"), { hold_rooms: hold });

const invite = byId("invite");
invite.onchange = () => {
  for (const field of invite.querySelectorAll("[data-crowd]")) field.hidden = invite.elements.kind.value === "personal";
};
invite.onsubmit = action(async () => {
  const { name, kind, quota, code } = Object.fromEntries(new FormData(invite));
  const terms = kind === "personal" ? {} : { quota: Number(quota) || null, code };
  await api.send("POST", owner("invitations"), { name, kind, ...terms });
  invite.elements.name.value = "";
});
byId("audit").onsubmit = action(async ({ target }) => {
  const { source, size } = Object.fromEntries(new FormData(target));
  await api.send("POST", owner("audits"), { source: source || null, size: Number(size) }, { seconds: 120 });
});
byId("export").onsubmit = action(async ({ target }) => {
  const { name, count } = await api.send("POST", owner("export"), Object.fromEntries(new FormData(target)));
  return `Wrote ${counted(count, "description")} to ${name}.json in the set. Train or evaluate with --text ${name}.`;
});
byId("download").onclick = action(() => {
  const name = byId("export")
    .elements.name.value.trim()
    .replace(/\.json$/, "");
  return api.download(owner("export"), `${name || "collected"}.json`);
});
byId("codes").onclick = action(() => api.download(owner("codes"), "completion-codes.json"));
byId("retry-all").onclick = action(() => api.send("POST", owner("declined/retry")));
byId("hold").onchange = action(({ target }) => holdRooms(target.checked));
byId("look-first").onclick = action(() => holdRooms(true).then(lookOverNext));

// A double click's second half may land on whatever its first half put there.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
for (const close of document.querySelectorAll("[data-closes]")) close.onclick = () => close.closest("dialog").close();

let shown = "";
followers.push((state) => {
  // Drawing the same again would take away what the owner has selected.
  if (JSON.stringify(state) !== shown) showBoard(state);
  shown = JSON.stringify(state);
  byId("hold").checked = state.settings.hold_rooms;
});

async function keepUp() {
  if (!document.hidden) await refresh();
  setTimeout(keepUp, REFRESH_MILLISECONDS);
}
document.addEventListener("visibilitychange", () => document.hidden || refresh());
keepUp();
