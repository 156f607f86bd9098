// The bar at the top: the sections, and who is signed in.

import { ALL_MODELS, address, currentAddress } from "../core/address.js";
import { ROOT } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count } from "../core/format.js";
import { icon } from "../core/icons.js";
import { menu } from "../core/menu.js";
import { kbd } from "../core/components.js";
import { showHelp } from "./help.js";
import { sectionsFor } from "./routes.js";
import { setTheme, theme, THEMES } from "./theme.js";

export const logo = () => h("img.logo", { src: new URL("review/icon.svg", ROOT), alt: "" });

/** @param {Api.Grant} grant */
const grantLines = ({ role, models, queues }) =>
  [`Role: ${role}`, models && `Models: ${models.join(", ")}`, queues && `Queues: ${queues.join(", ")}`].map(
    (line) => line && h("span.muted", line),
  );

/**
 * @param {App} app
 * @param {AbortSignal} signal
 * @param {() => void} signOut
 */
export function header({ me, catalog }, signal, signOut) {
  const links = sectionsFor(me).map(({ name, title, role }) => ({ name, title, role, element: h("a") }));
  /** @type {string | null} */
  let model = null; // The chosen model stays selected when the user changes section.

  function update() {
    const { section, subject } = currentAddress();
    if (section !== "decisions" && subject && subject !== ALL_MODELS) model = subject;
    const escalated = catalog.total("escalated");
    for (const { name, title, role, element } of links) {
      const badge = name === "decisions" && escalated > 0;
      element.href = address(name, name === "decisions" || !me.may(role, model) ? null : model);
      element.ariaCurrent = name === section ? "page" : null;
      fill(element, title, badge && h("span.badge", count(escalated), h("span.visually-hidden", " escalated")));
    }
  }
  addEventListener("hashchange", update, { signal });
  catalog.addEventListener("change", update, { signal });
  update();
  // In a window that is narrow, but wider than a phone, the sections scroll sideways.
  function showCurrent() {
    const current = links.find(({ element }) => element.ariaCurrent)?.element;
    current?.parentElement?.scrollTo({ left: current.offsetLeft - current.parentElement.clientWidth / 2 });
  }
  addEventListener("hashchange", showCurrent, { signal });
  requestAnimationFrame(showCurrent);

  /** @param {[string, string]} choice */
  const choose = ([value, text]) =>
    h(
      "button",
      { type: "button", "aria-pressed": theme() === value, onclick: () => setTheme(value) },
      text,
      theme() === value && icon("check"),
    );
  const items = () => [
    h(
      "p",
      h("strong", h("bdi", me.name)),
      me.open ? h("span.muted", "This service has no keys") : grantLines(me.grants[0]),
    ),
    me.grants.slice(1).map((grant) => h("p", grantLines(grant))),
    h("hr"),
    Object.entries(THEMES).map(choose),
    h("hr"),
    h("a", { href: new URL("docs", ROOT), target: "_blank" }, "API reference"),
    h("button", { type: "button", onclick: signOut }, "Sign out"),
  ];
  const initial = h("span.initial", { "aria-hidden": true }, [...me.name][0].toUpperCase());

  return h(
    "header.top",
    h("a.brand", { href: "#/", "aria-label": "Demur" }, logo(), h("span", "Demur")),
    h(
      "nav",
      { "aria-label": "Sections" },
      links.map(({ element }) => element),
    ),
    me.may("reviewer") && h("button.quiet.keys", { type: "button", onclick: showHelp }, "Shortcuts", kbd("?")),
    menu([initial, h("bdi.name", me.name)], items, signal),
  );
}
