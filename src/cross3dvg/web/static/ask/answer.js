// A scan's answer, in the panel and as marks in the room.
import { byId, counted, dimensions, fill, make, percent, say } from "../dom.js";

const VERDICTS = {
  found: ["One object fits.", "good"],
  several: ["Several objects fit.", "unsure"],
  nothing: ["Nothing in this room fits.", "bad"],
};
const OUTLINED_SCORE = 0.03;
const LISTED_MATCHES = 300;

export function showAnswer(scan, choose) {
  const { reply, matches, lit } = scan;
  Object.assign(byId("answer"), { hidden: !reply, ariaBusy: scan.isAnswerDue });
  say(byId("verdict"), ...(reply ? verdict(reply) : [""]));
  const notes = reply?.answer?.notes ?? [];
  byId("answer-notes").replaceChildren(...notes.map((note) => make("p.message", { "data-tone": "unsure" }, note)));
  byId("keep").hidden = !reply?.answer;
  const row = (match, rank) => {
    const anchors = [...new Set(match.anchors.map((anchor) => anchor.label))].join(", ");
    const words = make(
      "span.words",
      {},
      make("strong", {}, match.label),
      make("span.muted", {}, dimensions(scan.objectWith(match.id).size)),
      lit[0] === match.id && anchors && make("span.relied", {}, `Relied on: ${anchors}`),
    );
    const bar = make("progress", { value: match.score, "aria-hidden": true });
    const score = !reply.is_set && make("span.score", {}, percent(match.score), bar);
    const state = { onclick: () => choose(match.id), "aria-pressed": lit.includes(match.id), "data-key": match.id };
    return make("li", {}, make("button.row", state, make("span.lead", {}, rank + 1), words, score));
  };
  fill(byId("matches"), matches.slice(0, LISTED_MATCHES).map(row));
}

function verdict({ refusal, answer, is_set: isSet }) {
  if (refusal) return [refusal, "bad"];
  if (answer.selected.length > 1) {
    const count = `${counted(answer.selected.length, "object")} fit.`;
    return isSet ? [count, "good"] : [`${count} Add what tells them apart.`, "unsure"];
  }
  const [words, tone] = VERDICTS[answer.verdict];
  return [answer.verdict === "nothing" && answer.matches.length ? `${words} These come closest.` : words, tone];
}

export function marksOf(scan) {
  const { reply, matches, lit, description, objectWith } = scan;
  const tagged = (kind) => (match) => ({
    object: objectWith(match.id),
    kind,
    unlit: scan.layout.has_points,
    lead: matches.indexOf(match) + 1,
    label: match.label,
    note: reply.is_set ? null : percent(match.score),
  });
  const chosen = matches.filter(({ id }) => lit.includes(id)).slice(0, LISTED_MATCHES);
  const linkTo = chosen.length === 1 && objectWith(chosen[0].id);
  const anchors = chosen[0]?.anchors ?? [];
  const isRival = ({ id, score }) => !lit.includes(id) && (reply.is_set || score >= OUTLINED_SCORE);
  const rivals = reply?.answer?.verdict === "nothing" ? [] : matches.slice(0, LISTED_MATCHES).filter(isRival);
  const [truth, inspected] = [description?.truth, objectWith(scan.inspected)];
  return [
    ...chosen.map(tagged("match")),
    truth && { object: truth, kind: "truth", label: truth.label, note: "true" },
    inspected && { object: inspected, kind: "inspected" },
    ...anchors.map(({ id, label }) => ({ object: objectWith(id), kind: "anchor", label, linkTo })),
    ...rivals.map(tagged("rival")),
  ].filter(Boolean);
}

export async function copy(text) {
  const field = Object.assign(byId("copy-by-hand"), { value: text, hidden: true });
  try {
    await navigator.clipboard.writeText(text);
    byId("copied").textContent = "Copied.";
    setTimeout(() => (byId("copied").textContent = ""), 3000);
  } catch {
    // The clipboard is closed to pages on plain HTTP, other than this machine's.
    field.hidden = false;
    field.select();
    field.onblur = () => (field.hidden = true);
  }
}
