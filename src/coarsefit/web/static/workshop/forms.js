// What the exercises share: keeping the figures true to the entries, and messages in view.
import { $, $$, Channel } from "../page.js";

const RETRY_MS = 1500;

export const entries = (form) => Object.fromEntries(new FormData(form));

export function fill(form, values) {
  for (const [name, value] of Object.entries(values ?? {})) form.elements[name].value = value;
}

/** Scroll no further than it takes to show a message, and not at all if it is in view. */
export function reveal(node) {
  if (node.textContent) node.scrollIntoView({ block: "nearest" });
}

/** A channel that asks again while the server is away. A reply to a repeat has `again` set. */
export class PatientChannel extends Channel {
  #timer;

  drop() {
    clearTimeout(this.#timer);
    super.drop();
  }

  async follow(path, content, receive, again = false) {
    const reply = await this.ask(path, content);
    if (reply?.unreachable) this.#timer = setTimeout(() => this.follow(path, content, receive, true), RETRY_MS);
    if (reply && !(again && reply.unreachable)) receive({ ...reply, again });
  }
}

/** A function that updates a form's results, or else hides them and marks the entry at fault. */
export function liveForm(form, path, question, show) {
  const channel = new PatientChannel();
  const error = $(".error", form);
  return () => channel.follow(path, question(), (reply) => {
    error.textContent = reply.error ?? "";
    form.classList.toggle("failed", Boolean(reply.error));
    $$("input", form).forEach((input) => input.setAttribute("aria-invalid", input.name === reply.option));
    if (!reply.error) show(reply);
    else if (form.contains(document.activeElement)) reveal(error);
  });
}
