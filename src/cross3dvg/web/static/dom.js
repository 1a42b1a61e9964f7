// Building the page. Strings only ever become text nodes, so nothing that a user typed can become markup.

export const byId = (id) => document.getElementById(id);

/** `make("li.row.best", {onclick}, "text", child)`. Names with a dash are attributes, and the others properties. */
export function make(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) node.setAttribute(name, value);
    else node[name] = value;
  }
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

/** Replace a node's children, and leave the keyboard on the control with the same `data-key`. */
export function fill(node, children) {
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  node.replaceChildren(...children);
  if (key) node.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

export function say(node, text, tone = "") {
  node.textContent = text;
  node.dataset.tone = tone;
}

/** An error whose message is meant for the user. */
export class PlainError extends Error {}

/** What to tell the user. Any other error is a fault in the page, which the browser's console gets in full. */
export function plainly(error) {
  if (error instanceof PlainError) return error.message;
  reportError(error);
  return "Something went wrong in this page. Please reload it.";
}

/** A handler that ignores a double click's second half, and any call while the last one is still at work. */
export function singly(action) {
  let running = false;
  return async (event, ...rest) => {
    if (running || event?.detail > 1) return event?.preventDefault?.();
    running = true;
    try {
      return await action(event, ...rest);
    } finally {
      running = false;
    }
  };
}

export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const dimensions = (size) => `${size.map((side) => side.toFixed(2)).join(" × ")} m`;

export function debounced(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

/** Browsers may deny storage, above all in a crowd platform's frame; the pages then do without. */
export function withStorage(action) {
  try {
    return action();
  } catch {
    return null;
  }
}
