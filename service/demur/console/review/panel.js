// The panel beside a case, with everything that a reviewer can do with it.

import { copyButton } from "../core/clipboard.js";
import { fill, h, quoted } from "../core/dom.js";
import { caseName } from "../core/format.js";
import { icon } from "../core/icons.js";
import { kbd } from "../core/components.js";
import { tab } from "../core/storage.js";
import { isComposing, isTyping } from "../core/typing.js";
import { knownGuidelinesOf } from "../guidelines/calls.js";
import { choices } from "./choices.js";

const MAX_NOTE_LENGTH = 10_000;
const hasKeyboard = matchMedia("(hover: hover)"); // On a phone, focusing the filter would open a keyboard over the case.

/**
 * A draft note is stored so that it survives a reload, after which the same case usually opens again.
 * @param {HeldReview} review
 */
const draftKey = (review) => `note:${review.id}`;
/**
 * @param {HeldReview} review
 * @param {string | undefined} text
 */
export const saveDraft = (review, text) => (text ? tab.set(draftKey(review), text) : tab.remove(draftKey(review)));

/**
 * The panel lasts as long as its case, even if the lease is lost, so that the note never vanishes under the typing.
 * @param {HeldReview} review
 * @param {(action: ReviewAction, label: string | undefined, note: string) => void} decide
 * @param {() => void} next Moves on from a case whose lease is lost.
 * @returns {Panel}
 */
export function panel(review, decide, next) {
  /** @type {(action: ReviewAction, label?: string) => void} */
  const act = (action, label) => decide(action, label, note.value.trim().toWellFormed());
  const notes = new Map(Object.entries(knownGuidelinesOf(review)?.class_notes ?? {}));
  const {
    element: classes,
    byKey,
    filter,
  } = choices(review.classes, notes, review.suggestion, (name) => act("resolve", name));
  /** @param {string} letter */
  const hint = (letter) => kbd(filter ? `Alt ${letter}` : letter);
  // What is being typed already was not meant for this case.
  const focus = () => hasKeyboard.matches && !isTyping() && filter?.focus({ preventScroll: true });

  /** @type {HTMLTextAreaElement} */
  const note = h("textarea", {
    id: "note",
    rows: 2,
    dir: "auto",
    maxlength: MAX_NOTE_LENGTH,
    placeholder: "Add a note",
    "aria-describedby": "note-keys",
    oninput: () => saveDraft(review, note.value),
    onkeydown(event) {
      // Enter alone makes a new line. If it left the note, the next line would run as shortcuts.
      const done = event.key === "Escape" || (event.key === "Enter" && (event.ctrlKey || event.metaKey));
      if (!done || isComposing(event)) return;
      event.preventDefault();
      note.blur();
      focus();
    },
  });
  const noteKeys = h("p.muted.small", { id: "note-keys" }, "Enter makes a new line. Esc leaves the note.");
  note.value = tab.get(draftKey(review)) ?? "";

  /**
   * @param {string} text
   * @param {import("../core/icons.js").IconName} symbol
   * @param {string} letter
   * @param {ReviewAction} action
   */
  const button = (text, symbol, letter, action) =>
    h("button", { type: "button", onclick: () => act(action) }, icon(symbol), text, hint(letter));
  const lost = h("div.lost", { role: "alert" });
  const element = h(
    "section.card.panel",
    { "aria-label": "Verdict" },
    lost,
    h(
      "header",
      h("h2", "Verdict"),
      copyButton(caseName(review.id), () => review.id, "Copy the id"),
    ),
    classes,
    // This goes below the classes, so that their buttons keep their position from case to case.
    review.suggestion != null && h("p.suggestion", "The model suggests ", quoted(review.suggestion), "."),
    h("div.note", h("label", { for: "note" }, "Note", hint("N")), note, noteKeys),
    h("div.actions", button("Skip", "skip", "S", "release"), button("Escalate", "escalate", "E", "escalate")),
  );

  /** @type {CommandHandler} */
  function handle(command, isCharacter) {
    if (review.leaseLost) {
      if (command === "enter") next();
      return command === "enter";
    }
    if (filter && isCharacter) {
      // Letters go to the filter wherever the focus is. Otherwise the "e" of "refund" would escalate the case.
      if (command !== " " && command !== "?") filter.focus();
      return command === "/";
    }
    if (byKey.has(command)) act("resolve", byKey.get(command));
    else if (command === "s") act("release");
    else if (command === "e") act("escalate");
    else if (command === "n") note.focus();
    else return false;
    return true;
  }

  /** @type {Panel["setLost"]} */
  function setLost(reason) {
    element.classList.toggle("lease-lost", Boolean(reason));
    note.parentElement?.toggleAttribute("hidden", Boolean(reason) && !note.value && document.activeElement !== note);
    fill(
      lost,
      reason && [
        h("h2", icon("warning"), "This case is no longer yours"),
        h("p", reason, note.value && " Your note was not sent."),
        h("button.primary", { type: "button", onclick: next }, "Next case", kbd("Esc"), kbd("Enter")),
      ],
    );
  }
  return { element, filter, focus, handle, setLost };
}
