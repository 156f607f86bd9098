// Reviewing one queue: the open case, its panel, and the keys.

import { caseCards } from "../case/case.js";
import { knownVersionOf } from "../case/versions.js";
import { address } from "../core/address.js";
import { fill, h } from "../core/dom.js";
import { caseName, count } from "../core/format.js";
import { onCommand } from "../core/keys.js";
import { emptyState, failure, kbd } from "../core/components.js";
import { ifText, stopAtStrayText } from "../core/typing.js";
import { guidelinesBeside } from "../guidelines/beside-case.js";
import { needsFilter } from "./choices.js";
import { Claims, IDLE_MINUTES } from "./claims.js";
import { panel, saveDraft } from "./panel.js";
import { overduePill } from "./picker.js";
import { undoBar } from "./undo.js";

// Key presses are ignored for this long after a case appears, because they were meant for the previous case.
const NEW_CASE_DELAY_MS = 250;
const FAILED_UNDO_DELAY_MS = 1000;

/**
 * `model` is null when reviewing all models, and `queue` when reviewing all queues.
 * @param {HTMLElement} main
 * @param {HTMLElement} title
 * @param {View & { outbox: Outbox, model: string | null, queue: string | null }} view
 */
export function workspace(main, title, { me, catalog, outbox, model, queue, signal }) {
  const claims = new Claims({ me, outbox, model, queue, signal });
  const caseArea = h("div.workspace");
  const progress = h("p.progress");
  const others = h(
    "p",
    "The remaining cases are open in another tab or with another reviewer, or wait for a second opinion.",
  );
  /**
   * What the case area shows now.
   * @type {{ review?: HeldReview, leaseLost?: string | null, status?: string, error?: string }}
   */
  let shown = {};
  /** @type {Panel | null} */
  let controls = null;
  let filtering = false; // Whether letters go to the class filter. Commands then need Alt.
  const reviewed = new Set();
  let ignoreKeysTimer = 0;

  /**
   * @param {HeldReview} review
   * @param {ReviewAction} action
   * @param {string | undefined} label
   * @param {string} note
   */
  function decide(review, action, label, note) {
    if (review !== claims.open || review.leaseLost || caseArea.ariaBusy === "true") return;
    hold(review, action, label, note);
    ifText(() => outbox.latest?.id === review.id && takeBack());
  }

  /** @type {typeof decide} */
  function hold(review, action, label, note) {
    outbox.hold(review, action, label, note);
    saveDraft(review, "");
    if (action === "resolve") reviewed.add(review.id);
    claims.drop();
  }

  function takeBack() {
    const undone = outbox.undo();
    if (undone) {
      saveDraft(undone.review, undone.entry.note);
      reviewed.delete(undone.review.id);
      claims.putBack(undone.review);
    }
    return undone;
  }

  function undo() {
    const undone = takeBack();
    if (!undone) {
      // The next key press is meant to correct the previous case, so it must not decide this one.
      ignoreKeysFor(FAILED_UNDO_DELAY_MS);
      return bar.say("Nothing to undo. After five seconds, only an admin can change a verdict.");
    }
    const { review, entry } = undone;
    ifText(() => review === claims.open && hold(review, entry.action, entry.label, entry.note ?? ""));
  }

  function pickModel() {
    const here = location.hash;
    location.hash = address("review");
    ifText(() => (location.hash = here));
  }

  function render() {
    const review = claims.open;
    const now = review
      ? { review, leaseLost: review.leaseLost }
      : { status: claims.status, error: claims.error?.message };
    if (/** @type {const} */ (["review", "leaseLost", "status", "error"]).some((part) => now[part] !== shown[part])) {
      if (review) showCase(review, review !== shown.review);
      else showNoCase();
      shown = now;
    }
    showProgress();
  }

  /**
   * @param {HeldReview} review
   * @param {boolean} isNew
   */
  function showCase(review, isNew) {
    if (isNew) {
      controls = panel(
        review,
        (...what) => decide(review, ...what),
        () => claims.drop(),
      );
      filtering = needsFilter(review.classes);
      const article = h(
        "article.case",
        { tabindex: -1, "aria-label": `Case ${caseName(review.id)}`, "data-id": review.id },
        origin(review),
        caseCards(review, knownVersionOf(review)),
      );
      fill(caseArea, article, guidelinesBeside(review, controls.filter, signal), controls.element);
      scrollTo(0, 0);
    }
    controls?.setLost(review.leaseLost);
    if (!document.querySelector("dialog[open], details.menu[open], #note:focus")) {
      caseArea.querySelector("article")?.focus({ preventScroll: true });
      controls?.focus();
    }
    ignoreKeysFor(NEW_CASE_DELAY_MS);
  }

  /**
   * Says what the title does not.
   * @param {HeldReview} review
   */
  function origin(review) {
    const parts = [
      model === null && ["Model: ", h("strong", review.model)],
      queue === null && review.queue && ["Queue: ", h("strong", h("bdi", review.queue))],
    ].filter(Boolean);
    return parts.length > 0 && h("p.origin", parts[0], parts.length > 1 && [" · ", parts[1]]);
  }

  /** @param {number} ms */
  function ignoreKeysFor(ms) {
    caseArea.ariaBusy = "true";
    clearTimeout(ignoreKeysTimer);
    ignoreKeysTimer = setTimeout(() => (caseArea.ariaBusy = "false"), ms);
  }

  function showNoCase() {
    controls = null;
    filtering &&= claims.status === "loading"; // A fast reviewer may already be typing for the next case.
    const states = {
      loading: () => h("p.loading", "Fetching the next case…"),
      empty: () =>
        emptyState(
          "check",
          "Nothing waits for you",
          h("p", "A new case appears here as soon as it arrives."),
          others,
          catalog.hasChoice &&
            h("a.button", { href: address("review") }, `Pick another ${queue ? "queue" : "model"}`, kbd("M")),
        ),
      failed: () => claims.error && failure(claims.error),
      paused: () =>
        emptyState(
          "pause",
          "Paused",
          h("p", `Nothing was pressed for ${IDLE_MINUTES} minutes, so your cases went back to the queue.`),
          h("button.primary", { type: "button", onclick: () => claims.resume() }, "Go on", kbd("Enter")),
        ),
    };
    fill(caseArea, h("div.no-case", { role: "status" }, states[claims.status]()));
  }

  function showProgress() {
    for (const { id } of outbox.refused) reviewed.delete(id);
    // The service still counts the cases whose verdicts are on their way.
    const decided = outbox.unsent.filter(
      (entry) => entry.action !== "release" && (model ?? entry.model) === entry.model,
    ).length;
    const waiting = Math.max(catalog.total("available", model, queue) - decided, claims.cases.length);
    /**
     * @param {number} n
     * @param {string} text
     */
    const part = (n, text) => h("span", h("strong", count(n)), ` ${text}`);
    const overdue = overduePill(catalog.total("overdue", model, queue));
    fill(progress, overdue, part(waiting, "in the queue"), part(reviewed.size, "reviewed"));
    others.hidden = catalog.total("pending", model, queue) <= decided;
  }

  const needsAlt = () => filtering || Boolean(claims.open?.leaseLost);
  onCommand(signal, (command, isCharacter) => {
    if (needsAlt() && isCharacter) return controls?.handle(command, isCharacter);
    if (command === "u") undo();
    else if (command === "m") pickModel();
    else if (command === "enter" && claims.status === "paused") claims.resume();
    else return controls?.handle(command, isCharacter);
    return true;
  });
  claims.addEventListener("change", render);
  catalog.addEventListener("change", showProgress, { signal });
  outbox.addEventListener("refused", showProgress, { signal });
  outbox.addEventListener("saved", () => catalog.refresh(), { signal });

  const bar = undoBar(outbox, undo, () => (needsAlt() ? "Alt U" : "U"), signal);
  stopAtStrayText(signal, bar.showStray);
  fill(main, h("div.page-head", title, progress), caseArea, bar.element);
  render();
}
