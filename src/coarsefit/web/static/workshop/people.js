// Exercise 2: the curves of three samples.
import { $, $$, draft, element } from "../page.js";
import { chart } from "./chart.js";
import { entries, fill, liveForm } from "./forms.js";

const COLOURS = ["first", "second", "third"];
const form = $("#people");
const update = liveForm(form, "workshop/people", question, show);

function question() {
  return { sizes: $$('[name^="size_"]', form).map((input) => input.value), share: $("#share").value };
}

function show({ samples, rounding }) {
  $("#people-rounding").textContent = rounding;
  const peaks = (key) => samples.map((sample) => Math.max(...sample[key].filter((value) => value !== null)));
  const curves = (key) => (pen) => samples.flatMap((sample, i) => [
    pen.upright(sample.best, peaks(key)[i], COLOURS[i]),
    pen.line(sample.rates, sample[key], COLOURS[i]),
  ]);
  chart($("#people-likelihood"), 0, 1.08 * Math.max(...peaks("likelihood")), curves("likelihood"));
  chart($("#people-loglik"), 1.8 * Math.min(...peaks("loglik")) - 10, 0, curves("loglik"));
  $("#people-table tbody").replaceChildren(...samples.map(row));
}

function row(sample, i) {
  const headings = $$("#people-table th").map((heading) => heading.textContent);
  const texts = [sample.people, sample.positives, sample.best_text, sample.likelihood_text, sample.loglik_text];
  const cells = texts.map((text, column) => element("td", { class: column ? "number" : "", "data-heading": headings[column] }, String(text)));
  cells[0].prepend(element("span", { class: `key ${COLOURS[i]}` }));
  return element("tr", {}, ...cells);
}

form.addEventListener("input", update);
fill(form, draft("workshop/people", () => entries(form)));
update();
