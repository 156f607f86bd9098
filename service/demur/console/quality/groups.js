// Whom the model fails: the reject and error rates of each group, for the fields of `group_by`.

import { card, numeric, table } from "../core/components.js";
import { h } from "../core/dom.js";
import { count, percent, UNKNOWN } from "../core/format.js";
import { interval, noData } from "./trends.js";

/** @param {Api.Quality} quality */
export const groupCards = (quality) =>
  Object.entries(quality.groups).map(([field, groups]) => groupCard(field, groups, quality));

/**
 * @param {string} field
 * @param {Record<string, Api.GroupFigures>} groups
 * @param {Api.Quality} quality
 */
function groupCard(field, groups, quality) {
  const title = `By ${field}`;
  const entries = Object.entries(groups);
  // An object lists keys that look like numbers first, whatever their order in the answer.
  if (entries.some(([name]) => /^\d+$/.test(name))) entries.sort(([, a], [, b]) => b.decisions - a.decisions);
  if (!entries.length) return card(title, null, noData("No decision was counted by this field in this period."));
  if (entries.length === 1 && entries[0][0] === "(missing)") {
    return card(title, null, noData("No decision had a value for this feature, or this field in its context."));
  }
  const rows = entries.map(([name, group]) => [
    h("bdi", name),
    count(group.decisions),
    rate(group.reject_rate_interval, quality.reject_rate),
    rate(group.audited_error_rate, quality.audited_error_rate?.estimate),
    count(group.audited_error_rate?.audits ?? 0),
  ]);
  return card(
    title,
    "With 95% intervals",
    table(
      `Rates by ${field}`,
      ["Group", ...["Decisions", "Rejected", "Wrong", quality.feedback ? "Labels" : "Audits"].map(numeric)],
      rows,
    ),
    h("p.footnote", "▲ marks an interval that lies above the model’s rate. One group in 40 may get it by chance."),
  );
}

/**
 * @param {Api.Estimate | null} own
 * @param {number | null | undefined} overall
 * @returns {Child}
 */
function rate(own, overall) {
  if (!own) return UNKNOWN;
  const text = percent(own.estimate);
  const above = overall != null && own.lower > overall;
  return [above ? h("strong.moved", `▲\u00a0${text}`) : text, h("span.muted.basis", interval(own))];
}
