// Shows Markdown that the service has parsed. It is built element by element, so its text never becomes markup.

import { scrolling } from "../core/components.js";
import { h } from "../core/dom.js";

/** @param {Api.MarkdownElement} block */
export const headingLevel = ({ tag }) => (/^h\d$/.test(tag) ? Number(tag[1]) : 0);

/**
 * @param {Api.MarkdownElement | string} part
 * @returns {string}
 */
export const textOf = (part) => (typeof part === "string" ? part : part.children.map(textOf).join(" "));

/**
 * @param {Api.MarkdownElement | string} part
 * @returns {Child}
 */
export function rendered(part) {
  if (typeof part === "string") return part;
  const { tag, href, start } = part;
  const children = part.children.map(rendered);
  // Every heading comes below the card's own, and the author may have skipped levels.
  if (headingLevel(part)) return h(`h3.level-${headingLevel(part)}`, { dir: "auto" }, children);
  if (tag === "a") return h("a", { href, target: "_blank", rel: "noopener noreferrer" }, children);
  if (tag === "table") return scrolling("Table", h("table", children));
  return h(tag, { start, dir: ["p", "ul", "ol", "blockquote"].includes(tag) ? "auto" : null }, children);
}
