// Guidelines and class notes as reviewers read them, with a search.

import { fill, h } from "../core/dom.js";
import { matchesAll } from "../core/search.js";
import { device } from "../core/storage.js";
import { isComposing } from "../core/typing.js";
import { headingLevel, rendered, textOf } from "./markdown.js";

const FOLDED = "guidelines-folded";

/** @typedef {Pick<Api.Guidelines, "blocks" | "class_notes">} Content */

/**
 * Only the parts that hold every word of `query`.
 * @param {Content} content
 * @param {string[]} classes The classes whose notes to show, in order.
 */
export function guidelinesText({ blocks, class_notes }, classes, query = "") {
  const notes = new Map(Object.entries(class_notes));
  const noted = classes.filter((name) => notes.has(name) && matchesAll(`${name} ${notes.get(name)}`, query));
  const found = matching(blocks, query);
  /** @param {string} name */
  const note = (name) => [h("dt", h("bdi", name)), h("dd", { dir: "auto" }, notes.get(name))];
  return h(
    "div.guidelines-text",
    found.map(rendered),
    noted.length > 0 && [h("h3.classes", "Classes"), h("dl", noted.map(note))],
    !found.length && !noted.length && h("p.muted", query.trim() ? "Nothing here matches." : "There is nothing yet."),
  );
}

/**
 * A block's headings count as part of its text, and are shown with it. A list is searched item by item.
 * @param {Api.MarkdownElement[]} blocks
 * @param {string} query
 */
function matching(blocks, query) {
  if (!query.trim()) return blocks;
  /** @type {Set<Api.MarkdownElement>} */
  const found = new Set();
  /** @type {Api.MarkdownElement[]} */
  let headings = [];
  for (const block of blocks) {
    const level = headingLevel(block);
    if (level) headings = [...headings.filter((heading) => headingLevel(heading) < level), block];
    /** @param {Api.MarkdownElement | string} part */
    const matches = (part) => matchesAll([...headings, part].map(textOf).join(" "), query);
    const kept = block.tag === "ul" ? { ...block, children: block.children.filter(matches) } : block;
    if (kept.children.length && matches(kept)) for (const each of [...headings, kept]) found.add(each);
  }
  return [...found];
}

/**
 * The card beside a case. Typing in the filter of classes searches it too.
 * @param {Api.Guidelines} guidelines
 * @param {string[]} classes
 * @param {HTMLInputElement | null} classFilter
 */
export function guidelinesCard(guidelines, classes, classFilter) {
  const body = h("div.guidelines-body", { tabindex: 0, role: "group", "aria-label": "Text of the guidelines" });
  const show = () => fill(body, guidelinesText(guidelines, classes, search.value));
  /** @type {HTMLInputElement} */
  const search = h("input", {
    type: "search",
    "aria-label": "Search the guidelines",
    placeholder: "Search",
    oninput: show,
    onkeydown: (event) => event.key === "Escape" && !isComposing(event) && search.blur(),
  });
  classFilter?.addEventListener("input", () => {
    search.value = classFilter.value;
    show();
  });
  show();
  /** @type {HTMLDetailsElement} */
  const card = h(
    "details.card.guidelines",
    { open: !device.get(FOLDED), ontoggle: () => device.set(FOLDED, !card.open) },
    h("summary", h("h2", "Guidelines"), h("span.muted.small", `revision ${guidelines.revision}`)),
    search,
    body,
  );
  return card;
}
