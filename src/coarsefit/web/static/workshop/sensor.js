// Exercise 1: what the learner does, and what is asked of the server about it.
import { $, $$, Channel, draft, element } from "../page.js";
import { chart } from "./chart.js";
import { PatientChannel, reveal } from "./forms.js";
import { CELLS, markRoute, showStage } from "./stage.js";

const FIRST_MARKERS = [0, 0, 1, 1, 2, 2, 2, 2]; // The cell that each marker is in.
const NEW_MARKERS = [0, 0, 0, 1, 1, 1, 1, 2];
const FIRST_NOTICE = "Under each pair, choose the report that the sensor would give for it.";
const MERGED_NOTICE = "These are the same eight pools. The markers at 1 and 2 have merged into one report, “alarm”. Route the pairs again.";
const BOXES = ["estimate", "alarm"];
const channels = { figures: new PatientChannel(), answer: new Channel(), merge: new Channel() };
const routeChannels = {};
let state; // All that the learner has done and been told, but for what is in the inputs.
let figures = null;
let loading;

const histogram = () => CELLS[state.mode].map((_, cell) => state.markers.filter((at) => at === cell).length);
const inputs = () => [...BOXES, "probe"].map((id) => $(`#${id}`));

function say(node, lines, kind = "") {
  node.className = `message ${kind}`;
  node.replaceChildren(...lines.map((line) => element("p", {}, line)));
}

function notify(text, kind = "") {
  state.notice = [text, kind];
  say($("#notice"), [text], kind);
}

function start(mode, markers, notice, erased = []) {
  state = { mode, markers: [...markers], erased, routes: {}, right: {}, lastRouted: null };
  Object.values(routeChannels).forEach((channel) => channel.drop());
  notify(notice);
  dataChanged();
}

function resume(kept) {
  state = kept.state;
  inputs().forEach((input, i) => (input.value = kept.values[i]));
  notify(...state.notice);
  showVerdict(state.verdict);
  showData();
  Object.keys(state.routes).filter((pair) => !(pair in state.right)).forEach(judgeRoute);
}

function dataChanged() {
  channels.merge.drop();
  clearVerdict();
  $("#answer").reset();
  state.hints = [];
  showData();
}

function showData() {
  $$("[data-mode]").forEach((button) => button.setAttribute("aria-pressed", button.dataset.mode === state.mode));
  showStage(state, { route, move });
  $("#tally").textContent = `Now ${histogram().map((n, cell) => `${n} at “${CELLS[state.mode][cell]}”`).join(", ")}.`;
  showHints();
  loadFigures();
}

function loadFigures() {
  figures = null;
  $("#probe-card").setAttribute("aria-busy", true);
  loading = channels.figures.follow("workshop/figures", { mode: state.mode, markers: histogram() }, (reply) => {
    figures = reply.error ? null : reply;
    $("#probe-card").setAttribute("aria-busy", false);
    $("#probe-card").classList.toggle("failed", !figures);
    $("#probe-error").textContent = reply.error ?? "";
    $("#hint-error").textContent = "";
    showProbe();
  });
}

function recover() {
  if ($("#probe-card.failed")) loadFigures();
}

function route(pair, cell) {
  state.routes[pair] = cell;
  state.lastRouted = pair;
  delete state.right[pair];
  clearVerdict();
  showStage(state, { route, move });
  judgeRoute(pair);
}

function judgeRoute(pair) {
  routeChannels[pair] ??= new PatientChannel();
  routeChannels[pair].follow("workshop/route", { mode: state.mode, pair, cell: state.routes[pair] }, (reply) => {
    if (!reply.error) markRoute(pair, (state.right[pair] = reply.right));
    if (state.lastRouted !== pair) return;
    notify(reply.error ?? reply.reason, reply.right ? "right" : "wrong");
    if (!reply.right && !reply.again) reveal($("#notice"));
  });
}

function move(marker, to) {
  state.markers[marker] = to;
  state.erased = [];
  notify("The data have changed, and so has the likelihood. Probe it, and fit the rate again.");
  dataChanged();
}

async function switchTo(mode) {
  channels.merge.drop();
  if (mode === state.mode) return;
  if (mode === "count") {
    start(mode, NEW_MARKERS, "This is a new example. Alarms cannot be turned back into counts: the split between 1 and 2 was erased.");
  } else {
    const counts = histogram();
    const reply = await channels.merge.ask("workshop/merge", { markers: counts });
    if (!reply) return;
    if (reply.error) notify(reply.error, "wrong");
    else start(mode, state.markers.map((_, i) => (i < reply.markers[0] ? 0 : 1)), MERGED_NOTICE, counts);
  }
  reveal($("#notice"));
}

