// The owner's page: progress, workers, invitations, audits and export.
import { Api } from "./api.js";
import { byId, counted, debounced, fill, make, percent, say } from "./dom.js";
import { Viewer } from "./viewer/viewer.js";

const REFRESH_MILLISECONDS = 10_000;
const KINDS = { personal: "One person", crowd: "Crowd platform", mturk: "Mechanical Turk" };
const TEXT_STATES = { pending: ["Waiting", "unsure"], accepted: ["Accepted", "good"], rejected: ["Failed", "bad"] };
const OBJECT_STATES = {
  done: "Done",
  open: "In progress",
  set_aside: "Set aside",
  dropped: "Dropped",
  excluded: "Excluded",
};
const FLAGS = { nothing: "The verifier found no match.", several: "The verifier found several." };

const api = Api.fromLink();
let viewer;
let shown = "";

const owner = (path) => `/api/owner/${path}`;
const badge = (text, tone) => make("span.badge", { "data-tone": tone }, text);
const orElse = (rows, words) => (rows.length ? rows : [make("li.muted", {}, words)]);
const clearOutcome = debounced(() => byId("outcome").dataset.tone === "good" && say(byId("outcome"), ""), 8000);

/** A handler that does something, says what came of it, and shows the new state. */
const action = (work) => async (event) => {
  event?.preventDefault();
  try {
    say(byId("outcome"), (await work(event)) ?? "", "good");
    clearOutcome();
    await refresh();
  } catch (error) {
    say(byId("outcome"), error.message, "bad");
  }
};

const button = (key, label, work) => make("button", { type: "button", "data-key": key, onclick: action(work) }, label);

async function refresh() {
  const state = await api.get(owner("overview"));
  if (JSON.stringify(state) === shown) return;
  shown = JSON.stringify(state);
  byId("board").hidden = false;
  byId("set").textContent = state.set;
  showProgress(state);
  fill(byId("workers"), [
    state.workers.length ? workerTable(state.workers) : make("p.muted", {}, "Nobody has come yet. Make a link below."),
  ]);
  fill(byId("invitations"), state.invitations.map(invitationEntry));
  fill(
    byId("audits"),
    orElse(state.audits.map(auditEntry), "One sample is checked for flaws; people look for the objects of another."),
  );
  fill(byId("recent"), orElse(state.recent.map(recentRow), "None has been written yet."));
  fill(byId("aside"), orElse(state.set_aside.map(asideRow), "Objects that keep failing wait for you here."));
  const { source } = byId("audit").elements;
  const options = [
    new Option("Collected here", ""),
    ...state.sources.map((name) => new Option(name, name, false, name === source.value)),
  ];
  if (options.length !== source.length) source.replaceChildren(...options);
}

function showProgress({ objects, descriptions, settings }) {
  const total = Object.values(objects).reduce((sum, count) => sum + count);
  const segments = ["done", "set_aside", "dropped"].map((state) => {
    const segment = make(`span.${state}`);
    segment.style.width = `${(100 * objects[state]) / (total || 1)}%`;
    return segment;
  });
  byId("bar").replaceChildren(...segments);
  const figures = {
    [`of ${counted(total, "object")} done`]: objects.done,
    "descriptions accepted": descriptions.accepted,
    "waiting for a verifier": descriptions.pending,
    "failed verification": descriptions.rejected,
    "set aside": objects.set_aside,
  };
  const figure = ([name, count]) => make("div", {}, make("dt", {}, name), make("dd", {}, count.toLocaleString("en")));
  byId("figures").replaceChildren(...Object.entries(figures).map(figure));
  byId("rules").textContent = [
    `${counted(settings.per_object, "accepted description")} an object`,
    `set aside after ${counted(settings.max_failures, "failure")}`,
    `tasks expire after ${counted(settings.lease_minutes, "minute")}`,
    `model check ${settings.model_check ? "on" : "off"}`,
  ].join(" · ");
}

function workerTable(workers) {
  const headings = ["Worker", "Wrote", "Passed", "Verified", "Agreed", "Reviewed", "A task", "Access"];
  const rate = (hits, count) => (count ? badge(percent(hits / count), hits / count < 0.6 ? "bad" : "good") : "–");
  const row = (worker) => {
    const toggle = () => api.send("PUT", owner(`workers/${worker.id}`), { blocked: !worker.blocked });
    const cells = [
      worker.written,
      rate(worker.accepted, worker.accepted + worker.rejected),
      worker.verified,
      rate(worker.agreed, worker.verified),
      worker.reviewed,
      worker.seconds_per_task === null ? "–" : `${Math.round(worker.seconds_per_task)} s`,
      button(worker.id, worker.blocked ? "Unblock" : "Block", toggle),
    ];
    const name = make("th", { scope: "row" }, worker.name, worker.blocked && badge("Blocked", "bad"));
    return make("tr", {}, name, ...cells.map((cell) => make("td", {}, cell)));
  };
  const head = make("thead", {}, make("tr", {}, ...headings.map((heading) => make("th", { scope: "col" }, heading))));
  return make("table", {}, head, make("tbody", {}, ...workers.map(row)));
}

