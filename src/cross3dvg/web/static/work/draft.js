// A task's unfinished answer, with the view it was written from. This browser and the server each keep it, and the
// newest wins.
import { Api } from "../api.js";
import { withStorage } from "../dom.js";

export class Draft {
  text = "";
  viewpoint = null;
  /** By the server's clock, in seconds. */
  written = -1;

  /** `shift.clockOffset` is how far the server's clock is ahead of this device's. */
  constructor(shift, task) {
    Object.assign(this, { shift, task });
    // A task that is lost and comes back has a new id, so the key names the question.
    this.key = `draft:${JSON.stringify([shift.token.slice(0, 8), task.scan_id, task.object_id, task.text])}`;
    this.adopt(task.draft);
    this.adopt(withStorage(() => JSON.parse(localStorage.getItem(this.key))));
  }

  get fields() {
    return { text: this.text, viewpoint: this.viewpoint, written: this.written };
  }

  get secondsIdle() {
    return this.#now() - this.written;
  }

  /** Says whether the other one was newer. */
  adopt(other) {
    if (!(other?.written > this.written)) return false;
    [this.text, this.viewpoint, this.written] = [other.text, other.viewpoint, other.written];
    return true;
  }

  change(text, viewpoint) {
    this.adopt({ text, viewpoint, written: Math.max(this.#now(), this.written + 0.001) });
    withStorage(() => localStorage.setItem(this.key, JSON.stringify(this.fields)));
  }

  /** It is safe in this browser already, and the page tries again while the server's is older, so this fails quietly. */
  save() {
    const path = `/api/work/tasks/${this.task.id}/draft`;
    return new Api(this.shift.token).send("PUT", path, this.fields, { quiet: true }).catch(() => {});
  }

  forget() {
    withStorage(() => localStorage.removeItem(this.key));
  }

  #now = () => Date.now() / 1000 + this.shift.clockOffset;
}
