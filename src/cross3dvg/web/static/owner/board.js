// The cards of the owner's page, drawn from the server's overview.
import { byId, counted, fill, make, percent } from "../dom.js";
import { api, badge, button, owner } from "./actions.js";
import { inspect, lookOver } from "./room.js";
import { orElse, targetRow, textRow } from "./rows.js";
import { readWork, setBlocked } from "./worker.js";

const KINDS = { personal: "One person", crowd: "Crowd platform", mturk: "Mechanical Turk" };
const STUCK = { declined: "Skipped or flagged", needs_someone_new: "Needs someone new" };
const TASKS = { describe: "to describe", verify: "to verify", review: "in an audit", ground: "in an audit" };
const COLUMNS = {
  Worker: "Click a name to read their work",
  Wrote: "Descriptions written",
  Passed: "The share of their verified descriptions that were accepted",
  Verified: "Searches for the object of someone else's description",
  Agreed: "The share of those that found the intended object. Poor descriptions lower it too.",
  Reviewed: "Descriptions judged in audits",
  Skipped: "Tasks skipped",
  Flagged: "Boxes flagged as wrong",
  "A task": "Mean time from receiving a task to answering it",
  Access: "",
};

export function showBoard(state) {
  const { workers, reasons, stuck } = state;
  byId("board").hidden = false;
  byId("set").textContent = state.set;
  showProgress(state);
  showRooms(state);
  byId("stalled").replaceChildren(...stallLines("li", state.stalled, reasons));
  fill(byId("workers"), [workers.length ? workerTable(workers) : make("p.muted", {}, "Nobody has come yet.")]);
  fill(byId("invitations"), state.invitations.map(invitationEntry));
  const audits = state.audits.map((audit) => auditEntry(audit, reasons));
  fill(byId("audits"), orElse(audits, "One sample is checked for flaws; people look for the objects of another."));
  const recent = state.recent.map((text, place) => textRow(place, text, inspect));
  fill(byId("recent"), orElse(recent, "None has been written yet."));
  const undecided = [...stuck.map(stuckRow), ...state.set_aside.map(asideRow)];
  fill(byId("aside"), orElse(undecided, "Objects that keep failing, or that nobody can take, wait for you here."));
  byId("retry-all").hidden = !state.stalled.declined;
  const { source } = byId("audit").elements;
  if (`${["", ...state.sources]}` === `${[...source.options].map(({ value }) => value)}` && source.length) return;
  const files = state.sources.map((name) => new Option(name, name, false, name === source.value));
  source.replaceChildren(new Option("Collected here", ""), ...files);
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

function stallLines(tag, counts, reasons) {
  return Object.entries(counts).map(([reason, count]) =>
    make(`${tag}.message`, { "data-tone": "unsure" }, `${counted(count, "task")} ${reasons[reason]}.`),
  );
}

function showRooms({ rooms, settings: { hold_rooms: held } }) {
  const waiting = rooms.filter(({ approved }) => !approved).length;
  const meanwhile = held ? "Workers get no task there until you do." : "Workers see their names and boxes as they are.";
  byId("rooms-state").textContent = waiting
    ? `You have ${counted(waiting, "room")} to look over and approve. ${meanwhile}`
    : "You have approved every room.";
  byId("look-first").hidden = held || !waiting;
  const row = ({ id, approved, objects }) => {
    const state = approved ? badge("Approved", "good") : badge(held ? "Held" : "Not looked over", "unsure");
    return targetRow(id, id, counted(objects, "object"), state, () => lookOver(id));
  };
  fill(byId("rooms"), rooms.map(row));
}

function workerTable(workers) {
  const rate = (hits, count) => (count ? badge(percent(hits / count), hits / count < 0.6 ? "bad" : "good") : "–");
  const row = (worker) => {
    const read = () => readWork(worker.id);
    const cells = [
      worker.written,
      rate(worker.accepted, worker.accepted + worker.rejected),
      worker.verified,
      rate(worker.agreed, worker.verified),
      worker.reviewed,
      worker.skipped,
      worker.flagged,
      worker.seconds_per_task === null ? "–" : `${Math.round(worker.seconds_per_task)} s`,
      worker.blocked
        ? button(worker.id, "Unblock", () => setBlocked(worker.id, false))
        : button(worker.id, "Block…", read),
    ];
    const name = make(
      "th",
      { scope: "row" },
      button(`name ${worker.id}`, worker.name, read),
      worker.blocked && badge("Blocked", "bad"),
    );
    return make("tr", {}, name, ...cells.map((cell) => make("td", {}, cell)));
  };
  const headings = Object.entries(COLUMNS).map(([name, title]) => make("th", { scope: "col", title }, name));
  const head = make("thead", {}, make("tr", {}, ...headings));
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
    if (confirm(`Withdraw the link for ${name}? It gives no more tasks; finished work keeps its completion code.`))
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

function auditEntry({ id, source, population, seed, sample, unanswered, cancelled, stalled, ...rates }, reasons) {
  const figure = (name, { n, rate, interval }) => {
    const detail = `${n} of ${sample} answered` + (n ? `; 95% interval ${interval.map(percent).join(" to ")}` : "");
    return make("div", {}, make("dt", {}, name, make("br"), detail), make("dd", {}, n ? percent(rate) : "–"));
  };
  const cancel = async () => {
    if (confirm("Cancel this audit? Its answers so far are kept.")) await api.send("DELETE", owner(`audits/${id}`));
  };
  const state = cancelled ? badge("Cancelled") : unanswered ? button(id, "Cancel", cancel) : badge("Finished", "good");
  state.classList.add("end");
  const terms = make("span.muted", {}, `${counted(population, "description")} · seed ${seed}`);
  const figures = [figure("need refining", rates.need_refine), figure("grounded by people", rates.accuracy)];
  return make(
    "li",
    {},
    make("div.line", {}, make("strong", {}, source), terms, state),
    make("dl.figures", {}, ...figures),
    ...stallLines("p", stalled, reasons),
  );
}

function stuckRow({ id, label, object_id, scan_id, kind, reason }, place) {
  const state = badge(STUCK[reason], "unsure");
  return targetRow(`stuck ${place}`, `${label} ${object_id}`, `${scan_id} · ${TASKS[kind]}`, state, () => inspect(id));
}

function asideRow({ id, label, object_id, scan_id, state, failures }) {
  const mark = state === "dropped" ? badge("Dropped") : badge(counted(failures, "failure"), "unsure");
  return targetRow(id, `${label} ${object_id}`, scan_id, mark, () => inspect(id));
}
