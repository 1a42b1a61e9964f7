// Requests to the server. Tokens travel in a header, never in a cookie, so no other site can borrow them.
import { PlainError, make, withStorage } from "./dom.js";

export const UNREACHABLE = 0;
export const REFUSED = 422;
const SECONDS = { json: 20, arrayBuffer: 180, blob: 180 };
const WORTH_RETRYING = [UNREACHABLE, 429, 502, 503, 504];

let waiting = 0;

export class Api {
  /** With `onTrouble`, requests are repeated until the server answers, and it is told whether they are failing. */
  constructor(token, onTrouble) {
    this.token = token;
    this.onTrouble = onTrouble;
  }

  /** The server prints its token after "#". Keep it for this tab, out of the address bar and the history. */
  static fromLink() {
    const token = new URLSearchParams(location.hash.slice(1)).get("token");
    if (token) {
      withStorage(() => {
        sessionStorage.setItem("token", token);
        history.replaceState(null, "", location.pathname + location.search);
      });
    }
    addEventListener("hashchange", () => location.reload());
    return new Api(token ?? withStorage(() => sessionStorage.getItem("token")));
  }

  /**
   * A request fails with a PlainError that has the `status` and the server's `refusal`. Its options are `seconds`, the
   * time limit, and `quiet`, which shows no busy sign. A `body` that is a function is called anew for each attempt.
   */
  get = (path, form = "json", options = {}) => this.#persist({ method: "GET", path, form, ...options });
  send = (method, path, body, options = {}) => this.#persist({ method, path, body, form: "json", ...options });

  async download(path, name) {
    const href = URL.createObjectURL(await this.get(path, "blob"));
    make("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  async #persist(request) {
    if (!request.quiet) countWaiting(1);
    try {
      for (let pause = 500; ; pause = Math.min(2 * pause, 5000)) {
        try {
          const result = await this.#once(request);
          this.onTrouble?.(false);
          return result;
        } catch (error) {
          const again = WORTH_RETRYING.includes(error.status);
          this.onTrouble?.(again);
          if (!again || !this.onTrouble) throw error;
          await new Promise((resolve) => setTimeout(resolve, pause));
        }
      }
    } finally {
      if (!request.quiet) countWaiting(-1);
    }
  }

  async #once({ method, path, body, form, seconds = SECONDS[form] }) {
    const headers = this.token ? { Authorization: `Bearer ${this.token}` } : {};
    if (typeof body === "function") body = body();
    if (body !== undefined && !(body instanceof Blob || body instanceof FormData)) {
      headers["Content-Type"] = "application/json";
      body = JSON.stringify(body);
    }
    const limit = new AbortController();
    const timer = setTimeout(() => limit.abort(), 1000 * seconds);
    let response, refusal;
    try {
      response = await fetch(path, { method, headers, body, signal: limit.signal });
      if (response.ok) return response.status === 204 ? null : await response[form]();
      refusal = await response.json().catch(() => null);
    } catch {
      const words = limit.signal.aborted ? "The server is taking too long to answer." : "The server cannot be reached.";
      throw failure(words, UNREACHABLE);
    } finally {
      clearTimeout(timer);
    }
    const { status } = response;
    throw failure(typeof refusal?.detail === "string" ? refusal.detail : wordsFor(status), status, refusal);
  }
}

/** style.css draws a bar along the top of a page that has been waiting for a moment. */
function countWaiting(change) {
  waiting += change;
  document.documentElement.toggleAttribute("data-waiting", waiting > 0);
}

/** For refusals that come from a proxy, or from below the server's routes. */
function wordsFor(status) {
  if (status === 413) return "That is larger than the server takes.";
  if ([502, 503, 504].includes(status)) return "The server cannot be reached.";
  return `The server could not do that (status ${status}).`;
}

function failure(message, status, refusal) {
  return Object.assign(new PlainError(message), { status, refusal });
}
