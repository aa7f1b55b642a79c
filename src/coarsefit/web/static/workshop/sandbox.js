// The sandbox: any routing, on simulated pools.
import { $, $$, draft, element } from "../page.js";
import { chart } from "./chart.js";
import { entries, fill, liveForm } from "./forms.js";
import { pattern } from "./stage.js";

const CELLS = ["A", "B", "C", "D", "E"];
const ROUTINGS = {
  count: (digits) => digits.replaceAll("0", "").length,
  alarm: (digits) => Number(digits.includes("1")),
  alike: (digits) => Number(digits.includes("0") && digits.includes("1")),
};
const form = $("#sandbox");
const update = liveForm(form, "workshop/sandbox", question, show);
const kept = draft("workshop/sandbox", () => ({ state, entries: entries(form) }));
// A pool size follows the ready-made routing until the learner makes one for it by hand.
const state = kept?.state ?? { readyMade: "alarm", handMade: {}, seed: 1 };

const size = () => Number($("#sandbox-size").value);
const routes = () => Object.fromEntries($$("#patterns select").map((select) => [select.dataset.pattern, select.value]));

function showPatterns() {
  const patterns = Array.from({ length: 2 ** size() }, (_, i) => i.toString(2).padStart(size(), "0"));
  $("#patterns").replaceChildren(...patterns.map((digits) => {
    const options = CELLS.map((cell) => element("option", { value: cell }, `to ${cell}`));
    const select = element("select", { "aria-label": `Cell for the pattern ${digits}`, "data-pattern": digits }, ...options);
    select.value = state.handMade[size()]?.[digits] ?? CELLS[ROUTINGS[state.readyMade](digits)];
    return element("div", { class: "field" }, pattern(digits), element("span", { class: "quiet result", "data-hidden": digits }), select);
  }));
}

function question() {
  return { ...entries(form), routes: routes(), seed: state.seed };
}

function show(reply) {
  $("#sandbox-summary").textContent = `Estimate: ${reply.estimate}. 95% interval: ${reply.interval}.`;
  for (const name of ["estimate", "interval", "kept", "explanation"]) $(`#sandbox-${name}`).textContent = reply[name];
  $$("[data-hidden]").forEach((node) => (node.textContent = ` × ${reply.hidden[node.dataset.hidden]}`));
  $("#sandbox-seen").textContent = `The sensor reported ${Object.entries(reply.seen).map(([cell, n]) => `${cell} × ${n}`).join(", ")}.`;
  const { rates, curve, ranges, peaks, truth } = reply;
  chart($("#sandbox-curve"), 0, 1.08, (pen) => [
    ...ranges.map(([low, high]) => pen.area(rates, curve, low, high)),
    pen.upright(truth, 1.08, "truth"),
    pen.text(truth, 1.08, "true rate", truth > 0.9 ? "end" : truth < 0.1 ? "start" : "middle"),
    pen.line(rates, curve, "first"),
    ...peaks.flatMap(({ rate, height }) => [pen.upright(rate, height, "second"), pen.dot(rate, height, 6, "probe-dot")]),
  ]);
}

form.addEventListener("input", (event) => {
  if (event.target.id === "sandbox-size") showPatterns();
  if (event.target.dataset.pattern) state.handMade[size()] = routes();
  update();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  state.seed += 1;
  update();
});
$$("[data-routing]").forEach((button) => button.addEventListener("click", () => {
  state.readyMade = button.dataset.routing;
  delete state.handMade[size()];
  showPatterns();
  update();
}));
fill(form, kept?.entries);
showPatterns();
update();
