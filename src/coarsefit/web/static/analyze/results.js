// The results of a fit, and errors beside the fields that cause them.
import { $, $$, Channel, element } from "../page.js";

export function clearErrors(form) {
  $$("[data-error]", form).forEach((node) => node.replaceChildren());
  $$("[aria-invalid]", form).forEach((node) => node.removeAttribute("aria-invalid"));
}

/** Put a reply's message beside its field, or else in the form's general place. */
export function showError(form, { error, option }) {
  const own = $(`[data-error~="${CSS.escape((option ?? "file").replace("-", "_"))}"]`, form);
  const place = own && !own.closest("[hidden]:not(details)") ? own : $('[data-error~="file"]', form);
  place.textContent = error;
  place.closest(".field")?.querySelector("input:not([hidden]), select").setAttribute("aria-invalid", true);
  const details = place.closest("details");
  if (details) Object.assign(details, { open: true, hidden: false });
  place.scrollIntoView({ block: "nearest" });
  return place;
}

export function request(file, choices) {
  const content = new FormData();
  if (file) content.append("file", file);
  content.append("choices", JSON.stringify(choices));
  return content;
}

export class Results {
  #channels = Object.fromEntries(["table", "plot", "audit", "checks"].map((part) => [part, new Channel()]));
  #content = null;

  constructor(box) {
    this.box = box;
    box.append($("#results").content.cloneNode(true));
    $$("[data-download]", box).forEach((button) => button.addEventListener("click", () => this.#download(button)));
  }

  /** Results that no longer match the choices are never left in view. */
  hide() {
    Object.values(this.#channels).forEach((channel) => channel.drop());
    this.box.hidden = true;
  }

  /** Fit and show. The table comes first, and the slower parts follow. Gives the reply on error. */
  async show(content) {
    Object.values(this.#channels).forEach((channel) => channel.drop());
    this.#content = content;
    this.box.setAttribute("aria-busy", true);
    const reply = await this.#channels.table.ask("analyze/table", content);
    if (!reply) return null;
    this.box.setAttribute("aria-busy", false);
    this.box.hidden = Boolean(reply.error);
    if (reply.error) return reply;
    this.#fill("table", reply);
    this.#part("download").textContent = "";
    this.#part("command").textContent = reply.command;
    this.#part("account").replaceChildren(...reply.account.map((line) => element("p", {}, line)));
    this.#follow(content);
    return null;
  }

  async #follow(content) {
    const parts = ["plot", "audit", "checks"];
    parts.forEach((part) => this.#part(part).replaceChildren(element("p", { class: "quiet" }, "Working…")));
    for (const part of parts) {
      const reply = await this.#channels[part].ask(`analyze/${part}`, content);
      if (!reply) return;
      this.#fill(part, reply);
    }
  }

  #part(name) {
    return $(`[data-part="${name}"]`, this.box);
  }

  #fill(name, { html, image, error }) {
    const part = this.#part(name);
    if (error) part.replaceChildren(element("p", { class: "error" }, error));
    else if (image) part.replaceChildren(element("img", { src: image, alt: "The estimates of the table, with their intervals" }));
    else part.innerHTML = html; // The server has escaped every cell.
    $$("table", part).filter((table) => table.tBodies[0].rows.length > 1).forEach(makeSortable);
  }

  async #download(button) {
    const suffix = button.dataset.download;
    const name = this.#content.get("file")?.name.replace(/\.[^.]*$/, "") ?? "series";
    button.disabled = true;
    const reply = await new Channel().ask(`analyze/${suffix}`, this.#content, (response) => response.blob());
    button.disabled = false;
    this.#part("download").textContent = reply.error ?? "";
    if (reply.error) return;
    const address = URL.createObjectURL(reply);
    element("a", { href: address, download: `${name}-${suffix === "html" ? "report" : "rates"}.${suffix}` }).click();
    setTimeout(() => URL.revokeObjectURL(address), 60_000);
  }
}

function makeSortable(table) {
  const natural = new Intl.Collator(undefined, { numeric: true }).compare;
  const number = (text) => parseFloat(text.replace(/[,<>]/g, "").replace("infinity", "Infinity"));
  $$("th", table).forEach((heading, column) => {
    const sort = () => {
      const way = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      $$("th", table).forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", way > 0 ? "ascending" : "descending");
      const rows = [...table.tBodies[0].rows].map((row) => [row.cells[column].textContent, row]);
      const byNumber = (a, b) => isNaN(number(a)) - isNaN(number(b)) || way * (number(a) - number(b)) || 0;
      rows.sort(([a], [b]) => (heading.classList.contains("number") ? byNumber(a, b) : way * natural(a, b)));
      table.tBodies[0].append(...rows.map(([, row]) => row));
    };
    heading.replaceChildren(element("button", { type: "button", onclick: sort }, heading.textContent));
  });
}
