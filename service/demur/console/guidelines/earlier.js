// The guidelines that a verdict was given under, for a decision's history.

import { ApiError } from "../core/api.js";
import { failure } from "../core/components.js";
import { showDialog } from "../core/dialog.js";
import { h } from "../core/dom.js";
import { guidelinesOf } from "./calls.js";
import { guidelinesText } from "./reader.js";

/**
 * @param {string} model
 * @param {number} revision
 */
export function earlierGuidelines(model, revision) {
  async function onclick() {
    let content;
    try {
      const found = await guidelinesOf({ model, guidelines_revision: revision });
      content = found && guidelinesText(found, Object.keys(found.class_notes));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      content = failure(error);
    }
    showDialog("reader", `Guidelines, revision ${revision}`, h("div", { tabindex: -1, autofocus: true }, content));
  }
  return h("button.as-link", { type: "button", onclick }, `revision ${revision} of the guidelines`);
}
