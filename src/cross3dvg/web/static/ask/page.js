// The Ask page. Events change the state of the current scan and call `update`; `render` draws that state and no other.
import { Api, REFUSED } from "../api.js";
import { byId, counted, dimensions, fill, make, plainly, singly } from "../dom.js";
import { Editor } from "../editor.js";
import { Photos } from "../photos.js";
import { Viewer } from "../viewer/viewer.js";
import { copy, marksOf, showAnswer } from "./answer.js";
import { nextMiss, showDescriptions } from "./descriptions.js";
import { Scan, forget } from "./scan.js";
import { Uploads, chosenFiles, droppedFiles, withReading } from "./uploads.js";

const LISTED_OBJECTS = 300;
const POLL_MILLISECONDS = 3000;
const NOT_FOUND = 404;

const api = Api.fromLink();
const viewer = new Viewer(byId("stage"), { onPick: pick, onMove: moved });
const photos = new Photos(byId("photos"), api);
const editor = new Editor(byId("editor"), viewer, {
  apply: (edits) => scan.edit(edits).finally(update),
  undo: () => scan.undo().finally(update),
});
const sentence = byId("sentence");
const working = new Set(); // The scans that have a request on its way.

let menu = null;
let menusAsked = 0;
let scan = null;
let refused = null; // The scan whose last request the server turned down.
let correcting = false;
let indexing = ""; // The name of what the server is opening for this page.
let uploading = Promise.resolve();
let trouble = ""; // Why the page is out of date. It goes when the server next answers.
let complaint = ""; // What came of the user's last action. It stays until they dismiss it, or choose a scan.
const drawn = {}; // What each part of the page was last built from.

/** Whether `inputs` differ from those that this part of the page was last built from. */
function changed(part, ...inputs) {
  const same = drawn[part]?.every((input, place) => input === inputs[place]);
  drawn[part] = inputs;
  return !same;
}

async function refreshMenu(wanted) {
  const turn = ++menusAsked;
  const fresh = await api.get("/api/menu", "json", { quiet: Boolean(menu) });
  if (turn !== menusAsked && !wanted) return;
  menu = fresh;
  const name = wanted ?? scan?.name ?? new URLSearchParams(location.search).get("scan");
  const entry = menu.scans.find((other) => other.name === name);
  if (!entry && name) {
    complaint = `${name} is no longer open on the server.`;
    forget(name);
  }
  if (!entry || name !== scan?.name) return choose((entry ?? menu.scans[0]).name);
  // Asking again mends a lost connection, but not a refusal.
  if (scan === refused && scan.version === entry.version) return render();
  scan.version = entry.version;
  return update();
}

function choose(name) {
  scan = new Scan(api, name);
  history.replaceState(null, "", `?${new URLSearchParams({ scan: name })}`);
  return update();
}

/** Draw the state, then fetch what it lacks, one request at a time. */
async function update() {
  const mine = scan;
  render();
  if (working.has(mine)) return;
  working.add(mine);
  try {
    while (mine === scan && (await mine.step())) render();
    if (mine === scan) [trouble, refused] = ["", null];
  } catch (error) {
    mine.dropStaleAnswer();
    if (error.status === NOT_FOUND) await refreshMenu().catch(noteTrouble);
    if (mine === scan) [trouble, refused] = [plainly(error), error.status === REFUSED ? mine : null];
  }
  working.delete(mine);
  render();
}

function noteTrouble(error) {
  trouble = plainly(error);
  render();
}

function render() {
  const problem = [trouble, complaint].filter(Boolean).join("\n");
  byId("problem").hidden = !problem;
  if (changed("problem", problem)) byId("problem").firstElementChild.textContent = problem;
  if (!scan) return;
  renderMenu();
  renderRoom();
  if (sentence.value !== scan.text) sentence.value = scan.text;
  showDescriptions(scan);
  showAnswer(scan, chooseMatch);
  renderSubject();
  renderTabs();
  byId("examples").hidden = Boolean(scan.text);
}

