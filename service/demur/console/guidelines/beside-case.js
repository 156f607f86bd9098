// Keeps the right guidelines beside the open case.

import { h } from "../core/dom.js";
import { load } from "../core/loading.js";
import { guidelinesOf, knownGuidelinesOf } from "./calls.js";
import { guidelinesCard } from "./reader.js";

/**
 * They were fetched with the case. If that failed, they are fetched again until they come.
 * @param {Api.ClaimedReview} review
 * @param {HTMLInputElement | null} classFilter
 * @param {AbortSignal} signal
 */
export function guidelinesBeside(review, classFilter, signal) {
  if (!review.guidelines_revision) return null;
  const known = knownGuidelinesOf(review);
  if (known) return guidelinesCard(known, review.classes, classFilter);
  const waiting = h("section.card.guidelines", { "aria-label": "Guidelines" });
  load(waiting, signal, () => guidelinesOf(review)).then(
    (found) => found && waiting.replaceWith(guidelinesCard(found, review.classes, classFilter)),
  );
  return waiting;
}
