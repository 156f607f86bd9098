// What the learner does next, and the button for a version that waits for an owner.

import { card, notice } from "../core/components.js";
import { h } from "../core/dom.js";
import { count, dateTime } from "../core/format.js";
import { serving } from "../versions/changes.js";

/** @param {LearningPage} page */
export function nextCard(page) {
  const { learning, propose, inForce } = page;
  const { status, new_labels: labels, every_labels: every, learner_seen_at: seen } = learning;
  const ready = learning.runs.find((run) => run.state === "ready")?.version;
  const promote = () => ready && propose?.(serving({ ...page, shadow: inForce.settings.shadow }, ready));
  const element = card(
    "What happens next",
    null,
    h("p.status", status),
    learning.enabled &&
      !learning.learner_running &&
      notice(
        "warn",
        h("strong", "No learner is running, so nothing is trained or promoted by itself. "),
        ["Start ", h("code", "demur learn"), " beside the service."],
        seen && ` One was last seen on ${dateTime(seen)}.`,
      ),
    learning.warnings.map((text) => notice("warn", text)),
    !!ready && propose && h("button.primary", { type: "button", onclick: promote }, `Promote version ${ready}…`),
    every !== null &&
      h(
        "label.progress",
        h(
          "span",
          labels < every ? `${count(labels)} of ${count(every)}` : `All ${count(every)}`,
          " new labels for the next training",
        ),
        h("progress", { value: labels, max: every }),
      ),
  );
  element.classList.add("next");
  return element;
}
