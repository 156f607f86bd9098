// A list that grows by "Show more", stays current, and is found as it was left after a look at one of its rows.

import { h } from "../core/dom.js";
import { fillIfChanged, live } from "../core/live.js";
import { Places } from "../core/places.js";

export const PAGE = 50;

/** @type {Places<{ address: string, pages: number, top: number, opened: string | null }>} */
const lists = new Places();

/**
 * The address of the list that this person saw last.
 * @param {User} me
 */
export const lastList = (me) => lists.of(me).get("last")?.address;

/**
 * Returns a function that reads the list again.
 * @template Row
 * @param {HTMLElement} list It must be on the page already. Each row has one link.
 * @param {string} address
 * @param {View} view
 * @param {(cursor: string) => Promise<[Row[], string | null]>} readPage Gives the rows and the next cursor.
 * @param {(rows: Row[], hasMore: boolean) => Child} render
 */
export function pagedList(list, address, { me, signal }, readPage, render) {
  const left = lists.of(me).get("last");
  const place = left?.address === address && left.opened ? left : { address, pages: 1, top: 0, opened: null };
  lists.of(me).set("last", place);
  list.addEventListener("click", ({ target }) => {
    const opened = /** @type {Element} */ (target).closest("a")?.getAttribute("href");
    if (opened) Object.assign(place, { opened, top: scrollY });
  });
  /** @type {number | undefined} After "Show more", the first of the new rows. */
  let firstNew;
  let pagesShown = 0;

  async function read() {
    /** @type {Row[]} */
    const rows = [];
    /** @type {string | null} */
    let cursor = "";
    let pages = 0;
    for (; pages < place.pages && cursor !== null; pages++) {
      const [more, next] = await readPage(cursor);
      rows.push(...more);
      cursor = next;
    }
    return { rows, pages, hasMore: cursor !== null };
  }

  function showMore() {
    firstNew = list.querySelectorAll("a").length;
    place.pages = pagesShown + 1;
    refresh();
  }

  const refresh = live(list, signal, read, ({ rows, pages, hasMore }) => {
    pagesShown = pages;
    const more = hasMore && h("button", { type: "button", onclick: showMore }, "Show more");
    fillIfChanged(list, render(rows, hasMore), more);
    const links = [...list.querySelectorAll("a")];
    if (place.opened) {
      scrollTo(0, place.top);
      links.find((one) => one.getAttribute("href") === place.opened)?.focus();
      place.opened = null;
    } else if (firstNew !== undefined && links[firstNew]) {
      links[firstNew].focus({ preventScroll: true });
      firstNew = undefined;
    }
  });
  return refresh;
}
