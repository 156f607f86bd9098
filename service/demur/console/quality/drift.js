// Whether recent inputs still look like the training rows.

import { address } from "../core/address.js";
import { h } from "../core/dom.js";
import { percent, plural } from "../core/format.js";
import { card, numeric, table } from "../core/components.js";
import { noData } from "./trends.js";

const FEWEST_ROWS = 7;
const STATUS = {
  stable: ["good", "Stable"],
  drifting: ["warn", "Drifting"],
  unknown: ["plain", "Too few decisions to tell"],
};
const OUTPUTS = /** @type {const} */ ([
  ["confidence", "The model’s confidence"],
  ["classes", "Suggested classes"],
  ["novel", "Novel inputs"],
]);

/** @typedef {Partial<Api.Shifted> & { key: string, title: HTMLElement, when: string }} Signal */

/**
 * The report describes only so many features, and gives just the names of the others that moved.
 * @param {Api.Drift} drift
 * @param {string} when
 * @returns {Signal[]}
 */
function signalsOf(drift, when) {
  const described = new Set(drift.features.map(({ name }) => name));
  const named = drift.moved.filter((name) => !described.has(name)).map((name) => ({ name, moved: true, shift: 0 }));
  return [
    ...[...drift.features, ...named].map((one) => ({
      ...one,
      key: `feature ${one.name}`,
      title: h("bdi", one.name),
      when,
    })),
    ...OUTPUTS.flatMap(([key, text]) =>
      drift[key] ? [{ ...drift[key], key, title: h("span.muted", text), when }] : [],
    ),
  ].sort((a, b) => Number(b.moved) - Number(a.moved) || b.shift - a.shift);
}

/**
 * What to do about each text or image that moved. Only an admin may read the cases themselves.
 * @param {Signal[]} signals
 * @param {Api.Quality} quality
 * @param {string | null} model
 * @param {User} me
 */
function advice(signals, { reasons }, model, me) {
  const novel = address("decisions", null, { list: "all", model, reason: "novel_input" });
  const link = () => me.may("admin") && reasons.novel_input > 0 && h("a", { href: novel }, "See the novel inputs");
  return signals.map(
    ({ title, advice: text }) =>
      text && h("div.notice.warn.advice", h("p", h("strong", title.cloneNode(true), ": "), text, " ", link())),
  );
}

/**
 * @param {Api.Quality} quality
 * @param {string | null} model
 * @param {User} me
 */
export function driftCard(quality, model, me) {
  const { drift: whole, recent_drift: recent } = quality;
  // New drift shows in the last hour long before it shows in the whole period, so the last hour comes first.
  const fresh = recent.status === "drifting";
  const [tone, status] = STATUS[fresh ? "drifting" : whole.status];
  const pill = h(`span.pill.${tone}`, status, fresh && " in the last hour");
  if (!fresh && whole.status === "unknown")
    return card("Drift", pill, noData("Drift shows here once enough cases were decided."));

  const now = signalsOf(recent, "in the last hour").filter(({ moved }) => moved);
  const keys = new Set(now.map(({ key }) => key));
  const signals = [...now, ...signalsOf(whole, "over the period").filter(({ key }) => !keys.has(key))];
  const shown = signals.filter(({ moved }, i) => moved || i < FEWEST_ROWS);
  /** @param {Signal} signal */
  const row = ({ title, when, moved, part, expected, observed }) => [
    [title, moved && h("span.moved.basis", `moved ${when}`)],
    h("bdi", part),
    percent(expected),
    moved ? h("strong.moved", percent(observed)) : percent(observed),
  ];
  const moved = new Set([...recent.moved, ...whole.moved]).size;
  return card(
    "Drift",
    pill,
    advice(signals, quality, model, me),
    table("Drift", ["Signal", "Values", numeric("Expected"), numeric("Seen")], shown.map(row)),
    h(
      "p.footnote",
      moved > 0 && `${plural(moved, "feature")} moved. `,
      shown.length > FEWEST_ROWS && `Scroll the table to see all ${shown.length} rows. `,
      `The shares that changed most, over ${plural(whole.decisions, "decision")} of version ${whole.version}`,
      fresh ? `, or the last hour’s ${plural(recent.decisions, "decision")}.` : ".",
    ),
  );
}

export const noDriftCard = () =>
  card("Drift", null, noData("There is no model yet, so there are no training rows to compare traffic with."));
