// Drawing the form and the preview that the server describes.
import { $, $$, element } from "../page.js";

/** Replace children only where they differ, so that nothing moves under the pointer or the caret. */
export function redraw(parent, children) {
  const old = new Map([...parent.children].map((node) => [node.outerHTML, node]));
  const nodes = children.map((node) => old.get(node.outerHTML) ?? node);
  [...parent.children].filter((node) => !nodes.includes(node)).forEach((node) => node.remove());
  nodes.forEach((node, i) => parent.children[i] === node || parent.insertBefore(node, parent.children[i]));
}

/** A button that fills in controls, or leads to a field. */
function answerButton(answer, attributes = {}) {
  return element("button", { type: "button", "data-answer": JSON.stringify(answer), ...attributes }, answer.label);
}

export function drawFields(fields, files, prompt) {
  const focused = document.activeElement;
  const caret = focused.selectionStart;
  const groups = Map.groupBy(fields, (field) => field.group);
  const folded = [...groups.keys()].filter((group) => !["", "file"].includes(group));
  redraw($("#groups"), folded.map((group) => {
    const box = $(`[data-group="${group}"]`)?.parentNode ?? element("details", {}, element("summary"), element("div", { class: "fields", "data-group": group }));
    const chosen = groups.get(group).filter((field) => field.set).map((field) => field.label);
    $("summary", box).replaceChildren(group, element("span", { class: "chosen" }, chosen.join(", ")));
    return box;
  }));
  for (const place of $$("[data-group]")) {
    redraw(place, (groups.get(place.dataset.group) ?? []).map((field) => drawField(field, files, prompt)));
  }
  for (const { name, kind, value } of fields.flatMap((field) => field.entries).flatMap((entry) => entry.controls)) {
    const control = $(`[name="${name}"]`);
    if (kind === "checkbox") control.checked = Boolean(value);
    else if (kind === "text" && control.value !== value) control.value = value;
  }
  if (focused.name && !focused.isConnected) {
    const control = $(`[name="${focused.name}"]`);
    control?.focus({ preventScroll: true });
    if (caret != null) control?.setSelectionRange?.(caret, caret);
  }
}

function drawField({ name, label, help, headings, entries }, files, prompt) {
  const atFault = prompt?.field === name;
  const rows = entries.map(({ controls, removal }, row) => element("div", { class: "entry" },
    ...controls.map((control, i) => drawControl(control, files[control.name], {
      "aria-label": headings.length ? `${control.label}, row ${row + 1}` : [label, row ? row + 1 : "", i ? control.label : ""].filter(Boolean).join(" "),
      "aria-describedby": `help-${name}`,
      "aria-invalid": Boolean(atFault && prompt.is_error && [control.name, ""].includes(prompt.control)),
    })),
    removal ? answerButton({ label: "✕", values: removal }, { "aria-label": `Remove ${label} ${row + 1}` }) : ""));
  const wide = headings.length || entries.some((entry) => entry.controls.length > 1) || name === "question";
  return element("div", { class: `field${wide ? " wide" : ""}${atFault ? " wanted" : ""}`, "data-field": name },
    element("label", { for: `control-${entries[0].controls[0].name}` }, label),
    headings.length ? element("div", { class: "entry headings", "aria-hidden": true }, ...headings.map((text) => element("span", {}, text))) : "",
    ...rows,
    element("div", { id: `help-${name}`, class: atFault && prompt.is_error ? "error" : "help" }, atFault && prompt.is_error ? prompt.text : help));
}

function drawControl({ name, kind, choices, example }, files, attributes) {
  const shared = { name, id: `control-${name}`, ...attributes };
  if (choices) return element("select", shared, ...choices.map(([value, words]) => element("option", { value }, words)));
  if (kind !== "file") return element("input", { type: kind, placeholder: example, ...shared });
  const chosen = files?.map((file) => file.name).join(", ");
  return element("label", { class: "pick" }, chosen || "Choose a file", element("input", { type: "file", multiple: "", ...shared }));
}

export function goToField(name) {
  const field = $(`[data-field="${name}"]`);
  if (!field) return;
  field.closest("details")?.setAttribute("open", "");
  const controls = $$("select, input", field);
  (controls.find((control) => !control.value) ?? controls[0]).focus();
  field.scrollIntoView({ block: "center" });
}

export function drawPreview(preview) {
  const box = $("#preview");
  box.hidden = !preview;
  $("#caption").textContent = preview?.caption ?? "";
  if (!preview) return;
  const { columns, rows } = preview;
  const marks = (i, faults = []) => ({ class: `${columns[i].role ? "used" : ""} ${faults[i] ? "fault" : ""}` });
  const headings = columns.map(({ name, role }, i) => element("th", marks(i), role ? element("span", { class: "role" }, role) : "", name));
  const table = element("table", {},
    element("thead", {}, element("tr", {}, element("th", {}, "Row"), ...headings)),
    element("tbody", {}, ...rows.map(({ number, cells, faults }) =>
      element("tr", {}, element("th", { scope: "row" }, number), ...cells.map((cell, i) => element("td", marks(i, faults), cell))))));
  redraw(box, [table]);
}

export function drawPrompt({ text, detail, answers = [], is_error }, kind = is_error ? "wrong" : "asks") {
  return element("div", { class: `message ${kind}` },
    element("p", {}, text),
    detail ? element("p", { class: "quiet" }, detail) : "",
    answers.length ? element("div", { class: "row" }, ...answers.map((answer) => answerButton(answer))) : "");
}
