// Exercise 2: the curves of three samples.
import { $, $$, Channel, element } from "../page.js";
import { chart } from "./chart.js";

const COLOURS = ["first", "second", "third"];
const channel = new Channel();

async function update(event) {
  event?.preventDefault();
  const sizes = $$('#people [name="sizes"]').map((input) => input.value);
  const reply = await channel.ask("workshop/people", { sizes, share: $("#share").value });
  if (!reply) return;
  $("#people-error").textContent = reply.error ?? "";
  $("#people .bench").setAttribute("aria-busy", Boolean(reply.error));
  if (reply.error) return;
  const { samples } = reply;
  const peaks = (key) => samples.map((sample) => Math.max(...sample[key].filter((value) => value !== null)));
  const curves = (key) => (pen) => samples.flatMap((sample, i) => [
    pen.upright(sample.best, peaks(key)[i], COLOURS[i]),
    pen.line(sample.rates, sample[key], COLOURS[i]),
  ]);
  chart($("#people-likelihood"), 0, 1.08 * Math.max(...peaks("likelihood")), curves("likelihood"));
  chart($("#people-loglik"), 1.8 * Math.min(...peaks("loglik")) - 10, 0, curves("loglik"));
  $("#people-table tbody").replaceChildren(...samples.map((sample, i) => element("tr", {},
    element("td", {}, element("span", { class: `key ${COLOURS[i]}` }), String(sample.people)),
    ...[sample.positives, sample.best_text, sample.likelihood_text, sample.loglik_text].map((text) => element("td", { class: "number" }, String(text))))));
}

$("#people").addEventListener("input", update);
$("#people").addEventListener("submit", update);
update();
