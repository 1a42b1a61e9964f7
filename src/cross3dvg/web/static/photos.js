// A strip of the photographs or rendered views that show an object. Each opens large.
import { make } from "./dom.js";

const QUIET = { quiet: true };
const SETTLING_MILLISECONDS = 200;

export class Photos {
  #wanted = null;
  #turn = 0;
  #addresses = [];

  /** `section` is hidden while there is nothing to show. */
  constructor(section, api) {
    this.section = section;
    this.api = api;
    this.strip = section.appendChild(make("div.photos"));
    this.large = make("img");
    const close = make("button", { onclick: () => this.dialog.close() }, "Close");
    this.dialog = document.body.appendChild(make("dialog.photo", { "aria-label": "Photograph" }, this.large, close));
  }

  /** `path` lists the photographs' names, and `path/N` is one of them. Null shows none. */
  async show(path) {
    if (path === this.#wanted) return;
    this.#wanted = path;
    const turn = ++this.#turn;
    this.section.hidden = true;
    if (!path) return;
    // While a sentence is being typed, the match changes faster than views can be drawn.
    await new Promise((resolve) => setTimeout(resolve, SETTLING_MILLISECONDS));
    // The boxes already answer the question, so a photograph that fails to load is only left out.
    const get = async (end, form) => turn === this.#turn && this.api.get(path + end, form, QUIET).catch(() => null);
    const names = (await get("", "json")) || [];
    const images = await Promise.all(names.map((_, rank) => get(`/${rank}`, "blob")));
    if (turn !== this.#turn) return;
    this.#addresses.splice(0).forEach(URL.revokeObjectURL);
    this.strip.replaceChildren(...images.flatMap((image, rank) => (image ? this.#thumbnail(image, names[rank]) : [])));
    this.section.hidden = !this.strip.children.length;
  }

  #thumbnail(image, name) {
    const picture = { src: URL.createObjectURL(image), alt: `Photograph ${name}` };
    this.#addresses.push(picture.src);
    const enlarge = () => {
      Object.assign(this.large, picture);
      this.dialog.showModal();
    };
    return make("button", { type: "button", onclick: enlarge }, make("img", picture));
  }
}