function invitationEntry({ id, name, kind, quota, link, question }) {
  const field = make("input", {
    readOnly: true,
    value: question ?? link,
    "aria-label": `Link for ${name}`,
    "data-key": `link ${id}`,
  });
  const copy = async () => {
    field.select();
    // The clipboard is closed to pages on plain HTTP, other than this machine's.
    if (!navigator.clipboard) return "Selected: copy it with your keyboard.";
    await navigator.clipboard.writeText(field.value);
    return "Copied.";
  };
  const revoke = async () => {
    if (confirm(`Withdraw the link for ${name}? It will stop working.`))
      await api.send("DELETE", owner(`invitations/${id}`));
  };
  const terms = make("span.muted", {}, KINDS[kind] + (quota ? `, ${counted(quota, "task")} each` : ""));
  const controls = [
    button(`copy ${id}`, question ? "Copy XML" : "Copy", copy),
    button(`revoke ${id}`, "Withdraw", revoke),
  ];
  return make(
    "li",
    {},
    make("div.line", {}, make("strong", {}, name), terms),
    make("div.line.unbroken", {}, field, ...controls),
  );
}

function auditEntry({ source, population, sample, need_refine, accuracy }) {
  const figure = (name, { n, rate, interval }) => {
    const detail = `${n} of ${sample} answered` + (n ? `; 95% interval ${interval.map(percent).join(" to ")}` : "");
    return make("div", {}, make("dt", {}, name, make("br"), detail), make("dd", {}, n ? percent(rate) : "–"));
  };
  const title = make(
    "div.line",
    {},
    make("strong", {}, source),
    make("span.muted", {}, counted(population, "description")),
  );
  return make(
    "li",
    {},
    title,
    make("dl.figures", {}, figure("need refining", need_refine), figure("grounded by people", accuracy)),
  );
}

function targetRow(key, target, title, detail, state) {
  const words = make("span.words", {}, make("span", {}, title), make("span.muted", {}, detail));
  return make(
    "li",
    {},
    make("button.row", { "data-key": key, onclick: action(() => inspect(target.id)) }, words, state),
  );
}

function recentRow({ text, state, author, target }, position) {
  const detail = `${author} · ${target.label} ${target.object_id} · ${target.scan_id}`;
  return targetRow(position, target, text, detail, badge(...TEXT_STATES[state]));
}

function asideRow(target) {
  const state =
    target.state === "dropped" ? badge("Dropped", "") : badge(counted(target.failures, "failure"), "unsure");
  return targetRow(target.id, target, `${target.label} ${target.object_id}`, target.scan_id, state);
}

async function inspect(id) {
  const path = owner(`targets/${id}`);
  const [target, objects, points] = await Promise.all([
    api.get(path),
    api.get(`${path}/objects`),
    api.get(`${path}/points`, "arrayBuffer"),
  ]);
  const objectWith = (objectId) => objects.find((object) => object.id === objectId);
  const attempt = ({ text, state, author, outcome, picked_id }) => {
    const finding =
      outcome === "wrong"
        ? `The verifier picked ${objectWith(picked_id)?.label ?? "object"} ${picked_id}.`
        : FLAGS[outcome];
    const credit = make("div.line", {}, badge(...TEXT_STATES[state]), make("span.muted", {}, author));
    return make("li", {}, credit, make("p", {}, text), finding && make("p.muted", {}, finding));
  };
  byId("object-name").replaceChildren(make("span.lead", {}, `${target.object_id}`), target.label);
  const flagged = target.bad_box ? ` · box flagged by ${counted(target.bad_box, "worker")}` : "";
  byId("object-state").textContent = `${OBJECT_STATES[target.state]} · ${target.scan_id}${flagged}`;
  byId("attempts").replaceChildren(...target.texts.map(attempt));
  byId("retry").hidden = !["set_aside", "dropped"].includes(target.state);
  byId("drop").hidden = target.state === "dropped";
  for (const decision of ["retry", "drop"]) {
    byId(decision).onclick = action(() => {
      byId("object").close();
      return api.send("PUT", path, { decision });
    });
  }
  byId("object").showModal();
  viewer ??= new Viewer(byId("stage"));
  viewer.show(points, objects);
  const mark = (kind) => (object) => ({ object, kind, lead: object.id, label: object.label });
  const mistaken = new Set(
    target.texts.filter(({ outcome }) => outcome === "wrong").map(({ picked_id }) => objectWith(picked_id)),
  );
  const subject = objectWith(target.object_id);
  if (!subject) return;
  viewer.mark([mark("target")(subject), ...[...mistaken].filter(Boolean).map(mark("anchor"))]);
  viewer.focus(subject);
}

async function download(path, name) {
  const href = URL.createObjectURL(await api.get(owner(path), "blob"));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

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
  await api.send("POST", owner("audits"), { source: source || null, size: Number(size) });
  return "The audit's tasks are queued.";
});
byId("export").onclick = action(async () => {
  const { name, count } = await api.send("POST", owner("export"));
  return `Wrote ${counted(count, "description")} to ${name}.json in the set. Train or evaluate with --text ${name}.`;
});
byId("download").onclick = action(() => download("export", "collected.json"));
byId("codes").onclick = action(() => download("codes", "completion-codes.json"));
byId("close").onclick = () => byId("object").close();

action(() => {})();
setInterval(
  () => document.hidden || refresh().catch((error) => say(byId("outcome"), error.message, "bad")),
  REFRESH_MILLISECONDS,
);
