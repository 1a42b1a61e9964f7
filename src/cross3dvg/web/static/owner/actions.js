// How the owner's page speaks to the server, and says what came of it.
import { Api, UNREACHABLE } from "../api.js";
import { PlainError, byId, debounced, make, plainly, say, singly } from "../dom.js";

const UNCONFIRMED = 409;
const OUTCOME_MILLISECONDS = 10_000;

export const api = Api.fromLink();
export const owner = (path) => `/api/owner/${path}`;
/** Each is called with every new overview, and may ask the server for more. */
export const followers = [];

let latest = 0;

export async function refresh() {
  const asked = ++latest;
  try {
    const state = await api.get(owner("overview"), "json", { quiet: !byId("board").hidden, seconds: 60 });
    if (asked !== latest) return;
    say(byId("connection"), "");
    await Promise.all(followers.map((follow) => follow(state)));
  } catch (error) {
    if (asked === latest) say(byId("connection"), plainly(error), "bad");
  }
}

/** A handler that does something once, says what came of it, and shows the new state. */
export const action = (work) =>
  singly(async (event) => {
    event?.preventDefault();
    try {
      const words = await work(event);
      tell(typeof words === "string" ? words : "", "good");
    } catch (error) {
      tell(error.status === UNREACHABLE ? "That got no answer. Check whether it was done." : plainly(error), "bad");
    }
    await refresh();
  });

/** The server refuses to take accepted descriptions out until the owner has been asked. */
export async function sendAsking(method, path, body) {
  try {
    return await api.send(method, path, body);
  } catch (error) {
    if (error.status !== UNCONFIRMED) throw error;
    if (!confirm(`${error.message} Go on?`)) throw new PlainError("Nothing was changed.");
    return api.send(method, `${path}?confirmed=true`, body);
  }
}

export const badge = (text, tone = "") => make("span.badge", { "data-tone": tone }, text);
export const button = (key, label, work) =>
  make("button", { type: "button", "data-key": key, onclick: action(work) }, label);

const clearOutcome = debounced(() => tell(""), OUTCOME_MILLISECONDS);

function tell(words, tone) {
  say(byId("outcome"), words, tone);
  // Showing it anew puts it above a dialog that has opened since.
  byId("outcome").togglePopover(false);
  if (!words) return;
  byId("outcome").showPopover();
  clearOutcome();
}
