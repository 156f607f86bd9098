// The form with which an admin sets a decision's label.

import { ApiError, path, post } from "../core/api.js";
import { fill, h, quoted } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { icon } from "../core/icons.js";
import { escalationOf, lastChange } from "./history.js";

/**
 * The form is built once, so that a draft outlasts a refresh. Call `update` with each newer state of the decision.
 * It sends the revision that the admin is known to have seen: the first one, their own, or one they were asked about.
 * @param {Api.Decision} first
 * @param {string[]} classes
 * @param {(next: Api.Decision) => void} show Shows a newer state on the whole page.
 * @param {() => Promise<Api.Decision>} read
 */
export function correctionForm(first, classes, show, read) {
  let current = first;
  let seen = first.revision;
  let asking = false;
  // Each option's value is an index, because a value taken from its text would lose the spaces around a name.
  const choice = h(
    "select",
    { required: true, onchange: () => update(current) },
    h("option", { value: "" }, "Choose…"),
    classes.map((name, i) => h("option", { value: i }, name)),
  );
  const chosen = () => (choice.value ? classes[Number(choice.value)] : undefined);
  const note = h("textarea", { rows: 2, maxlength: 10_000, dir: "auto" });
  const noteField = h("label.field", "Note", note);
  const question = h("div.question", { role: "alert" });
  const message = h("p.save-status", { role: "status" });
  const button = h("button.primary");
  const title = h("h2");
  const form = h(
    "form.correction",
    { onsubmit },
    h("label.field", "Label", choice),
    noteField,
    question,
    button,
    message,
  );
  const isOpen = () => current.label === null || escalationOf(current) !== null;

  /** @param {Api.Decision} next */
  function update(next) {
    current = next;
    fill(title, isOpen() ? "Give the label" : "Correct the label");
    const correct = chosen() === current.label ? "Confirm it" : asking ? "Replace it" : "Correct it";
    fill(button, isOpen() ? (asking ? "Give it anyway" : "Settle it") : correct);
    if (!current.instance) noteField.replaceWith(h("p.muted", "Its data is gone, so no note can be kept."));
  }

  async function save() {
    const confirms = !isOpen() && chosen() === current.label;
    const body = { label: chosen(), note: note.value.trim().toWellFormed() || undefined, revision: seen };
    try {
      /** @type {Api.Decision} */
      const saved = await post(path`v1/decisions/${first.id}/correct?images=false`, body);
      [seen, asking] = [saved.revision, false];
      form.reset();
      show(saved);
      fill(question);
      fill(message, confirms ? "Confirmed. The label stays " : "Saved. The label is now ", quoted(saved.label), ".");
    } catch (error) {
      if (!(error instanceof ApiError) || error.code !== "decision-changed") throw error;
      const changed = await read();
      [seen, asking] = [changed.revision, true];
      show(changed);
      const ask = changed.label === null ? "Give it a label anyway?" : ["Replace ", quoted(changed.label), "?"];
      const text = [
        h("strong", "It has changed since you opened it. "),
        lastChange(changed),
        ". Nothing was saved. ",
        ask,
      ];
      fill(question, h("div.notice.warn", icon("warning"), h("p", text)));
    }
    choice.focus({ preventScroll: true });
  }

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    button.disabled = true;
    fill(message);
    try {
      await save();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      fill(message, h("span.problem", sentence(error.message), error.retryable && " It may not be saved; try again."));
    }
    button.disabled = false;
  }
  // The second click of a double click must not answer a question that the first one raised.
  button.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  return { element: h("section.card", h("header", title), form), update };
}
