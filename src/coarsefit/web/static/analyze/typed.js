// The forms that need no file: a dilution series, and the design questions. And the tabs.
import { $, $$, Channel, element } from "../page.js";
import { Results, clearErrors, request, showError } from "./results.js";

$$("[data-tab]").forEach((tab) => tab.addEventListener("click", () => {
  $$("[data-tab]").forEach((other) => other.setAttribute("aria-pressed", other === tab));
  $$("[data-panel]").forEach((panel) => (panel.hidden = panel.dataset.panel !== tab.dataset.tab));
}));

const SERIES = { amount: "Amount", pools: "Tubes", positives: "Positive tubes" };
const seriesForm = $("#series-form");
const seriesResults = new Results($('[data-panel="series"] .results'));
const withPoint = (text) => text.trim().replace(/^0,(\d+)$/, "0.$1");

function addDilution(...start) {
  const number = $("#series tbody").rows.length + 1;
  $("#series tbody").append(element("tr", {}, ...Object.entries(SERIES).map(([name, words], i) =>
    element("td", { class: "field" }, element("input", { name, value: start[i] ?? "", inputmode: "decimal", "aria-label": `${words}, dilution ${number}` })))));
}

seriesForm.addEventListener("submit", async (event) => {
  event.preventDefault();
  clearErrors(seriesForm);
  const rows = $$("#series tbody tr").map((row) => $$("input", row)).filter((row) => row.some((input) => input.value.trim()));
  const unclear = rows.flat().find((input) => /^$|,/.test(withPoint(input.value)));
  if (unclear || !rows.length) {
    unclear?.setAttribute("aria-invalid", true);
    return showError(seriesForm, { error: "Each dilution needs three numbers, written like 0.1 or 1000. Empty a row to leave it out." });
  }
  const lists = Object.keys(SERIES).map((name, i) => [name, rows.map((row) => withPoint(row[i].value)).join(",")]);
  const failure = await seriesResults.show(request(null, Object.fromEntries(lists)));
  if (failure) showError(seriesForm, failure);
});
seriesForm.addEventListener("input", () => seriesResults.hide());
$("#add-dilution").addEventListener("click", () => addDilution());
["0.1", "0.01", "0.001"].forEach((amount) => addDilution(amount, "3"));

const designForm = $("#design-form");
const designChannel = new Channel();
const answer = $("#design-answer");

function showQuestion() {
  designChannel.drop();
  designForm.setAttribute("aria-busy", false);
  answer.hidden = true;
  $$("[data-asks]").forEach((field) => (field.hidden = !field.dataset.asks.split(" ").includes(designForm.elements.question.value)));
}

designForm.addEventListener("input", showQuestion);
designForm.addEventListener("submit", async (event) => {
  event.preventDefault();
  clearErrors(designForm);
  designForm.setAttribute("aria-busy", true);
  const fields = $$(".field:not([hidden]) [name]", designForm).map((input) => [input.name, withPoint(input.value)]);
  const reply = await designChannel.ask("design", Object.fromEntries(fields));
  if (!reply) return;
  designForm.setAttribute("aria-busy", false);
  answer.hidden = Boolean(reply.error);
  if (reply.error) return showError(designForm, reply);
  $('[data-part="html"]', answer).innerHTML = reply.html; // The server has escaped every cell.
  $("img", answer).src = reply.image;
  $("pre", answer).textContent = reply.command;
});
showQuestion();
