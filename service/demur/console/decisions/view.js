// #/decisions lists reviews, the escalated ones first, or all decisions. #/decisions/ID is one decision.

import { caseExcerpt } from "../case/case.js";
import { versionOf } from "../case/versions.js";
import { address } from "../core/address.js";
import { get, path, serviceNow } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { caseName, duration, dateTime, UNKNOWN } from "../core/format.js";
import { modelMenu } from "../core/menu.js";
import { emptyState, numeric, table, tabs } from "../core/components.js";
import { allDecisions, filtersIn } from "./all.js";
import { decision } from "./decision.js";
import { lastList, PAGE, pagedList } from "./paged-list.js";
import { isShortName, searchAddress, searchBox } from "./search.js";

/** @type {Record<string, string>} */
const STATES = {
  escalated: "Escalated",
  overdue: "Overdue",
  pending: "Pending",
  resolved: "Resolved",
  expired: "Expired",
  cancelled: "Cancelled",
};

/**
 * @param {HTMLElement} main
 * @param {View} view
 */
export function show(main, view) {
  const { catalog, subject, query, signal } = view;
  if (subject && isShortName(subject)) return location.replace(searchAddress(subject));
  if (subject) return decision(main, subject, lastList(view.me) ?? address("decisions"), view);
  const listsAll = query.get("list") === "all";
  const status = Object.keys(STATES).find((state) => state === query.get("status")) ?? "escalated";
  const model = query.get("model");
  /** @param {Record<string, string | null>} changes */
  const link = (changes) => address("decisions", null, { status, model, ...changes });
  /** @param {Record<string, string | null>} changes */
  const linkToAll = (changes) => address("decisions", null, { list: "all", model, ...changes });
  /** @type {(model: string | null) => MenuChoice} */
  const choice = (model) => [
    model ?? "All models",
    listsAll ? linkToAll({ ...filtersIn(query), model }) : link({ model }),
  ];
  const choices = () => [null, ...catalog.queues.map((queue) => queue.model)].map(choice);
  /** @type {Tab[]} */
  const states = Object.entries(STATES).map(([state, text]) => [
    text,
    link({ status: state }),
    !listsAll && state === status,
  ]);
  fill(
    main,
    h("div.page-head", modelMenu(model ?? "All models", choices, view), searchBox(query.get("find"), signal)),
    tabs("Status", [["All decisions", linkToAll({}), listsAll], ...states]),
  );
  if (listsAll) return allDecisions(main, view);

  const overdue = status === "overdue";
  const list = main.appendChild(h("section.card.listing", { "aria-label": `${STATES[status]} reviews` }));
  /** @type {(cursor: string) => Promise<[Api.ListedReview[], string | null]>} */
  async function readPage(cursor) {
    /** @type {Api.Reviews} */
    const page = await get(
      path`v1/reviews?status=${overdue ? "pending" : status}&overdue=${String(overdue)}&model=${model ?? ""}&limit=${PAGE}&cursor=${cursor}`,
    );
    for (const review of page.reviews) await versionOf(review);
    return [page.reviews, page.next_cursor];
  }
  const columns = ["Case", "Model", "Excerpt", "Suggestion", "Label", numeric("Age")];
  const refresh = pagedList(list, link({}), view, readPage, (reviews) =>
    reviews.length ? table("Reviews, oldest first", columns, reviews.map(row)) : noReviews(status),
  );
  // The header's badge comes from the catalog, so the list must not lag behind it.
  const counted = overdue ? "overdue" : "escalated";
  let waiting = catalog.total(counted, model);
  catalog.addEventListener(
    "change",
    () => {
      const now = catalog.total(counted, model);
      if (now !== waiting) refresh();
      waiting = now;
    },
    { signal },
  );
  catalog.refresh();
}

/** @param {string} status */
function noReviews(status) {
  const text =
    status === "escalated"
      ? "A case that a reviewer escalates waits here for an admin."
      : "Any decision can be looked up by its reference, id or short name.";
  return emptyState(status === "escalated" ? "check" : "inbox", `No review is ${status}`, h("p", text));
}

/** @param {string} time */
const timeSince = (time) => duration((serviceNow() - Date.parse(time)) / 1000);

/** @param {Api.ListedReview} review */
function row(review) {
  return [
    h("a.id", { href: address("decisions", review.id) }, caseName(review.id)),
    h(
      "span.nowrap",
      review.model,
      review.queue && h("span.muted", " · ", h("bdi", review.queue)),
      review.kind === "audit" && h("span.pill.plain", "audit"),
      review.overdue &&
        review.due_at &&
        h("span.pill.bad", { title: `Due ${dateTime(review.due_at)}` }, `${timeSince(review.due_at)} overdue`),
    ),
    h("span.excerpt", { dir: "auto" }, caseExcerpt(review) || UNKNOWN),
    h("bdi", review.suggestion ?? UNKNOWN),
    h("bdi", review.label ?? UNKNOWN),
    h("span", { title: dateTime(review.created_at) }, timeSince(review.created_at)),
  ];
}
