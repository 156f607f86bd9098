// The share of cases that goes to people, and the promotions and rollbacks that changed it.

import { chart, legend, line, percentTick, roundTicks } from "../charts/frame.js";
import { period, timeAxis } from "../charts/time.js";
import { address } from "../core/address.js";
import { card, figure } from "../core/components.js";
import { h, svg } from "../core/dom.js";
import { count, percent, plural } from "../core/format.js";
import { STATES } from "../quality/promise.js";
import { interval, noData } from "../quality/trends.js";

const HEIGHT = 240;
const LABEL_WIDTH = 26; // A mark that is closer than this to the last labelled one has no label.
const ENOUGH_DECISIONS = 100; // A headline's share takes in more steps until it has these.

/** @typedef {{ at: number, kind: "promotion" | "rollback", version: number | null }} Mark It is served from then on. */

/** @param {Api.Point[]} points */
function toPeople(points) {
  const sum = (/** @type {"decisions" | "arrivals"} */ key) => points.reduce((total, point) => total + point[key], 0);
  const decisions = sum("decisions");
  // The queue also gets the cases of requests that name another version.
  return { decisions, share: decisions ? Math.min(sum("arrivals") / decisions, 1) : null };
}

/** @param {Api.Point[]} points */
function leading(points) {
  const last = points.findIndex((_, i) => toPeople(points.slice(0, i + 1)).decisions >= ENOUGH_DECISIONS);
  return toPeople(last < 0 ? points : points.slice(0, last + 1));
}

/** @param {LearningPage} page */
export function headline({ model, learning, quality, versions }) {
  const { series, live, audited_error_rate: audited } = quality;
  const [first, last] = [leading(series), leading(series.toReversed())];
  const promoted = learning.runs.filter((run) => run.promoted_at).length;
  const bound = live?.policy.max_error_rate;
  return h(
    "dl.figures",
    figure(
      "Sent to people",
      percent(last.share),
      last.decisions ? `Of the last ${plural(last.decisions, "decision")}` : "No decision in this period",
      first.decisions + last.decisions <= quality.decisions &&
        first.share !== null &&
        h("span.basis", `${percent(first.share)} of the first ${count(first.decisions)} in this period`),
    ),
    figure(
      "Audited error rate",
      percent(audited?.estimate),
      audited ? `${interval(audited)}, in this period` : "Not known yet",
    ),
    live &&
      figure(
        "Live promise",
        STATES[live.state],
        bound !== undefined && `At most ${percentTick(bound)} wrong, plus an allowance`,
        h("a.basis", { href: address("quality", model) }, "See the promise"),
      ),
    figure(
      "Served",
      `Version ${versions.find((one) => one.served)?.version ?? "unknown"}`,
      `${plural(learning.labels, "label")}, ${plural(promoted, "promotion")}`,
    ),
  );
}

/** @param {LearningPage} page */
export function peopleCard({ learning, quality, inForce }) {
  if (!quality.decisions) return card("Sent to people", null, noData("No decision was made in this period."));
  const series = quality.series.slice(quality.series.findIndex((point) => point.decisions));
  const ms = quality.step * 1000;
  const starts = series.map(({ start }) => Date.parse(start));
  const stops = starts.map((start) => start + ms / 2);
  const shares = series.map((point) => toPeople([point]).share);
  const rejected = series.map((point) => point.reject_rate);
  const marks = marksOf(learning.runs).filter(({ at }) => at >= starts[0]);
  /** @param {Mark["kind"]} kind */
  const has = (kind) => marks.some((mark) => mark.kind === kind);

  const { element } = chart("The share sent to people over time", HEIGHT, (width) => ({
    x: timeAxis(starts[0], starts[starts.length - 1] + ms, width),
    y: { ticks: roundTicks(Math.max(...[...shares, ...rejected].map(Number), 0.01), 5), format: percentTick },
    marks: (scales) => {
      /** @param {(number | null)[]} values A step without decisions has no share, and the line passes over it. */
      const points = (values) => values.flatMap((v, i) => (v === null ? [] : [[scales.x(stops[i]), scales.y(v)]]));
      const people = points(shares);
      const [left, right] = [people[0][0], people[people.length - 1][0]];
      return [
        svg("path.area", { d: line([[left, scales.bottom], ...people, [right, scales.bottom]]) }),
        drawMarks(marks, scales),
        svg("path.rejected", { d: line(points(rejected)) }),
        svg("path.line", { d: line(people) }),
        people.map(([cx, cy]) => svg("circle.point", { cx, cy, r: people.length > 1 ? 2.5 : 3.5 })),
      ];
    },
    stops,
    tip: (i) => [
      period(starts[i], ms),
      ...(series[i].decisions
        ? [`${percent(shares[i])} of ${plural(series[i].decisions, "decision")}`, `${percent(rejected[i])} rejected`]
        : ["No decisions"]),
      ...marks
        .filter(({ at }) => at >= starts[i] && at < starts[i] + ms)
        .map(({ kind, version }) => `${kind === "promotion" ? "Promoted" : "Rolled back to"} version ${version}`),
    ],
  }));
  return card(
    "Sent to people",
    legend([
      ["whole", "Rejected or audited"],
      ["rejected", "Rejected"],
      has("promotion") && ["promotion", "Promotion"],
      has("rollback") && ["rollback", "Rollback"],
    ]),
    element,
    inForce.settings.machine_seconds > 0 && h("p.footnote", "This includes the cases that machine reviewers answered."),
  );
}

/**
 * The oldest first.
 * @param {Api.LearningRun[]} runs
 * @returns {Mark[]}
 */
function marksOf(runs) {
  /** @type {(time: string | null, kind: Mark["kind"], version: number | null) => Mark[]} */
  const mark = (time, kind, version) => (time ? [{ at: Date.parse(time), kind, version }] : []);
  return runs
    .flatMap(({ promoted_at: promoted, changed_at: changed, state, version, base }) => [
      ...mark(promoted, "promotion", version),
      ...mark(state === "rolled_back" ? changed : null, "rollback", base),
    ])
    .sort((a, b) => a.at - b.at);
}

/**
 * @param {Mark[]} marks
 * @param {Scales} scales
 */
function drawMarks(marks, { x: scale, top, bottom }) {
  let labelled = -Infinity;
  return marks.map(({ at, kind, version }) => {
    const x = scale(at);
    const fits = x - labelled >= LABEL_WIDTH;
    if (fits) labelled = x;
    return [
      svg(`line.${kind}`, { x1: x, x2: x, y1: top - 4, y2: bottom }),
      fits && svg(`text.${kind}`, { x, y: top - 8, "text-anchor": "middle" }, `v${version}`),
    ];
  });
}
