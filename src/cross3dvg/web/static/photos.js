// A strip of the photographs that show an object. Each opens large.
import { make } from "./dom.js";

export class Photos {
  #wanted = null;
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
    // The boxes already answer the question, so a photograph that fails to load is only left out.
    const names = path ? await this.api.get(path).catch(() => []) : [];
    if (path !== this.#wanted) return;
    const images = await Promise.all(names.map((_, rank) => this.api.get(`${path}/${rank}`, "blob").catch(() => null)));
    if (path !== this.#wanted) return;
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