function renderMenu() {
  const names = menu.scans.map(({ name }) => name);
  if (changed("menu", JSON.stringify(names)))
    fill(
      byId("scan"),
      names.map((name) => new Option(name, name)),
    );
  if (changed("chosen scan", scan, drawn.menu[0])) byId("scan").value = scan.name;
  byId("close").hidden = !menu.scans.find(({ name }) => name === scan.name)?.closable;
  byId("open").hidden = !menu.uploads.limit;
  if (!sentence.disabled) return;
  sentence.disabled = false;
  sentence.focus();
}

function renderRoom() {
  const layout = scan.isReady ? scan.layout : null;
  byId("stage").classList.toggle("blank", !layout);
  if (layout && changed("points", scan.points)) {
    // A live scan, or a table that is being corrected, is drawn anew under a camera that stays.
    const pose = changed("room", scan, layout.opening) ? scan.kept.pose : viewer.pose();
    viewer.show(scan.points, []);
    viewer.restore(pose);
    scan.speaker = viewer.speaker();
  }
  viewer.announce(indexing ? `Finding the objects in ${indexing}…` : layout || trouble ? "" : `Opening ${scan.name}…`);
  if (!changed("layout", layout)) return;
  const { things = [], notes = [], suggestions = [] } = layout ?? {};
  byId("inventory").hidden = !layout;
  byId("inventory").firstElementChild.textContent = `${counted(things.length, "object")} in this room`;
  const row = (object) => {
    const size = make("span.muted.end", {}, dimensions(object.size));
    return make("li", {}, make("button.row", { onclick: () => pick(object) }, object.label, size));
  };
  fill(byId("objects"), things.slice(0, LISTED_OBJECTS).map(row));
  fill(
    byId("notes"),
    notes.map((note) => make("li", {}, note)),
  );
  Object.assign(byId("show-notes"), { textContent: counted(notes.length, "note"), hidden: !notes.length });
  byId("reopen").hidden = !layout?.can_reopen;
  byId("about").hidden = !notes.length && !layout?.can_reopen;
  fill(
    byId("examples"),
    suggestions.map((text) => make("button", { onclick: () => type(text) }, text)),
  );
  photos.show(null);
}

function renderSubject() {
  const usable = scan.isReady && !correcting;
  const [subject, inspected] = usable ? [scan.subject, scan.objectWith(scan.inspected)] : [];
  const facts = inspected && [make("strong", {}, inspected.label), make("span.muted", {}, dimensions(inspected.size))];
  byId("inspected").replaceChildren(...(facts ?? []));
  byId("object-files").hidden = !(subject && scan.layout.has_points);
  photos.show(subject && scan.layout.has_photos ? `${objectPath(subject)}/photos` : null);
}

function renderTabs() {
  byId("ask").ariaPressed = byId("correcting").hidden = !correcting;
  byId("correct").ariaPressed = byId("asking").hidden = correcting;
  const layout = scan.isReady ? scan.layout : null;
  if (changed("editing", correcting, scan, scan.layout?.opening)) editor.hide();
  if (changed("editor", layout, correcting, scan.points) && layout && correcting) {
    editor.show([...layout.things, ...layout.structure], layout.can_undo);
  }
  viewer.lightMembers((layout && !correcting && scan.members?.grid) || null);
  if (!layout || correcting) return;
  viewer.objects = layout.things;
  viewer.mark(marksOf(scan));
  // Go upstairs for a new answer, but not when the user has just left its storey.
  const { subject, lit, reply, inspected, kept } = scan;
  const wish = [scan, reply?.answer?.text, inspected, kept.chosen];
  if (changed("revealed", ...wish) && (subject || lit.length) && viewer.reveal(subject ?? scan.objectWith(lit[0]))) {
    queueMicrotask(moved);
  }
}

const objectPath = ({ id }) => `${scan.path}/objects/${encodeURIComponent(id)}`;

function keep(changes) {
  scan.keep(changes);
  update();
}

function type(text) {
  scan.inspected = null;
  keep({ text, typed: true, chosen: null });
  sentence.focus();
}

function chooseMatch(id) {
  scan.inspected = null;
  keep({ chosen: id === scan.kept.chosen ? null : id });
}

function showDescription(changes) {
  scan.inspected = null;
  keep({ text: "", typed: false, chosen: null, ...changes });
}

function moved() {
  if (!scan?.isReady) return;
  scan.speaker = viewer.speaker();
  keep({ pose: viewer.pose() });
}

