// From a dropped file, through the choices, to its results.
import { $, $$, Channel, element } from "../page.js";
import { Results, clearErrors, request, showError } from "./results.js";

const PERIODS = { epiweek: "CDC week", week: "ISO week", month: "month", year: "year" };
const DETAILS = { "count:": ["Too numerous from", "250"], "threshold:": ["Hits needed", "2"], "bins:": ["Ranges", "0,1-3,4+"] };
const ONE_NUMBER = "\0number"; // No column can have this name.
const form = $("#file-form");
const fields = form.elements;
const results = new Results($('[data-panel="file"] .results'));
const channel = new Channel();
let file = null;
let meanings = [];

const options = (pairs) => pairs.map(([value, text]) => element("option", { value }, text));
const values = (names) => Object.fromEntries(names.map((name) => [name, fields[name].value.trim()]));
const sheet = () => ($("#sheet-field").hidden ? "" : fields.sheet.value);

async function open(chosen) {
  if (!chosen) return;
  const limit = Number($("#limit").textContent);
  clearErrors(form);
  if (chosen.size > limit * 1e6) {
    return showError(form, { error: `${chosen.name} is past the page’s limit of ${limit} MB. The command line has no such limit.` });
  }
  // A copy, since the browser cannot read a file again once it has been saved anew.
  const content = await chosen.arrayBuffer().catch(() => null);
  if (!content) return showError(form, { error: `${chosen.name} could not be read. Is it a folder?` });
  file = new File([content], chosen.name);
  meanings = [];
  form.reset();
  $("#sheet-field").hidden = true;
  preview();
}

async function preview() {
  results.hide();
  clearErrors(form);
  const reply = await channel.ask("analyze/preview", request(file, { sheet: sheet(), ...values(["encoding"]) }));
  if (!reply) return;
  $("#choices").hidden = $("#preview").hidden = Boolean(reply.error);
  $("#more").hidden = false;
  if (reply.error) return showError(form, reply);
  $("#sheet-field").hidden = reply.sheets.length < 2;
  fields.sheet.replaceChildren(...options(reply.sheets.map((title) => [title, title])));
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  $("#preview").replaceChildren(element("table", {},
    element("caption", {}, `${file.name}: the first rows`),
    element("thead", {}, row("th", reply.columns)),
    element("tbody", {}, ...reply.rows.map((cells) => row("td", cells)))));
  offerColumns(reply);
  update();
}

function offerColumns({ columns, dated, guess }) {
  const plain = columns.map((name) => [name, name]);
  const periods = dated.flatMap((name) => Object.entries(PERIODS).map(([part, words]) => [`${name}:${part}`, `${name}, by ${words}`]));
  const offer = (select, pairs, chosen, blank = "choose…") => {
    select.replaceChildren(...options([["", blank], ...pairs]));
    select.value = chosen ?? "";
  };
  for (const name of ["report", "positives", "pools"]) offer(fields[name], plain, guess[name]);
  offer(fields.size, [[ONE_NUMBER, "the same for every pool"], ...plain], guess.amount ?? guess.size);
  offer(fields.dilution, plain, guess.dilution, "none");
  offer(fields.freq, plain, "", "one");
  [...fields.by].forEach((select, i) => offer(select, [...periods, ...plain], i ? "" : guess.by, "nothing"));
  fields.shape.value = guess.positives ? "batch" : "pool";
  fields.measure.value = guess.amount ? "amount" : "size";
  if (guess.rule) chooseRule(guess.rule);
}

function chooseRule(rule) {
  meanings = [];
  fields.rule.value = rule;
  [fields.detail.labels[0].textContent, fields.detail.value] = DETAILS[rule] ?? ["", ""];
}

/** Show only the fields that apply, and say what they hold, in the command line's words. */
function choices() {
  const { shape, measure, rule, size, number, detail } = values(["shape", "measure", "rule", "size", "number", "detail"]);
  const errs = ["alarm", "threshold:"].includes(rule);
  $$("[data-shape]").forEach((field) => (field.hidden = field.dataset.shape !== shape));
  $$("[data-errs]").forEach((field) => (field.hidden = !errs));
  $("#detail-field").hidden = !(rule in DETAILS);
  $("#dilution-field").hidden = measure !== "amount";
  fields.number.hidden = size !== ONE_NUMBER;
  return {
    sheet: sheet(),
    [measure]: size === ONE_NUMBER ? number.replace(/^0,/, "0.") : size,
    ...values(measure === "amount" ? ["dilution"] : []),
    ...values(shape === "pool" ? ["report", "freq"] : ["positives", "pools"]),
    rule: rule === "alarm" ? "" : rule + (rule in DETAILS ? detail : ""),
    ...values(errs ? ["sensitivity", "specificity"] : []),
    by: [...new Set([...fields.by].map((select) => select.value).filter(Boolean))],
    where: fields.where.value.split(";").map((text) => text.trim()).filter(Boolean),
    means: shape === "pool" ? meanings : [],
    ...values(["per", "like", "interval", "level", "decimal", "dates", "totals", "last_line", "encoding"]),
  };
}

async function update() {
  const chosen = choices();
  clearErrors(form);
  $("#meanings").replaceChildren(...meanings.map((meaning) => element("button", {
    type: "button",
    "aria-label": `Forget ${meaning}`,
    onclick: () => update((meanings = meanings.filter((other) => other !== meaning))),
  }, `${meaning} ✕`)));
  const missing = ["report", "positives", "pools", "size", "amount"].find((name) => chosen[name] === "");
  if (missing) {
    results.hide();
    return showError(form, { error: "Choose this to see the results.", option: missing });
  }
  const failure = await results.show(request(file, chosen));
  if (!failure) return;
  const place = showError(form, failure);
  if (failure.choices) askMeaning(place, failure);
}

function askMeaning(place, { word, choices: meaningsOffered, error }) {
  const buttons = meaningsOffered.map((meaning) => element("button", {
    type: "button",
    onclick: () => update(meanings.push(`${word}=${meaning}`)),
  }, meaning === "skip" ? "Skip those rows" : `It means ${meaning}`));
  place.replaceChildren(
    element("b", {}, `What does “${word.slice(0, 80)}” mean?`),
    element("div", { class: "quiet" }, error.split(" Say what it means")[0]),
    element("div", { class: "row" }, ...buttons));
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("change", ({ target }) => {
  if (target.id === "file") return open(target.files[0]);
  if (["sheet", "encoding"].includes(target.name)) return preview();
  if (target.name === "rule") chooseRule(target.value);
  if (!$("#choices").hidden) update();
});
$$("[data-example]").forEach((button) => button.addEventListener("click", async () => {
  const name = button.dataset.example;
  open(new File([await (await fetch(`/static/examples/${name}`)).blob()], name));
}));
for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    event.preventDefault();
    $("#drop").classList.toggle("over", kind === "dragover");
    if (kind === "drop" && event.dataTransfer.files.length) {
      $('[data-tab="file"]').click();
      open(event.dataTransfer.files[0]);
    }
  });
}
