// The card with which an admin makes a known answer from a settled decision.

import { ApiError, path, post } from "../core/api.js";
import { card } from "../core/components.js";
import { fill, h, quoted } from "../core/dom.js";
import { sentence } from "../core/format.js";

/**
 * Call `update` with each newer state of the decision.
 * @param {string} id
 */
export function knownAnswerCard(id) {
  const message = h("p.save-status", { role: "status" });
  const button = h("button", { type: "button", onclick: make }, "Make it a known answer");
  const element = card(
    "Known answer",
    null,
    h(
      "div.correction",
      h(
        "p.muted",
        "If the model has a known_answer_rate, other reviewers then get it as if it were a new case. That measures how often they are wrong.",
      ),
      button,
      message,
    ),
  );

  async function make() {
    button.disabled = true;
    try {
      /** @type {{ label: string }} */
      const made = await post(path`v1/decisions/${id}/known-answer`, {});
      fill(message, "It is a known answer now, with the label ", quoted(made.label), ".");
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      fill(message, h("span.problem", sentence(error.message)));
    }
    button.disabled = false;
  }

  /** @param {Api.Decision} found */
  function update(found) {
    element.hidden = found.label === null || !found.instance;
  }
  return { element, update };
}
