// The search box. It takes a caller's reference, a decision's id, or the short name that the console shows.

import { address } from "../core/address.js";
import { get, path } from "../core/api.js";
import { h } from "../core/dom.js";
import { ignoreApiError } from "../core/loading.js";

const FULL_ID = /^["'\s]*([\da-f]{32}-\d+)["'\s]*$/i;
const SHORT_NAME = /^(?:case\s*)?#?([\da-f]{6})$/i;

/** @param {string} text */
export const isShortName = (text) => SHORT_NAME.test(text);

/** @param {string} text */
export const searchAddress = (text) => address("decisions", null, { list: "all", find: text });

/**
 * A page of the decisions that the text names. Six digits may be a reference as well as a short name, so the first
 * page begins with those that have the name.
 * @param {string} text
 * @param {number} limit
 * @param {string} cursor
 * @returns {Promise<[Api.ListedDecision[], string | null]>}
 */
export async function search(text, limit, cursor) {
  /** @type {Api.Decisions} */
  const page = await get(path`v1/decisions?reference=${text}&limit=${limit}&cursor=${cursor}`);
  const name = SHORT_NAME.exec(text)?.[1];
  /** @type {Api.ListedDecision[]} */
  const named = [];
  for (let /** @type {string | null} */ after = ""; name && !cursor && after !== null;) {
    /** @type {Api.Decisions} */
    const more = await get(path`v1/decisions?short_name=${name}&cursor=${after}`);
    named.push(...more.decisions.filter(({ reference }) => reference !== text));
    after = more.next_cursor;
  }
  return [[...named, ...page.decisions], page.next_cursor];
}

/**
 * Opens the decision if the text names just one, and else the list of those that it names.
 * @param {string | null} shown
 * @param {AbortSignal} signal
 */
export function searchBox(shown, signal) {
  const input = h("input", {
    "aria-label": "A decision’s reference, id or short name",
    placeholder: "A reference, an id or #8bfb4f",
    value: shown,
    required: true,
    spellcheck: "false",
  });
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    const text = input.value.trim();
    if (!text) return;
    const [found, more] = (await search(text, 2, "").catch(ignoreApiError)) ?? [[], null];
    const only = found.length === 1 && !more ? found[0].id : undefined;
    const id = found.length ? only : FULL_ID.exec(text)?.[1].toLowerCase();
    if (!signal.aborted) location.hash = id ? address("decisions", id) : searchAddress(text);
  }
  return h("form.look-up", { role: "search", onsubmit }, input, h("button", "Look up"));
}
