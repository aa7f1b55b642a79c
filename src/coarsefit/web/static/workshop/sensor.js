// Exercise 1: what the learner does, and what is asked of the server about it.
import { $, $$, Channel, element } from "../page.js";
import { chart } from "./chart.js";
import { CELLS, markRoute, showStage } from "./stage.js";

const FIRST_MARKERS = [0, 0, 1, 1, 2, 2, 2, 2]; // The cell that each marker is in.
const NEW_MARKERS = [0, 0, 0, 1, 1, 1, 1, 2];
const channels = { figures: new Channel(), answer: new Channel(), merge: new Channel() };
const routeChannels = {};
let state;
let figures = null;

const histogram = () => CELLS[state.mode].map((_, cell) => state.markers.filter((at) => at === cell).length);

function say(node, lines, kind = "") {
  node.className = `message ${kind}`;
  node.replaceChildren(...(Array.isArray(lines) ? lines.map((line) => element("p", {}, line)) : lines ? [lines] : []));
}

function start(mode, markers, notice, erased = []) {
  state = { mode, markers: [...markers], erased, routes: {}, right: {}, lastRouted: null };
  Object.values(routeChannels).forEach((channel) => channel.drop());
  $$("[data-mode]").forEach((button) => button.setAttribute("aria-pressed", button.dataset.mode === mode));
  say($("#route-feedback"), "");
  dataChanged(notice);
}

async function dataChanged(notice = "") {
  channels.merge.drop();
  clearFeedback();
  $("#answer").reset();
  $("#hints").replaceChildren();
  $("#hint").setAttribute("aria-disabled", false);
  say($("#notice"), notice);
  showStage(state, { route, move });
  $("#tally").textContent = `Now ${histogram().map((n, cell) => `${n} at “${CELLS[state.mode][cell]}”`).join(", ")}.`;
  figures = null;
  $("#probe-card").setAttribute("aria-busy", true);
  state.loading = channels.figures.ask("workshop/figures", { mode: state.mode, markers: histogram() });
  const reply = await state.loading;
  if (reply?.error) say($("#notice"), reply.error, "wrong");
  if (!reply || reply.error) return;
  figures = reply;
  $("#probe-card").setAttribute("aria-busy", false);
  showProbe();
}

function clearFeedback() {
  channels.answer.drop();
  say($("#feedback"), "");
  for (const input of $$("#answer input")) {
    input.removeAttribute("aria-invalid");
    $(`#${input.id}-error`).textContent = "";
  }
}

async function route(pair, cell) {
  Object.assign(state, { lastRouted: pair }).routes[pair] = cell;
  delete state.right[pair];
  clearFeedback();
  showStage(state, { route, move });
  const reply = await (routeChannels[pair] ??= new Channel()).ask("workshop/route", { mode: state.mode, pair, cell });
  if (!reply) return;
  if (!reply.error) markRoute(pair, (state.right[pair] = reply.right));
  if (state.lastRouted === pair) say($("#route-feedback"), reply.error ?? reply.reason, reply.right ? "right" : "wrong");
}

function move(from, to) {
  state.markers[to > from ? state.markers.lastIndexOf(from) : state.markers.indexOf(from)] = to;
  state.erased = [];
  dataChanged();
}

async function switchTo(mode) {
  channels.merge.drop();
  if (mode === state.mode) return;
  if (mode === "count") {
    return start(mode, NEW_MARKERS, "This is a new example. Alarms cannot be turned back into counts: the split between 1 and 2 was erased.");
  }
  const counts = histogram();
  const reply = await channels.merge.ask("workshop/merge", { markers: counts });
  if (reply?.error) say($("#notice"), reply.error, "wrong");
  if (!reply || reply.error) return;
  const markers = state.markers.map((_, i) => (i < reply.markers[0] ? 0 : 1));
  start(mode, markers, "These are the same eight pools. The markers at 1 and 2 have merged into one report, “alarm”. Route the pairs again.", counts);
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

async function check(event) {
  event.preventDefault();
  clearFeedback();
  const { mode, routes, erased } = state;
  const answers = { estimate: $("#estimate").value, alarm: $("#alarm").value };
  const reply = await channels.answer.ask("workshop/answer", { mode, markers: histogram(), routes, erased, ...answers });
  if (!reply) return;
  if (reply.option in answers) {
    $(`#${reply.option}-error`).textContent = reply.error;
    $(`#${reply.option}`).setAttribute("aria-invalid", true);
    $(`#${reply.option}`).focus();
  } else {
    say($("#feedback"), reply.lines ?? [reply.error], reply.right ? "right" : "wrong");
  }
}

async function hint() {
  const hints = (await state.loading)?.hints ?? [];
  const given = $("#hints").children.length;
  if (given < hints.length) $("#hints").append(element("li", {}, hints[given]));
  $("#hint").setAttribute("aria-disabled", given + 1 >= hints.length);
}

function reset(notice) {
  $("#probe").value = 4;
  start("count", FIRST_MARKERS, notice);
  showProbe();
}

$$("[data-mode]").forEach((button) => button.addEventListener("click", () => switchTo(button.dataset.mode)));
$("#probe").addEventListener("input", showProbe);
$("#probe-down").addEventListener("click", () => showProbe($("#probe").stepDown()));
$("#probe-up").addEventListener("click", () => showProbe($("#probe").stepUp()));
$("#answer").addEventListener("submit", check);
$("#answer").addEventListener("input", clearFeedback);
$("#hint").addEventListener("click", hint);
$("#reset").addEventListener("click", () => reset("Back to the first example."));
reset("");
