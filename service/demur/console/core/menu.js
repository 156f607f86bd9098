// Drop-down menus, including the menu of models that is the title of most views.

import { address } from "./address.js";
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { emptyState } from "./components.js";

/**
 * `items` is called each time the menu opens.
 * @param {Child} summary
 * @param {() => Child} items
 * @param {AbortSignal} signal
 */
export function menu(summary, items, signal) {
  const list = h("div.menu-list");
  const button = h("summary", { onclick: () => fill(list, items()) }, summary, icon("down"));
  const details = h("details.menu", button, list);
  const close = () => (details.open = false);
  addEventListener("click", (event) => event.composedPath().includes(button) || close(), { signal });
  details.addEventListener("keydown", (event) => {
    if (!details.open) return;
    event.stopPropagation(); // A key pressed in an open menu must not give a verdict.
    if (event.key !== "Escape") return;
    close();
    button.focus();
  });
  details.addEventListener(
    "focusout",
    ({ relatedTarget: next }) => next instanceof Node && !details.contains(next) && close(),
  );
  return details;
}

/**
 * A view's title, which opens a menu of the other models.
 * @param {string} title
 * @param {() => MenuChoice[]} choices
 * @param {View} view
 */
export function modelMenu(title, choices, { me, signal }) {
  /** @param {MenuChoice} choice */
  const link = ([text, href, detail]) =>
    h("a", { href, "aria-current": text === title ? "true" : null }, h("span", text), h("span.muted", detail));
  const create = () => me.may("owner") && [h("hr"), h("a", { href: address("new") }, "New model…")];
  return menu(h("h1", title), () => [choices().map(link), create()], signal);
}

/** @param {User} me */
export const newModelButton = (me) => me.may("owner") && h("a.button", { href: address("new") }, "New model");

/**
 * The title for a view of one served model. If the address names no model, this returns nothing, and either
 * redirects to the first model or shows that none is served.
 * @param {HTMLElement} main
 * @param {View} view
 */
export function servedModelMenu(main, view) {
  const { me, catalog, section, subject, query } = view;
  /** @param {string} name */
  const link = (name) => address(section, name, Object.fromEntries(query));
  /** @returns {MenuChoice[]} */
  const choices = () => catalog.served.map(({ name, version }) => [name, link(name), `version ${version}`]);
  if (subject) return modelMenu(subject, choices, view);
  if (catalog.served.length) location.replace(link(catalog.served[0].name));
  else
    fill(
      main,
      emptyState(
        "inbox",
        "No model is served yet",
        h("p", "There is something to show once the service has loaded one."),
        newModelButton(me),
      ),
    );
}
