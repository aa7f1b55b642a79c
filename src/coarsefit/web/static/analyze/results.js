// Running a confirmed job, and showing what it gave.
import { $, $$, Channel, element } from "../page.js";

const QUIET_MILLISECONDS = 400;
const FIRST_ROWS = 25;
const jobs = new Channel();
const downloads = new Channel();
const running = new Map(); // For each channel at work: what it does, and since when.

/** The reply, while a bar shows the time and offers to cancel. It is null if it was overtaken. */
export async function whileRunning(doing, channel, asked) {
  const work = { doing, since: Date.now(), cancelled: false };
  running.set(channel, work);
  const reply = await asked;
  if (running.get(channel) === work) running.delete(channel);
  drawRunning();
  return work.cancelled ? { error: "You cancelled that, and the work has stopped." } : reply;
}

function drawRunning() {
  const work = [...running.values()].findLast(({ since }) => Date.now() - since > QUIET_MILLISECONDS);
  $("#running").hidden = !work;
  if (!work) return;
  if ($("#doing").textContent !== `${work.doing}…`) $("#doing").textContent = `${work.doing}…`;
  $("#seconds").textContent = `${Math.floor((Date.now() - work.since) / 1000)} s`;
}

setInterval(drawRunning, 200);
$("#cancel").addEventListener("click", () => running.forEach((work, channel) => {
  work.cancelled = true;
  channel.drop(); // The server stops the work when its request is dropped.
}));

export function hideResults() {
  jobs.drop();
  $("#results").hidden = true;
}

/** The main results come first, and the slower parts follow. Gives the reply if it is a refusal. */
export async function showResults(content, name) {
  hideResults();
  const reply = await whileRunning("Working", jobs, jobs.ask("analyze/results", content));
  if (!reply?.sections) return reply;
  $("#main-result").replaceChildren(...reply.sections.map(drawSection));
  $("#more-results").replaceChildren();
  $("#download-error").textContent = "";
  $("#downloads").replaceChildren(...Object.entries(reply.downloads).map(([suffix, label]) =>
    element("button", { type: "button", "data-download": suffix, onclick: () => download(content, name, suffix) }, label)));
  $("#command").textContent = reply.command;
  $("#command-card").hidden = !reply.command;
  $("#results").hidden = false;
  $("#results-heading").focus({ preventScroll: true });
  $("#results").scrollIntoView();
  if (reply.has_report) showReport(content);
  return null;
}

async function showReport(content) {
  const reply = await whileRunning("Checking the model", jobs, jobs.ask("analyze/report", content));
  if (!reply) return;
  const parts = reply.sections?.map(drawSection) ?? [element("p", {}, `The checks are missing. ${failureOf(reply)}`)];
  $("#more-results").replaceChildren(...parts.map((part) => element("div", { class: "card" }, part)));
}

const failureOf = (reply) => reply.error ?? reply.prompt?.text ?? "";

function drawSection({ heading, html, images }) {
  const body = element("div");
  body.innerHTML = html; // The server has escaped every cell.
  $$(".grid", body).forEach((grid) => fitTable(grid, heading || "Results"));
  const plots = images.map((src) => element("img", { src, alt: "A plot of the figures above" }));
  return element("div", {}, heading ? element("h2", {}, heading) : "", body, ...plots);
}

async function download(content, name, suffix) {
  const reply = await whileRunning("Making the file", downloads, downloads.ask(`analyze/${suffix}`, content, (response) => response.blob()));
  $("#download-error").textContent = reply ? failureOf(reply) : "";
  if (!(reply instanceof Blob)) return;
  const address = URL.createObjectURL(reply);
  element("a", { href: address, download: `${name}-${{ html: "report", toml: "recipe" }[suffix] ?? "results"}.${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

/** A long table says how many rows it has. On a phone, each cell carries its own heading. */
function fitTable(grid, label) {
  const table = $("table", grid);
  const rows = [...table.tBodies[0].rows];
  const headings = $$("th", table).map((heading) => heading.textContent);
  rows.forEach((row) => [...row.cells].forEach((cell, i) => (cell.dataset.heading = headings[i])));
  Object.assign(grid, { tabIndex: 0, role: "group", ariaLabel: label });
  if (rows.length > 1) makeSortable(table);
  if (rows.length <= FIRST_ROWS) return;
  const more = element("button", { type: "button" }, `These are ${FIRST_ROWS} of ${rows.length.toLocaleString("en")} rows. Show them all`);
  more.addEventListener("click", () => {
    grid.classList.remove("cut");
    more.remove();
  });
  grid.classList.add("cut");
  grid.after(more);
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
