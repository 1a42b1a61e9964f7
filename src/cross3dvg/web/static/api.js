// Requests to the server. Tokens travel in a header, never in a cookie, so no other site can borrow them.
import { withStorage } from "./dom.js";

const UNREACHABLE = 0;
const WORTH_RETRYING = [UNREACHABLE, 429, 502, 503, 504];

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

  get = (path, form = "json") => this.#persist("GET", path, undefined, form);
  send = (method, path, body) => this.#persist(method, path, body, "json");

  async #persist(...request) {
    for (let pause = 500; ; pause = Math.min(2 * pause, 5000)) {
      try {
        const result = await this.#once(...request);
        this.onTrouble?.(false);
        return result;
      } catch (error) {
        const again = WORTH_RETRYING.includes(error.status);
        this.onTrouble?.(again);
        if (!again || !this.onTrouble) throw error;
        await new Promise((resolve) => setTimeout(resolve, pause));
      }
    }
  }

  async #once(method, path, body, form) {
    const headers = this.token ? { Authorization: `Bearer ${this.token}` } : {};
    if (body !== undefined && !(body instanceof Blob)) {
      headers["Content-Type"] = "application/json";
      body = JSON.stringify(body);
    }
    let response;
    try {
      response = await fetch(path, { method, headers, body });
      if (response.ok) return response.status === 204 ? null : await response[form]();
    } catch {
      throw failure("The server cannot be reached.", UNREACHABLE);
    }
    const { detail } = await response.json().catch(() => ({}));
    throw failure(detail ?? `The server answered ${response.status} ${response.statusText}.`, response.status);
  }
}

function failure(message, status) {
  return Object.assign(new Error(message), { status });
}
