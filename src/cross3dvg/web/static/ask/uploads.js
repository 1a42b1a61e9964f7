// From what the user dropped or chose to open scans. A file is `{path, file}`, with its path from the top of the drop.
import { REFUSED } from "../api.js";
import { PlainError, byId, plainly, say } from "../dom.js";
import { OPENING } from "./scan.js";

const MIB = 2 ** 20;

const suffixOf = ({ path }) => path.slice(path.lastIndexOf(".")).toLowerCase();
const topOf = ({ path }) => path.split("/")[0];
const isLoose = ({ path }) => !path.includes("/");

export const chosenFiles = (list) => [...list].map((file) => ({ path: file.name, file }));

/** Call this within the drop's event: the browser empties the transfer afterwards. */
export async function droppedFiles(transfer) {
  const items = [...transfer.items].filter(({ kind }) => kind === "file");
  const read = (item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesUnder(entry, entry.name) : chosenFiles([item.getAsFile()]);
  };
  try {
    return (await Promise.all(items.map(read))).flat();
  } catch {
    throw new PlainError("The browser could not read what was dropped. Zip it, and open the zip.");
  }
}

async function filesUnder(entry, path) {
  if (entry.isFile) return [{ path, file: await new Promise((resolve, reject) => entry.file(resolve, reject)) }];
  const [reader, found] = [entry.createReader(), []];
  // Each call gives a hundred entries at most.
  for (let batch; (batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length;) {
    const shown = batch.filter(({ name }) => !name.startsWith("."));
    found.push(...(await Promise.all(shown.map((child) => filesUnder(child, `${path}/${child.name}`)))).flat());
  }
  return found;
}

/** Ask for the up axis and the unit until `attempt` succeeds with them. Gives its result, or null on Cancel. */
export async function withReading(name, cause, attempt) {
  const dialog = byId("reading");
  dialog.firstElementChild.reset();
  byId("reading-title").textContent = `Up axis and unit of ${name}`;
  for (;;) {
    say(byId("reading-cause"), cause, "unsure");
    dialog.returnValue = "";
    dialog.showModal();
    await new Promise((resolve) => (dialog.onclose = resolve));
    if (!dialog.returnValue) return null;
    try {
      return await attempt(
        Object.fromEntries([...new FormData(dialog.firstElementChild)].filter(([, value]) => value)),
      );
    } catch (error) {
      if (!error.refusal?.needs) throw error;
      cause = error.message;
    }
  }
}

export class Uploads {
  opened = [];
  problems = [];

  /** `rules` come with the server's menu. `announce` is told which scan is being opened. */
  constructor(api, rules, announce) {
    Object.assign(this, { api, rules, announce });
  }

  async open(files) {
    if (!files.length) this.problems.push("There are no files in that.");
    const loose = files.filter(isLoose);
    const folders = files.filter((file) => !isLoose(file));
    const scans = this.#scansAmong(loose);
    const companions = loose.filter((file) => !scans.includes(file));
    for (const scan of scans) await this.#attempt(() => this.#openOne(scan.path, [scan, ...companions]));
    if (!scans.length && loose.length) {
      const frames = loose.map(({ path, file }) => ({ path: `frames/${path}`, file }));
      await this.#attempt(() =>
        loose.length > 1 ? this.#openOne("frames", frames) : this.#openOne(loose[0].path, loose),
      );
    }
    for (const name of new Set(folders.map(topOf))) {
      await this.#attempt(() =>
        this.#openFolder(
          name,
          folders.filter((file) => topOf(file) === name),
        ),
      );
    }
  }

  /** A .txt or .bin is a scan when it comes with other scans alone, and otherwise a pose or a buffer. */
  #scansAmong(files) {
    const openable = files.filter((file) => this.rules.suffixes.includes(suffixOf(file)));
    if (openable.length === files.length && !files.some((file) => suffixOf(file) === ".gltf")) return files;
    return openable.filter((file) => !this.rules.ambiguous_suffixes.includes(suffixOf(file)));
  }

  /** A folder is one scan, or else it holds several. */
  async #openFolder(name, files) {
    try {
      await this.#openOne(name, files);
    } catch (error) {
      const inside = files.map(({ path, file }) => ({ path: path.slice(name.length + 1), file })).filter(isLoose);
      if (error.status !== REFUSED || this.#scansAmong(inside).length < 2) throw error;
      await this.open(inside);
    }
  }

  async #openOne(name, files) {
    if (files.reduce((bytes, { file }) => bytes + file.size, 0) > this.rules.limit) {
      throw new PlainError(`${name} is larger than the limit of ${this.rules.limit / MIB} MiB.`);
    }
    const form = new FormData();
    for (const { path, file } of files) form.append("files", file, path);
    const body = files.length === 1 && isLoose(files[0]) ? files[0].file : form;
    const send = (reading) =>
      this.api.send("POST", `/api/scans?${new URLSearchParams({ name, ...reading })}`, body, OPENING);
    this.announce(name);
    const result = await send({}).catch((error) => {
      if (!error.refusal?.needs) throw error;
      return withReading(name, error.message, send);
    });
    if (result) this.opened.push(result.scan);
  }

  /** One bad file does not keep the others from opening. */
  #attempt = (action) => action().catch((error) => this.problems.push(plainly(error)));
}
