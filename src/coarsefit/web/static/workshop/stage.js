// The pairs, the cells and the markers, and their movements.
import { $, $$, element, shape } from "../page.js";

export const CELLS = { count: ["0", "1", "2"], alarm: ["quiet", "alarm"] };
const PAIRS = new Map([["00", "(1−p)²"], ["01", "p(1−p)"], ["10", "p(1−p)"], ["11", "p²"]]);
const ORDER = [...PAIRS.keys()];
const still = matchMedia("(prefers-reduced-motion: reduce)");

export function pattern(digits) {
  const trials = [...digits].map((digit) => element("i", { class: digit === "1" ? "hit" : "miss" }, digit));
  return element("span", { class: "pattern" }, ...trials);
}

/** Redraw the stage. Whatever has a new place glides to it, and the focus stays where it was. */
export function showStage(state, actions) {
  const before = new Map($$("#stage [data-moves]").map((node) => [node.dataset.moves, node.getBoundingClientRect()]));
  const focused = document.activeElement?.id;
  $("#pairs").replaceChildren(...ORDER.map((pair) => pairCard(pair, state, actions)));
  $("#cells").replaceChildren(...CELLS[state.mode].map((name, cell) => cellCard(name, cell, state, actions)));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  drawFlows();
  if (still.matches) return;
  for (const node of $$("#stage [data-moves]")) {
    const home = $(`[data-pair="${node.dataset.moves}"] .pattern`)?.getBoundingClientRect();
    const [from, to] = [before.get(node.dataset.moves) ?? home, node.getBoundingClientRect()];
    if (from && (from.left !== to.left || from.top !== to.top)) {
      const start = { transform: `translate(${from.left - to.left}px, ${from.top - to.top}px)` };
      node.animate([start, { transform: "none" }], { duration: 550, easing: "cubic-bezier(.3, 0, .2, 1)" });
    }
  }
}

/** Colour a pair's route as right or wrong, without disturbing anything that is moving. */
export function markRoute(pair, right) {
  $(`[data-pair="${pair}"]`).dataset.right = right;
  $(`[data-moves="${pair}"]`).dataset.right = right;
  drawFlows();
}

function pairCard(pair, state, actions) {
  const choices = CELLS[state.mode].map((name, cell) =>
    element("button", {
      type: "button",
      id: `route-${pair}-${cell}`,
      "aria-label": `Send ${pair} to report ${name}`,
      "aria-pressed": state.routes[pair] === cell,
      onclick: () => actions.route(pair, cell),
    }, name));
  const marks = { class: "pair", "data-pair": pair, "data-cell": state.routes[pair] ?? "", "data-right": state.right[pair] ?? "" };
  return element("div", marks, pattern(pair), element("var", {}, PAIRS.get(pair)), element("div", { class: "choices" }, ...choices));
}

function cellCard(name, cell, state, actions) {
  const names = CELLS[state.mode];
  const tokens = ORDER.filter((pair) => state.routes[pair] === cell).map((pair) =>
    element("span", { class: "token", "data-moves": pair, "data-right": state.right[pair] ?? "" }, pattern(pair)));
  const markers = state.markers.flatMap((at, i) => (at === cell ? [marker(i, cell, actions)] : []));
  const mover = (to, arrow) => names[to] === undefined ? element("span") : element("button", {
    type: "button",
    id: `move-${cell}-${to}`,
    "aria-label": `Move a marker from report ${name} to report ${names[to]}`,
    "aria-disabled": !markers.length,
    onclick: () => markers.length && actions.move(to > cell ? state.markers.lastIndexOf(cell) : state.markers.indexOf(cell), to),
  }, arrow);
  return element("div", { class: "cell", role: "group", "aria-label": `Report ${name}` },
    element("div", { class: "report" }, element("small", {}, "report "), name),
    element("div", { class: "tokens" }, ...tokens),
    element("div", { class: "markers" }, ...markers),
    element("div", { class: "movers" }, mover(cell - 1, "←"), element("b", { class: "pools" }, String(markers.length)), mover(cell + 1, "→")));
}

/** A marker follows the pointer. Dropped anywhere but on another cell, it goes back. */
function marker(index, cell, actions) {
  const node = element("span", { class: "marker", "data-moves": `marker-${index}` });
  let grip;
  node.onpointerdown = (event) => {
    grip = event;
    node.setPointerCapture(event.pointerId);
  };
  node.onpointermove = (event) => {
    if (grip) node.style.translate = `${event.pageX - grip.pageX}px ${event.pageY - grip.pageY}px`;
  };
  node.onpointerup = (event) => {
    const under = document.elementsFromPoint(event.clientX, event.clientY);
    const to = $$(".cell").findIndex((other) => under.includes(other));
    if (to >= 0 && to !== cell) actions.move(index, to);
  };
  node.onlostpointercapture = () => {
    grip = null;
    node.style.translate = "";
  };
  return node;
}

function drawFlows() {
  const origin = $("#stage").getBoundingClientRect();
  const flows = $$('.pair:not([data-cell=""])').map((pair) => {
    const from = pair.getBoundingClientRect();
    const to = $$(".cell")[pair.dataset.cell].getBoundingClientRect();
    const siblings = $$(`.pair[data-cell="${pair.dataset.cell}"]`);
    const [x1, y1] = [from.left + from.width / 2 - origin.left, from.bottom - origin.top];
    const x2 = to.left + to.width / 2 - origin.left + (siblings.indexOf(pair) - (siblings.length - 1) / 2) * 16;
    const y2 = to.top - origin.top;
    const middle = (y1 + y2) / 2;
    return shape("path", { d: `M${x1},${y1} C${x1},${middle} ${x2},${middle} ${x2},${y2}`, "data-right": pair.dataset.right });
  });
  $("#flows").replaceChildren(...flows);
}

new ResizeObserver(drawFlows).observe($("#stage"));
