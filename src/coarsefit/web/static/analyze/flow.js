// The steps of the page: a job, its files and choices, what was understood, and only then results.
import { $, $$, Channel, draft, element } from "../page.js";
import { drawFields, drawPreview, drawPrompt, goToField, redraw } from "./fields.js";
import { hideResults, showResults, whileRunning } from "./results.js";

const TYPING_PAUSE = 350;
const reviews = new Channel();
const { tasks, upload_bytes } = await reviews.ask("tasks", {});
let task = "fit";
let chosen = { table: {}, series: {}, plan: {}, recipe: {} }; // The controls' text, for each kind of input.
let files = {}; // By the name of each control. Those of "file" are the data.
let awaited = []; // The names of the files that this tab had before a reload.
let reviewed = null; // The last review, as long as nothing has changed since.
let suggested = {}; // What the form shows in the controls that the user has not touched.
let typing;

const values = () => chosen[tasks[task].input];
const data = () => files.file ?? [];
const takesFiles = () => ["table", "recipe"].includes(tasks[task].input);

/** A group that is removed is a "no" to that column alone, so that any other is still suggested. */
function choose(name, text) {
  const shown = values()[name] ?? suggested[name];
  if (/^by\.\d+$/.test(name) && shown && !text) values()[`not by ${shown}`] = "";
  values()[name] = text;
}

function request(confirmed = {}) {
  const content = new FormData();
  content.append("choices", JSON.stringify({ task, values: { ...confirmed, ...values() } }));
  Object.entries(takesFiles() ? files : { ...files, file: [] }).forEach(([name, list]) => list.forEach((file) => content.append(name, file)));
  return content;
}

/** What no longer matches the choices can be neither read nor confirmed. */
function changed() {
  clearTimeout(typing);
  reviews.drop();
  reviewed = null;
  hideResults();
  $("#check").setAttribute("aria-busy", true);
}

/** New files take the place of the old only if they can be read. */
async function review(sent = files, table = chosen.table) {
  const earlier = { files, chosen };
  files = sent;
  chosen = { ...chosen, table };
  changed();
  $("#file-error").textContent = "";
  const reply = await whileRunning("Reading", reviews, reviews.ask("analyze/review", request()));
  if (reply === null) return;
  if (reply.unreadable && sent.file !== earlier.files.file && earlier.files.file?.length) {
    ({ files, chosen } = earlier);
    await review();
    $("#file-error").textContent = `${reply.prompt.text} Your earlier files and choices are kept.`;
    return;
  }
  reviewed = reply.error ? null : reply;
  suggested = reply.suggested ?? suggested;
  drawFiles();
  draw(reply.error ? { prompt: { text: reply.error, is_error: true, answers: [{ label: "Try again" }] } } : reply);
}

function draw({ fields, preview, prompt, understood, remarks = [] }) {
  const waiting = takesFiles() && !data().length;
  if (fields) drawFields(waiting ? [] : fields, files, prompt);
  drawPreview(preview);
  $("#choices").hidden = !$("#choices .field");
  $("#check").hidden = waiting && Boolean(fields);
  $("#check").setAttribute("aria-busy", false);
  redraw($("#prompt"), prompt ? [drawPrompt(prompt)] : []);
  redraw($("#understood"), [...(understood ? [drawPrompt({ text: understood }, "sentence")] : []), ...remarks.map((remark) => drawPrompt(remark, "remark"))]);
  $("#go").hidden = Boolean(prompt);
  $("#go").textContent = understood ? `That is right. ${tasks[task].action}` : tasks[task].action;
}

function drawFiles() {
  $$("[data-task]").forEach((button) => button.setAttribute("aria-pressed", button.dataset.task === task));
  $$("[data-for]").forEach((node) => (node.hidden = node.dataset.for !== tasks[task].input));
  $("#files").hidden = !takesFiles();
  $("#more-files").hidden = !data().length;
  $("#examples").hidden = data().length > 0 || task === "recipe";
  if (data().length) awaited = [];
  $("#file-again").textContent = awaited.length ? `Your choices are kept. Choose ${awaited.join(", ")} again to go on.` : "";
  $("#file-list").replaceChildren(...data().map((file) => element("li", {}, element("button", {
    type: "button",
    "aria-label": `Remove ${file.name}`,
    onclick: (event) => event.detail > 1 || review({ ...files, file: data().filter((other) => other !== file) }),
  }, `${file.name} ✕`))));
}

