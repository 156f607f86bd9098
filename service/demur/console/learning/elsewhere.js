// What the Quality and Versions pages say about learning.

import { address } from "../core/address.js";
import { notice } from "../core/components.js";
import { h } from "../core/dom.js";
import { fillIfChanged } from "../core/live.js";
import { ignoreApiError, repeat } from "../core/loading.js";
import { readLearning } from "./calls.js";

const REFRESH_MS = 15_000;
const TWO_TESTS =
  "The gate compares the models themselves. The verdict below compares only their costs at today’s thresholds, so it can be undecided though the gate has passed.";

/**
 * What happens next, and a link to the Learning page.
 * @param {string} model
 * @param {Api.Learning | null | undefined} learning
 */
export const learningLine = (model, learning) =>
  learning?.enabled &&
  notice(
    learning.learner_running && learning.runs[0]?.state !== "failed" ? "plain" : "warn",
    learning.runs[0]?.state === "failed" && "The last training failed. ",
    learning.status,
    learning.learner_running ? " " : " No learner is running. ",
    h("a", { href: address("learning", model) }, "See what it has learnt"),
  );

/**
 * The same, in an element that keeps itself up to date. It is empty while learning is off.
 * @param {string} model
 * @param {View} view
 */
export function learningNotice(model, { settings: watch, signal }) {
  const holder = h("div.page-notices");
  async function update() {
    const learning = watch.current?.settings.learning && (await readLearning(model).catch(ignoreApiError));
    fillIfChanged(holder, learningLine(model, learning));
  }
  watch.addEventListener("change", update, { signal });
  repeat(REFRESH_MS, signal, update);
  update();
  return holder;
}

/**
 * The promoted run that this shadow is the fallback of, if it is one.
 * @param {Api.Learning | null} learning
 * @param {number} shadow
 */
export const watchedBeside = (learning, shadow) =>
  learning?.runs.find((run) => run.state === "promoted" && run.gate && run.base === shadow);

/**
 * Why the learner has this shadow. It goes above the comparison's verdict.
 * @param {Api.Learning | null} learning
 * @param {number} shadow
 */
export function gateNotice(learning, shadow) {
  const watched = watchedBeside(learning, shadow);
  if (watched)
    return notice(
      "plain",
      h("strong", "This shadow is the old version. "),
      `The learner has promoted version ${watched.version}, and goes back to version ${shadow} if the new one does worse.`,
    );
  const state = learning?.runs.find((run) => run.version === shadow)?.state;
  if (state === "ready")
    return notice("good", h("strong", `Version ${shadow} has passed the learner’s gate. `), TWO_TESTS);
  return state === "shadow" && notice("plain", h("strong", "The learner is trying this version. "), TWO_TESTS);
}