function pick(object, point) {
  if (correcting) return editor.pick(object, point);
  if (!scan?.isReady) return;
  scan.inspected = object?.id ?? null;
  update();
}

async function whileIndexing(name, work) {
  indexing = name;
  render();
  return work().finally(() => (indexing = ""));
}

/** Drops wait their turn, since they share one notice and one dialog. */
function upload(files) {
  const open = async () => {
    const uploads = new Uploads(api, menu.uploads, (name) => {
      indexing = name;
      render();
    });
    await whileIndexing("", () => uploads.open(files));
    uploads.opened.forEach(forget);
    if (uploads.opened.includes(scan.name)) choose(scan.name);
    complaint = uploads.problems.join("\n");
    await refreshMenu(uploads.opened.at(-1));
    const closed = uploads.opened.filter((name) => !menu.scans.some((entry) => entry.name === name));
    if (closed.length) complaint += `\nThe server keeps only the newest uploads, and has closed ${closed.join(", ")}.`;
  };
  return (uploading = uploading.then(open, open));
}

/** A handler for something that the user asked for, whose failure they are told of. */
const action = (work) => async (event) => {
  try {
    await work(event);
  } catch (error) {
    complaint = plainly(error);
  }
  render();
};

byId("scan").onchange = ({ target }) => {
  complaint = trouble = "";
  choose(target.value);
};
byId("problem").lastElementChild.onclick = action(() => (complaint = trouble = ""));
sentence.oninput = () => type(sentence.value);
sentence.onkeydown = (event) => {
  if (event.key === "Enter" && !event.isComposing) event.preventDefault();
};
byId("ask").onclick = action(() => (correcting = false));
byId("correct").onclick = action(() => (correcting = true));
byId("show-notes").onclick = () => {
  correcting = false;
  render();
  byId("about").scrollIntoView({ block: "nearest" });
};
byId("source").onchange = ({ target }) => showDescription({ source: target.value, number: 0 });
byId("previous").onclick = () => showDescription({ number: scan.kept.number - 1 });
byId("next").onclick = () => showDescription({ number: scan.kept.number + 1 });
byId("next-miss").onclick = () => showDescription({ number: nextMiss(scan) });
byId("copy-json").onclick = () => copy(JSON.stringify(scan.reply.answer));
byId("copy-command").onclick = () => copy(scan.reply.command);
byId("download-scene").onclick = singly(action(() => api.download(`${scan.path}/scene`, `${scan.name}.scene`)));
for (const button of byId("object-files").querySelectorAll("button")) {
  const download = ({ subject, name }, format) =>
    api.download(`${objectPath(subject)}/file?format=${format}`, `${name} ${subject.label} ${subject.id}.${format}`);
  button.onclick = singly(action(() => download(scan, button.value)));
}
byId("reopen").onclick = action(async () => {
  const mine = scan;
  await withReading(mine.name, "", (reading) => whileIndexing(mine.name, () => mine.reopen(reading)));
  await update();
});
byId("close").onclick = singly(
  action(async () => {
    const { name, path, layout } = scan;
    if (layout?.is_corrected && !confirm(`Close ${name}? Corrections that you have not downloaded will be lost.`))
      return;
    await api.send("DELETE", path);
    forget(name);
    complaint = "";
    await refreshMenu(menu.scans.findLast((entry) => entry.name !== name).name);
  }),
);
byId("open").onclick = () => byId("file").click();
byId("file").onchange = action(({ target }) => {
  const files = chosenFiles(target.files);
  target.value = "";
  return files.length && upload(files);
});
addEventListener("keydown", (event) => event.key === "Escape" && pick(null));
document.ondragenter = document.ondragover = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  byId("drop").hidden = !menu?.uploads.limit;
};
byId("drop").ondragleave = () => (byId("drop").hidden = true);
addEventListener(
  "drop",
  action(async (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop").hidden = true;
    if (menu?.uploads.limit) await upload(await droppedFiles(event.dataTransfer));
    else if (menu) complaint = "This server takes no uploads.";
  }),
);

// Other tabs and programs open, close and correct scans too.
async function poll() {
  if (!document.hidden || !menu) await refreshMenu().catch(noteTrouble);
  setTimeout(poll, POLL_MILLISECONDS);
}

poll();
