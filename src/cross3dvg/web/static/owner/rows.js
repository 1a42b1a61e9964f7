// Rows that the board and the dialogs share.
import { make } from "../dom.js";
import { action, badge } from "./actions.js";

const TEXT_STATES = {
  pending: ["Waiting", "unsure"],
  accepted: ["Accepted", "good"],
  rejected: ["Failed", "bad"],
  unverified: ["Not verified"],
  blocked: ["Writer blocked"],
  dropped: ["Dropped"],
};

export const textBadge = (state) => badge(...TEXT_STATES[state]);
export const orElse = (rows, words) => (rows.length ? rows : [make("li.muted", {}, words)]);

export function targetRow(key, title, detail, state, open) {
  const words = make("span.words", {}, make("span", {}, title), make("span.muted", {}, detail));
  return make("li", {}, make("button.row", { "data-key": key, onclick: action(open) }, words, state));
}

export function textRow(key, { id, text, state, author, label, object_id, scan_id }, inspect) {
  return targetRow(key, text, `${author} · ${label} ${object_id} · ${scan_id}`, textBadge(state), () => inspect(id));
}