async function receive(control, picked, adding = false) {
  if (!picked.length) return;
  picked.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const isRecipe = (file) => /\.toml$/i.test(file.name);
  if (control === "file" && picked.some(isRecipe)) task = "recipe";
  else if (control === "file" && !takesFiles()) task = "fit";
  // New data replace the old, or last week's file could be read again. A recipe replaces a recipe.
  const isReplaced = (old) => picked.some((file) => file.name === old.name || (!adding && isRecipe(file) === isRecipe(old)));
  const kept = control === "file" ? data().filter((old) => !isReplaced(old)) : [];
  const all = Object.values({ ...files, [control]: [...kept, ...picked] }).flat();
  if (all.reduce((bytes, file) => bytes + file.size, 0) > upload_bytes) {
    return refuseFiles(`That is past the page's limit of ${upload_bytes / 1e6} MB. The command line has no such limit.`);
  }
  // A "no" was an answer about one file, so another file is asked about afresh.
  const known = [...awaited, ...data().map((file) => file.name)];
  const isNew = control === "file" && !adding && picked.some((file) => !known.includes(file.name));
  const table = Object.fromEntries(Object.entries(chosen.table).filter(([, text]) => text || !isNew));
  try {
    // Copies, so that the results are of the very rows that were confirmed, even if a file is edited.
    const copies = await Promise.all(picked.map(async (file) => new File([await file.arrayBuffer()], file.name)));
    await review({ ...files, [control]: [...kept, ...copies] }, table);
  } catch {
    return refuseFiles("That could not be opened. Choose files, and not a folder.");
  }
  if (control === "file" && !$("#file-error").textContent) $("#check").scrollIntoView({ block: "nearest" });
}

function refuseFiles(text) {
  drawFiles();
  $("#file-error").textContent = text;
  $("#file-error").scrollIntoView({ block: "nearest" });
}

$("#form").addEventListener("input", ({ target }) => {
  if (target.type === "file") return;
  choose(target.name, target.type === "checkbox" ? (target.checked ? "yes" : "") : target.value);
  changed();
  typing = setTimeout(review, target.type === "text" ? TYPING_PAUSE : 0);
});
$("#form").addEventListener("change", ({ target }) => {
  if (target.type !== "file") return;
  receive(target.name || "file", [...target.files], target.id === "add-file");
  target.value = ""; // So that the same file can be chosen again once it is corrected.
});
$("#form").addEventListener("click", async (event) => {
  const { target, detail } = event;
  // A double click must not answer the next question too, or confirm what nobody has read.
  if (detail > 1 && target.matches("button")) return event.preventDefault();
  if (!target.dataset.answer) return;
  const { opens, focus, ...answer } = JSON.parse(target.dataset.answer);
  if (opens) {
    const named = (names) => names.map((name) => data().find((file) => file.name === name));
    files = Object.fromEntries(Object.entries(opens.files).map(([control, names]) => [control, named(names)]));
    task = opens.task;
    chosen[tasks[task].input] = opens.values;
  }
  Object.entries(answer.values ?? {}).forEach(([name, text]) => choose(name, text));
  await review();
  if (focus) goToField(focus);
  else if (document.activeElement === document.body) $("#check").focus({ preventScroll: true });
});
$("#form").addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!reviewed && tasks[task].input === "plan") await review(); // A plan has no data to confirm.
  const confirmed = reviewed;
  if (!confirmed || confirmed.prompt) return;
  draw(confirmed);
  const name = takesFiles() ? data()[0].name.replace(/\.[^.]*$/, "") : "coarsefit";
  const failure = await showResults(request(confirmed.suggested), name);
  if (!failure) return;
  draw({ ...confirmed, prompt: failure.prompt ?? { text: failure.error, is_error: true, answers: [{ label: "Try again" }] } });
  $("#prompt").scrollIntoView({ block: "nearest" });
});
$("#reset").addEventListener("click", () => {
  chosen[tasks[task].input] = {};
  review();
});
$$("[data-example]").forEach((button) => button.addEventListener("click", async () => {
  const name = button.dataset.example;
  receive("file", [new File([await (await fetch(`/static/examples/${name}`)).blob()], name)]);
}));
for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    $("#drop").classList.toggle("over", kind === "dragover");
    if (kind === "drop") receive("file", [...event.dataTransfer.files]);
  });
}
$("#tasks").append(...Object.entries(tasks).map(([name, { label }]) => element("button", {
  type: "button",
  "data-task": name,
  onclick: () => {
    task = name;
    drawFiles();
    review();
  },
}, label)));

const kept = draft("analyze", () => ({ task, chosen, awaited: [...awaited, ...Object.values(files).flat().map((file) => file.name)] }));
if (kept?.task in tasks) ({ task, chosen, awaited } = kept);
drawFiles();
review();
