// The card in which an owner adds a class to a running model.

import { path, post } from "../core/api.js";
import { card, notice } from "../core/components.js";
import { h, quoted } from "../core/dom.js";
import { count } from "../core/format.js";
import { CHANGE_TIMEOUT_MS } from "../settings/calls.js";

/**
 * @param {Api.Model} model
 * @param {Api.SettingsInForce} inForce
 * @param {Propose} propose
 */
export function addClassCard(model, { revision, settings }, propose) {
  const input = h("input", { required: true, maxlength: 200, dir: "auto", autocapitalize: "off" });

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    const name = input.value.trim().toWellFormed();
    if (!name) return;
    const route = path`v1/models/${model.name}/classes`;
    propose({
      title: "Add a class?",
      action: "Add the class",
      describe: () => [
        h("p", "Reviewers can choose ", quoted(name), " at once, also for the cases that already wait."),
        h("p", "The model gives it only after it has learnt it. Callers can get it as a final label from now on."),
        h("p.muted", "A class cannot be renamed or removed."),
        !settings.learning &&
          notice("warn", "Learning is off for this model, so it will not learn the class by itself."),
      ],
      revision,
      send: (seen, note) => post(route, { name, revision: seen, note }, { timeout: CHANGE_TIMEOUT_MS }),
      outcome: "The class is added.",
    });
  }

  const unlearnt = model.unlearnt_classes?.map((name, i) => [i > 0 && ", ", quoted(name)]);
  return card(
    "Add a class",
    `${count(model.classes.length)} classes now`,
    h("form.add-class", { onsubmit }, h("label.field", "Name of the new class", input), h("button", "Add…")),
    unlearnt && h("p.footnote", "Not learnt yet, so only people give: ", unlearnt),
  );
}
