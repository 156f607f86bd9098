// Reviewing one queue: the open case, its panel, and the keys.

import { caseCards } from "../case/case.js";
import { knownVersionOf } from "../case/versions.js";
import { address } from "../core/address.js";
import { fill, h } from "../core/dom.js";
import { caseName, count } from "../core/format.js";
import { onCommand } from "../core/keys.js";
import { blank, failure, key } from "../core/parts.js";
import { needsFilter } from "./choices.js";
import { Hand, IDLE_MINUTES } from "./hand.js";
import { lostPanel, panel, saveDraft } from "./panel.js";
import { undoBar } from "./undo.js";

// Nobody judges a case this soon after it appears, so a key by then was meant for the one before.
const SETTLE_MS = 250;
const TOO_LATE_MS = 1000;

/** `model` is null for all of them. */
export function desk(main, title, { me, directory, outbox, model, signal }) {
  const hand = new Hand({ me, outbox, model, signal });
  const stage = h("div.stage");
  const progress = h("p.progress");
  const others = h(
    "p",
    "What is still in the queue was just skipped, is with another reviewer, or needs a second one.",
  );
  let shown = {}; // what the stage holds
  let controls = null;
  let typing = false; // whether letters go to a filter, so that commands take Alt
  const reviewed = new Set();
  let settling;

  function decide(review, action, label, note) {
    if (review !== hand.open || review.lost || stage.ariaBusy === "true") return;
    outbox.hold(review, action, label, note);
    saveDraft(review, "");
    if (action === "resolve") reviewed.add(review.id);
    hand.drop();
  }

  function undo() {
    const undone = outbox.undo();
    if (!undone) {
      // The next key is meant as the last case's right verdict, and must not go to this one.
      settle(TOO_LATE_MS);
      return bar.sayTooLate();
    }
    saveDraft(undone.review, undone.entry.note);
    reviewed.delete(undone.review.id);
    hand.putBack(undone.review);
  }

  function render() {
    const review = hand.open;
    const now = review ? { review, lost: review.lost } : { status: hand.status, error: hand.error?.message };
    if (["review", "lost", "status", "error"].some((part) => now[part] !== shown[part])) {
      if (review) showCase(review, review !== shown.review);
      else showNoCase();
      shown = now;
    }
    showProgress();
  }

  function showCase(review, isNew) {
    controls = review.lost ? lostPanel(review, () => hand.drop()) : panel(review, (...what) => decide(review, ...what));
    typing = needsFilter(review.classes);
    const article = isNew
      ? h(
          "article.case",
          { tabindex: -1, "aria-label": `Case ${caseName(review.id)}`, "data-id": review.id },
          model === null && h("p.origin", "Model: ", h("strong", review.model)),
          caseCards(review, knownVersionOf(review)),
        )
      : stage.querySelector("article");
    if (isNew) {
      fill(stage, article, controls.element);
      scrollTo(0, 0);
    } else stage.lastChild.replaceWith(controls.element);
    if (!document.querySelector("dialog[open], details.menu[open]")) {
      article.focus({ preventScroll: true });
      controls.focus();
    }
    settle(SETTLE_MS);
  }

  function settle(ms) {
    stage.ariaBusy = true;
    clearTimeout(settling);
    settling = setTimeout(() => (stage.ariaBusy = false), ms);
  }

  function showNoCase() {
    controls = null;
    typing &&= hand.status === "loading"; // a quick reviewer is already typing for the next case
    const states = {
      loading: () => h("p.loading", "Fetching the next case…"),
      empty: () =>
        blank(
          "check",
          "Nothing waits for you",
          h("p", "A new case appears here as soon as it arrives."),
          others,
          directory.queues.length > 1 && h("a.button", { href: address("review") }, "Pick another model", key("M")),
        ),
      failed: () => failure(hand.error),
      paused: () =>
        blank(
          "pause",
          "Paused",
          h("p", `Nothing was pressed for ${IDLE_MINUTES} minutes, so your cases went back to the queue.`),
          h("button.primary", { type: "button", onclick: () => hand.resume() }, "Go on", key("Enter")),
        ),
    };
    fill(stage, h("div.no-case", { role: "status" }, states[hand.status]()));
  }

  function showProgress() {
    for (const { id } of outbox.refused) reviewed.delete(id);
    const decided = outbox.unsent.filter((entry) => model === null || entry.model === model).length;
    const waiting = Math.max(directory.total("pending", model) - decided, hand.cases.length);
    const part = (n, text) => h("span", h("strong", count(n)), ` ${text}`);
    fill(progress, part(waiting, "in the queue"), part(reviewed.size, "reviewed"));
    others.hidden = !waiting;
  }

  onCommand(signal, (command, bare) => {
    if (typing && bare) return controls?.handle(command, bare);
    if (command === "u") undo();
    else if (command === "m") location.hash = address("review");
    else if (command === "enter" && hand.status === "paused") hand.resume();
    else return controls?.handle(command, bare);
    return true;
  });
  hand.addEventListener("change", render);
  directory.addEventListener("change", showProgress, { signal });
  outbox.addEventListener("refused", showProgress, { signal });
  outbox.addEventListener("saved", () => directory.refresh(), { signal });

  const bar = undoBar(outbox, undo, () => (typing ? "Alt U" : "U"), signal);
  fill(main, h("div.page-head", title, progress), stage, bar.element);
  render();
}
