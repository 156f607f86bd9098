// Modal dialogs. They also close when the user goes to another address.

import { h } from "./dom.js";

/**
 * Returns nothing if another dialog is open.
 * @param {"help" | "viewer" | "reader" | "change"} kind
 * @param {Child} title
 * @param {...Child} content
 */
export function openDialog(kind, title, ...content) {
  if (document.querySelector("dialog[open]")) return;
  const opener = document.activeElement;
  const close = () => dialog.close();
  function onclose() {
    removeEventListener("hashchange", close);
    dialog.remove();
    // The browser gives the focus back, unless a refresh has replaced the button that had it.
    if (document.activeElement === document.body)
      [...document.querySelectorAll("button")].find((button) => button.isEqualNode(opener))?.focus();
  }
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { class: kind, "aria-labelledby": "dialog-title", onclose },
    h("h2", { id: "dialog-title" }, title),
    content,
  );
  addEventListener("hashchange", close);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * A dialog with a Close button.
 * @param {"help" | "viewer" | "reader"} kind
 * @param {Child} title
 * @param {...Child} content
 */
export function showDialog(kind, title, ...content) {
  /** @type {HTMLDialogElement | undefined} */
  const dialog = openDialog(
    kind,
    title,
    content,
    h("button", { type: "button", onclick: () => dialog?.close() }, "Close"),
  );
}
