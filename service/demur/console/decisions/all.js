// Every decision, newest first: #/decisions?list=all with the API's filters, or with find=TEXT from the search box.

import { address } from "../core/address.js";
import { get } from "../core/api.js";
import { emptyState, table } from "../core/components.js";
import { h, quoted } from "../core/dom.js";
import { caseName, dateTime, UNKNOWN } from "../core/format.js";
import { REASONS } from "../core/reasons.js";
import { PAGE, pagedList } from "./paged-list.js";
import { search } from "./search.js";

/** @type {Record<string, Record<string, string>>} */
const CHOICES = {
  outcome: { accepted: "Accepted", rejected: "Rejected" },
  status: { pending: "Pending", decided: "Decided", unanswered: "Unanswered" },
  reason: Object.fromEntries(Object.entries(REASONS).map(([reason, words]) => [reason, words?.title ?? reason])),
};
const TIMES = ["since", "until"];
const FILTERS = ["outcome", "status", "reason", "label", ...TIMES];
const COLUMNS = ["Case", "Reference", "Model", "Outcome", "Label", "Reported as true", "Decided"];
const DECIDERS = { model: "", reviewer: "by a person", machine: "by a machine" };

/**
 * The filters that the address has.
 * @param {URLSearchParams} query
 */
export const filtersIn = (query) => Object.fromEntries(FILTERS.map((name) => [name, query.get(name) || null]));

/**
 * Adds the filters and the list to `main`.
 * @param {HTMLElement} main
 * @param {View} view
 */
export function allDecisions(main, view) {
  const { query } = view;
  const [text, model, filters] = [query.get("find"), query.get("model"), filtersIn(query)];
  const list = h("section.card.listing", { "aria-label": "Decisions" });
  main.append(text ? h("p.found", "Decisions that ", quoted(text), " names, in every model") : filterForm(view), list);

  /** @type {(cursor: string) => Promise<[Api.ListedDecision[], string | null]>} */
  async function readPage(cursor) {
    if (text) return search(text, PAGE, cursor);
    const given = Object.entries({ model, ...filters, cursor, limit: `${PAGE}` }).filter(([, value]) => value);
    /** @type {Api.Decisions} */
    const page = await get(`v1/decisions?${new URLSearchParams(/** @type {string[][]} */ (given))}`);
    return [page.decisions, page.next_cursor];
  }
  pagedList(list, address("decisions", null, Object.fromEntries(query)), view, readPage, (decisions, hasMore) => {
    if (decisions.length) return table("Decisions, newest first", COLUMNS, decisions.map(row));
    if (hasMore)
      return emptyState("clock", "None among the newest", h("p", "Older decisions are still to be searched."));
    const advice = text
      ? "A reference must match exactly. It is gone once its decision is erased."
      : "Decisions are listed here as soon as they are made.";
    return emptyState("inbox", "No decision matches", h("p", advice));
  });
}

/** @param {View} view */
function filterForm({ query, catalog }) {
  const model = query.get("model");
  /** @type {(title: string, control: HTMLElement) => HTMLElement} */
  const field = (title, control) => h("label.field", title, control);
  /** @param {string} name */
  const select = (name) =>
    h(
      "select",
      { name },
      Object.entries({ "": "Any", ...CHOICES[name] }).map(([value, text]) =>
        h("option", { value, selected: value === query.get(name) }, text),
      ),
    );
  /** @param {string} name */
  const time = (name) => h("input", { name, type: "datetime-local", value: asLocalTime(query.get(name)) });
  const classes = new Set(catalog.served.flatMap(({ name, classes }) => (!model || name === model ? classes : [])));

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    const given = [...new FormData(form)].filter(([, value]) => value);
    const values = given.map(([name, value]) => [
      name,
      TIMES.includes(name) ? new Date(`${value}`).toISOString() : value,
    ]);
    location.hash = address("decisions", null, { list: "all", model, ...Object.fromEntries(values) });
  }
  const form = h(
    "form.filters",
    { "aria-label": "Filters", onsubmit },
    field("Outcome", select("outcome")),
    field("Status", select("status")),
    field("Rejected because", select("reason")),
    field("Label", h("input", { name: "label", list: "classes", placeholder: "Any", value: query.get("label") })),
    field("From", time("since")),
    field("Before", time("until")),
    h("button", "Apply"),
    h(
      "datalist",
      { id: "classes" },
      [...classes].map((value) => h("option", { value })),
    ),
  );
  return form;
}

/**
 * The address has times in UTC, so that a link means the same to everyone. The fields show this device's time.
 * @param {string | null} time
 */
function asLocalTime(time) {
  const date = new Date(time ?? "");
  return isNaN(+date) ? null : new Date(+date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** @param {Api.ListedDecision} decision */
function row({ id, reference, model, outcome, status, label, decided_by: by, feedback, created_at: at }) {
  return [
    h("a.id", { href: address("decisions", id) }, caseName(id)),
    h("bdi.reference", { title: reference }, reference ?? UNKNOWN),
    h("span.nowrap", model),
    CHOICES.outcome[outcome],
    status === "decided"
      ? [h("bdi", label), by && h("span.muted.nowrap", ` ${DECIDERS[by]}`)]
      : h(`span.pill.${status === "pending" ? "warn" : "plain"}`, CHOICES.status[status]),
    h("bdi", feedback ?? UNKNOWN),
    h("time.nowrap", { datetime: at }, dateTime(at)),
  ];
}
