// Curves over a rate from 0 to 1. The server supplies every value; this only places them.
import { shape } from "../page.js";

const MARGIN = { left: 62, right: 14, top: 18, bottom: 38 };
const redraws = new WeakMap();
const observer = new ResizeObserver((entries) => entries.forEach((e) => redraws.get(e.target)()));

/** Draw axes from `bottom` to `top`, and call `draw` with the scales, now and on each resize. */
export function chart(svg, bottom, top, draw) {
  const redraw = () => {
    const { width, height } = svg.getBoundingClientRect();
    const x = (rate) => MARGIN.left + rate * (width - MARGIN.left - MARGIN.right);
    const span = height - MARGIN.top - MARGIN.bottom;
    const y = (value) => MARGIN.top + ((top - Math.max(value, bottom)) / (top - bottom)) * span;
    svg.replaceChildren(...axes(x, y, bottom, top), ...draw(new Pen(x, y, bottom)));
  };
  if (!redraws.has(svg)) observer.observe(svg);
  redraws.set(svg, redraw);
  redraw();
}

class Pen {
  constructor(x, y, bottom) {
    Object.assign(this, { x, y, bottom });
  }

  /** The curve stops where it leaves the chart, or has no value. */
  line(rates, values, kind) {
    const shown = (i) => values[i] !== null && values[i] >= this.bottom;
    const steps = rates.flatMap((rate, i) => {
      if (values[i] === null || !(shown(i) || shown(i - 1) || shown(i + 1))) return [];
      return [`${this.x(rate)},${this.y(values[i])}`];
    });
    return shape("polyline", { points: steps.join(" "), class: `line ${kind}` });
  }

  area(rates, values, from = 0, to = 1) {
    const inside = rates.flatMap((r, i) => (r >= from && r <= to ? [[r, values[i]]] : []));
    const points = [[from, this.bottom], ...inside, [to, this.bottom]];
    return shape("polygon", { points: points.map(([r, v]) => `${this.x(r)},${this.y(v)}`).join(" "), class: "area" });
  }

  upright(rate, value, kind) {
    const x = this.x(rate);
    return shape("line", { x1: x, x2: x, y1: this.y(this.bottom), y2: this.y(value), class: `upright ${kind}` });
  }

  dot(rate, value, radius, kind) {
    return shape("circle", { cx: this.x(rate), cy: this.y(value), r: radius, class: kind });
  }

  text(rate, value, words, anchor = "middle") {
    return shape("text", { x: this.x(rate), y: this.y(value) - 5, "text-anchor": anchor }, words);
  }
}

function axes(x, y, bottom, top) {
  const parts = [];
  const rough = (top - bottom) / 5;
  const step = [1, 2, 5, 10].map((k) => k * 10 ** Math.floor(Math.log10(rough))).find((s) => s >= rough);
  for (let i = Math.ceil(bottom / step); i * step <= top; i++) {
    const value = Number((i * step).toPrecision(6));
    const words = value && Math.abs(value) < 0.001 ? value.toExponential() : String(value);
    parts.push(shape("line", { x1: x(0), x2: x(1), y1: y(value), y2: y(value), class: "rule" }));
    parts.push(shape("text", { x: x(0) - 8, y: y(value) + 4, "text-anchor": "end" }, words));
  }
  for (const rate of [0, 0.25, 0.5, 0.75, 1]) {
    parts.push(shape("text", { x: x(rate), y: y(bottom) + 19, "text-anchor": "middle" }, String(rate)));
  }
  parts.push(shape("line", { x1: x(0), x2: x(1), y1: y(bottom), y2: y(bottom), class: "axis" }));
  parts.push(shape("text", { x: x(0.5), y: y(bottom) + 35, "text-anchor": "middle" }, "rate p"));
  return parts;
}
