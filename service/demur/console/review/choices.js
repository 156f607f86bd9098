// The classes to choose from. Up to ten classes get a digit key each; more get a text filter.

import { fill, h } from "../core/dom.js";
import { count } from "../core/format.js";
import { kbd } from "../core/components.js";
import { normalized } from "../core/search.js";
import { isComposing } from "../core/typing.js";

const DIGITS = [..."1234567890"];
const MAX_LISTED = 100;

/** @typedef {(name: string) => Child} Label */

/** @param {string[]} classes */
export const needsFilter = (classes) => classes.length > DIGITS.length;

/**
 * In the result, `byKey` maps a key to its class, and `filter` is the text filter if there is one.
 * @param {string[]} classes
 * @param {Map<string, string>} notes By class.
 * @param {string | null | undefined} suggestion
 * @param {(name: string) => void} choose
 * @returns {{ element: HTMLElement, byKey: Map<string, string>, filter: HTMLInputElement | null }}
 */
export function choices(classes, notes, suggestion, choose) {
  /** @type {Label} */
  const noted = (name) => h("span.noted", h("bdi", name), " ", h("span.class-note", { dir: "auto" }, notes.get(name)));
  /** @type {Label} */
  const label = (name) => [
    notes.get(name) ? noted(name) : h("bdi", name),
    name === suggestion && h("span.tag", "suggested"),
  ];
  return needsFilter(classes) ? filtered(classes, notes, label, choose) : keyed(classes, label, choose);
}

/**
 * @param {string[]} classes
 * @param {Label} label
 * @param {(name: string) => void} choose
 */
function keyed(classes, label, choose) {
  // A class named "3" gets the key 3, whatever its position. There are always enough free digits for the rest.
  const free = DIGITS.filter((digit) => !classes.includes(digit));
  const byKey = new Map(classes.map((name) => [DIGITS.includes(name) ? name : free.splice(0, 1)[0], name]));
  const ownKeys = classes.every((name) => DIGITS.includes(name));
  /** @param {[string, string]} choice */
  const button = ([digit, name]) =>
    h(
      "button",
      { type: "button", "aria-keyshortcuts": digit, onclick: () => choose(name) },
      !ownKeys && kbd(digit),
      label(name),
    );
  return { element: h(ownKeys ? "div.choices.keypad" : "div.choices", [...byKey].map(button)), byKey, filter: null };
}

/**
 * @param {string[]} classes
 * @param {Map<string, string>} notes
 * @param {Label} label
 * @param {(name: string) => void} choose
 */
function filtered(classes, notes, label, choose) {
  const list = h("ul.options", { id: "options", role: "listbox", "aria-label": "Classes" });
  const matchCount = h("p.muted.small", { role: "status" });
  const filter = h("input", {
    role: "combobox",
    "aria-label": "Filter the classes",
    "aria-controls": "options",
    "aria-expanded": true,
    "aria-autocomplete": "list",
    placeholder: "Type to filter",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    oninput: search,
    onkeydown: onKey,
  });
  /** @type {string[]} */
  let listed = [];
  let active = -1;

  function search() {
    const found = matches(classes, notes, filter.value);
    listed = found.slice(0, MAX_LISTED);
    fill(
      list,
      listed.map((name, i) => h("li", { id: `option-${i}`, role: "option", onclick: () => choose(name) }, label(name))),
    );
    list.hidden = !listed.length;
    list.scrollTop = 0;
    filter.ariaExpanded = `${listed.length > 0}`;
    const rest = found.length > listed.length ? `; the first ${listed.length} are listed` : "";
    fill(
      matchCount,
      found.length ? `${count(found.length)} of ${count(classes.length)} classes${rest}` : "No class matches.",
    );
    // Nothing is chosen until something is typed, so that a second Enter decides nothing.
    activate(filter.value.trim() && listed.length ? 0 : -1);
  }

  /** @param {number} index */
  function activate(index) {
    active = index;
    [...list.children].forEach((option, i) => (option.ariaSelected = `${i === index}`));
    if (index < 0) return filter.removeAttribute("aria-activedescendant");
    filter.setAttribute("aria-activedescendant", `option-${index}`);
    list.children[index].scrollIntoView({ block: "nearest" });
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    if (isComposing(event)) return;
    if (event.key === "ArrowDown") activate(Math.min(active + 1, listed.length - 1));
    else if (event.key === "ArrowUp") activate(Math.max(active - 1, -1));
    else if (event.key === "Escape") {
      // The next letter comes back to the filter, and must not be added to a search that was given up.
      filter.value = "";
      search();
      filter.blur();
    } else if (event.key !== "Enter") return;
    else if (active >= 0 && !event.repeat) choose(listed[active]);
    event.preventDefault();
  }

  search();
  return { element: h("div.filtered", filter, list, matchCount), byKey: new Map(), filter };
}

/**
 * Returns the classes whose name and note contain every typed word. An exact match comes first, then names that start
 * with the text, then names with a word that starts with it. Classes that match only with their notes come last.
 * @param {string[]} classes
 * @param {Map<string, string>} notes
 * @param {string} typed
 */
function matches(classes, notes, typed) {
  const query = normalized(typed.trim());
  if (!query) return classes;
  const words = query.split(/\s+/);
  /** @param {string} text */
  const hasAll = (text) => words.every((word) => text.includes(word));
  /** @type {(name: string, text: string) => number} */
  const rank = (name, text) =>
    [
      name === typed.trim(),
      text === query,
      text.startsWith(query),
      hasAll(text) && text.split(/[\s_./-]+/).some((word) => word.startsWith(words[0])),
      hasAll(text),
      true,
    ].indexOf(true);
  return classes
    .map((name) => [name, normalized(name)])
    .filter(([name, text]) => hasAll(`${text} ${normalized(notes.get(name) ?? "")}`))
    .map(([name, text]) => ({ name, rank: rank(name, text) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ name }) => name);
}
