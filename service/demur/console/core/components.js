// Small components that the views share.

import { h } from "./dom.js";
import { sentence } from "./format.js";
import { icon } from "./icons.js";

/**
 * `aside` is shown at the other end of the title's line.
 * @param {Child} title
 * @param {Child} aside
 * @param {...Child} content
 */
export const card = (title, aside, ...content) =>
  h("section.card", h("header", h("h2", title), aside && h("div.aside", aside)), content);

/**
 * Shown in place of content, to say why there is none and what to do.
 * @param {import("./icons.js").IconName} symbol
 * @param {string} title
 * @param {...Child} more
 */
export const emptyState = (symbol, title, ...more) =>
  h("div.empty-state", h("div.symbol", icon(symbol)), h("h2", title), more);

/**
 * @param {"good" | "plain" | "warn" | "bad"} tone
 * @param {...Child} text
 */
export const notice = (tone, ...text) =>
  h(`div.notice.${tone}`, icon(tone === "good" ? "check" : tone === "plain" ? "clock" : "warning"), h("p", text));

/** @param {ApiError} error */
export const failure = (error) =>
  error.retryable
    ? emptyState("offline", "Waiting for the service", h("p", sentence(error.message), " This page keeps trying."))
    : emptyState("warning", "This cannot be shown", h("p", sentence(error.message)));

/**
 * A scrolling box. It takes the focus, so that the keyboard can scroll it.
 * @param {string} label
 * @param {Child} content
 */
export const scrolling = (label, content) =>
  h("div.scrolling", { tabindex: 0, role: "group", "aria-label": label }, content);

/**
 * @param {string} label
 * @param {Column[]} columns
 * @param {Child[][]} rows
 */
export function table(label, columns, rows) {
  const specs = columns.map((column) => (typeof column === "string" ? { title: column, numeric: false } : column));
  /** @type {(tag: string, i: number, content: Child) => HTMLElement} */
  const cell = (tag, i, content) => h(specs[i].numeric ? `${tag}.numeric` : tag, content);
  const head = h(
    "tr",
    specs.map(({ title }, i) => cell("th", i, title)),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      row.map((content, i) => cell("td", i, content)),
    ),
  );
  return scrolling(label, h("table", h("thead", head), h("tbody", body)));
}

/** @param {string} title */
export const numeric = (title) => ({ title, numeric: true });

/**
 * @param {string} label
 * @param {Tab[]} choices
 */
export const tabs = (label, choices) =>
  h(
    "nav.tabs",
    { "aria-label": label },
    choices.map(([text, href, current]) => h("a", { href, "aria-current": current ? "true" : null }, text)),
  );

/**
 * @param {string} title
 * @param {Child} value
 * @param {...Child} detail
 */
export const figure = (title, value, ...detail) =>
  h("div.figure", h("dt", title), h("dd.value", value), h("dd.detail", detail));

/** @param {string} name */
export const kbd = (name) => h("kbd", { "aria-hidden": true }, name);