function showProbe() {
  const eighths = $("#probe").valueAsNumber;
  $("#probe-rate").replaceChildren(element("var", {}, "p"), ` = ${eighths}/8`);
  $("#probe").setAttribute("aria-valuetext", `${eighths} eighths`);
  if (!figures) return;
  const { rates, curve, probes } = figures;
  const probe = probes[eighths];
  const pools = histogram();
  $("#chances tbody").replaceChildren(...probe.reports.map((chance, cell) => {
    const bar = element("span", { class: "bar" });
    bar.style.width = `${100 * chance.value}%`;
    return element("tr", {},
      element("th", { scope: "row" }, `P(${CELLS[state.mode][cell]})`),
      element("td", { class: "track" }, bar),
      element("td", { class: "decimal" }, chance.decimal),
      element("td", { class: "quiet" }, chance.fraction),
      element("td", { class: "quiet" }, `seen ${pools[cell]}×`));
  }));
  $("#likelihood").textContent = probe.likelihood.decimal;
  $("#likelihood-fraction").textContent = probe.likelihood.fraction.includes("/") ? `= ${probe.likelihood.fraction}` : "exactly";
  chart($("#curve"), 0, 1.08 * Math.max(...curve), (pen) => [
    pen.area(rates, curve),
    pen.line(rates, curve, "first"),
    ...probes.map((other) => pen.dot(other.rate, other.likelihood.value, 3, "stop")),
    pen.upright(probe.rate, probe.likelihood.value, "second"),
    pen.dot(probe.rate, probe.likelihood.value, 8, "probe-dot"),
  ]);
}

function probe() {
  recover();
  showProbe();
}

function showVerdict(verdict) {
  state.verdict = verdict;
  say($("#feedback"), verdict.lines ?? [], verdict.kind);
  for (const box of BOXES) {
    const error = verdict.errors?.[box] ?? "";
    $(`#${box}-error`).textContent = error;
    $(`#${box}`).setAttribute("aria-invalid", Boolean(error));
  }
}

function clearVerdict() {
  channels.answer.drop();
  showVerdict({});
}

async function check(event) {
  event.preventDefault();
  const { mode, routes, erased } = state;
  const answers = { estimate: $("#estimate").value, alarm: $("#alarm").value };
  const reply = await channels.answer.ask("workshop/answer", { mode, markers: histogram(), routes, erased, ...answers });
  if (!reply) return;
  showVerdict(reply.error ? { lines: [reply.error], kind: "wrong" } : reply);
  $('#answer [aria-invalid="true"]')?.focus();
  $$("#answer .error, #feedback").forEach(reveal);
}

function showHints() {
  const list = $("#hints");
  if (!state.hints.length) list.replaceChildren();
  list.append(...state.hints.slice(list.children.length).map((text) => element("li", {}, text)));
  $("#hint-error").textContent = "";
  $("#hint").setAttribute("aria-disabled", false);
}

async function hint() {
  recover();
  await loading;
  const hints = figures?.hints ?? state.hints;
  state.hints = hints.slice(0, state.hints.length + 1);
  showHints();
  if (figures) $("#hint").setAttribute("aria-disabled", state.hints.length === hints.length);
  else $("#hint-error").textContent = $("#probe-error").textContent;
  $$("#hints li:last-child, #hint-error").forEach(reveal);
}

function reset() {
  $("#probe").value = 4;
  start("count", FIRST_MARKERS, `Back to the first example. ${FIRST_NOTICE}`);
  reveal($("#notice"));
}

$$("[data-mode]").forEach((button) => button.addEventListener("click", () => switchTo(button.dataset.mode)));
$("#probe").addEventListener("input", probe);
$("#probe-down").addEventListener("click", () => probe($("#probe").stepDown()));
$("#probe-up").addEventListener("click", () => probe($("#probe").stepUp()));
$("#answer").addEventListener("submit", check);
$("#answer").addEventListener("input", clearVerdict);
$("#hint").addEventListener("click", hint);
$("#reset").addEventListener("click", reset);

const kept = draft("workshop/sensor", () => ({ state, values: inputs().map((input) => input.value) }));
if (kept) resume(kept);
else start("count", FIRST_MARKERS, FIRST_NOTICE);
