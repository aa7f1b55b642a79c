// The sandbox: any routing, on simulated pools.
import { $, $$, Channel, element } from "../page.js";
import { chart } from "./chart.js";
import { pattern } from "./stage.js";

const CELLS = ["A", "B", "C", "D", "E"];
const ROUTINGS = {
  count: (digits) => digits.replaceAll("0", "").length,
  alarm: (digits) => Number(digits.includes("1")),
  alike: (digits) => Number(digits.includes("0") && digits.includes("1")),
};
const channel = new Channel();
let routing = "alarm";
let seed = 1;

function showPatterns() {
  const size = Number($("#sandbox-size").value);
  const patterns = Array.from({ length: 2 ** size }, (_, i) => i.toString(2).padStart(size, "0"));
  $("#patterns").replaceChildren(...patterns.map((digits) => {
    const options = CELLS.map((cell) => element("option", { value: cell }, `to ${cell}`));
    const select = element("select", { "aria-label": `Cell for the pattern ${digits}`, "data-pattern": digits }, ...options);
    select.value = CELLS[ROUTINGS[routing](digits)];
    return element("div", { class: "field" }, pattern(digits), element("span", { class: "quiet", "data-hidden": digits }), select);
  }));
}

async function update() {
  const routes = Object.fromEntries($$("#patterns select").map((select) => [select.dataset.pattern, select.value]));
  const reply = await channel.ask("workshop/sandbox", { routes, seed, pools: $("#sandbox-pools").value, rate: $("#sandbox-rate").value });
  if (!reply) return;
  $("#sandbox-error").textContent = reply.error ?? "";
  $("#sandbox > .card:last-child").setAttribute("aria-busy", Boolean(reply.error));
  if (reply.error) return;
  for (const name of ["estimate", "interval", "kept", "explanation"]) $(`#sandbox-${name}`).textContent = reply[name];
  $$("[data-hidden]").forEach((node) => (node.textContent = ` × ${reply.hidden[node.dataset.hidden]}`));
  $("#sandbox-seen").textContent = `The sensor reported ${Object.entries(reply.seen).map(([cell, n]) => `${cell} × ${n}`).join(", ")}.`;
  const { rates, curve, low, high, peaks, truth } = reply;
  chart($("#sandbox-curve"), 0, 1.08, (pen) => [
    ...(low === null ? [] : [pen.area(rates, curve, low, high)]),
    pen.upright(truth, 1.08, "truth"),
    pen.text(truth, 1.08, "true rate", truth > 0.9 ? "end" : "middle"),
    pen.line(rates, curve, "first"),
    ...peaks.flatMap((peak) => [pen.upright(peak, 1, "second"), pen.dot(peak, 1, 6, "probe-dot")]),
  ]);
}

$("#sandbox").addEventListener("input", (event) => {
  if (event.target.id === "sandbox-size") showPatterns();
  update();
});
$("#sandbox").addEventListener("submit", (event) => {
  event.preventDefault();
  seed += 1;
  update();
});
$$("[data-routing]").forEach((button) => button.addEventListener("click", () => {
  routing = button.dataset.routing;
  showPatterns();
  update();
}));
showPatterns();
update();
