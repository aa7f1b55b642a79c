// What both pages need: building elements, keeping a draft, and asking the server.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

/** An element with attributes and children. Strings become text, never markup. */
export function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function shape(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

/** What `snapshot` gave when this tab last left the page, or null. It never leaves the browser. */
export function draft(name, snapshot) {
  try {
    const kept = JSON.parse(sessionStorage.getItem(name));
    const keep = () => sessionStorage.setItem(name, JSON.stringify(snapshot()));
    addEventListener("pagehide", keep);
    document.addEventListener("visibilitychange", keep); // A phone may discard a hidden tab.
    return kept;
  } catch {
    return null; // The browser is set to block storage.
  }
}

/** One question at a time. A reply counts only if nothing was asked or dropped since. */
export class Channel {
  #current = null;

  drop() {
    this.#current?.abort();
    this.#current = null;
  }

  /** The reply, with `error` set if it failed and `unreachable` if none came; or null if it was overtaken. */
  async ask(path, content, read = (response) => response.json()) {
    this.drop();
    const mine = (this.#current = new AbortController());
    const body = content instanceof FormData ? content : JSON.stringify(content);
    let reply;
    try {
      const response = await fetch(`/api/${path}`, { method: "POST", body, signal: mine.signal });
      const failed = { error: "coarsefit could not answer that. The terminal may say why." };
      reply = response.ok ? await read(response) : await response.json().catch(() => failed);
    } catch {
      reply = { error: "coarsefit did not answer. Is it still running? Your entries are kept.", unreachable: true };
    }
    return mine === this.#current ? reply : null;
  }
}
