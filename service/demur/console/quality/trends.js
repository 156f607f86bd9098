// A model's figures over time.

import { chart, legend, line, percentTick, roundTicks, referenceLine } from "../charts/frame.js";
import { period, timeAxis } from "../charts/time.js";
import { h, svg } from "../core/dom.js";
import { count, percent, plural } from "../core/format.js";
import { card } from "../core/components.js";
import { changeMarkers } from "./markers.js";

const HEIGHT = 210;

/** @typedef {(scales: Scales, middles: number[], barWidth: number) => Child} Marks */

/** @param {Api.Estimate} estimate */
export const interval = ({ lower, upper }) => `${percent(lower)} to ${percent(upper)}`;

/** @param {Api.Quality} quality */
export function rejectRateCard(quality) {
  const target = quality.targets.max_reject_rate;
  if (!quality.decisions) return card("Reject rate", null, noData("No decision was made in this period."));
  const rates = quality.series.map((point) => point.reject_rate);
  /** @type {Marks} */
  const marks = (scales, middles) => {
    // A period without decisions has no rate, so the line breaks there.
    /** @type {number[][][]} */
    const runs = [[]];
    rates.forEach((rate, i) =>
      rate === null ? runs.push([]) : runs[runs.length - 1].push([middles[i], scales.y(rate)]),
    );
    /** @param {number[][]} run */
    const draw = (run) =>
      run.length === 1
        ? svg("circle.point", { cx: run[0][0], cy: run[0][1], r: 3.5 })
        : [
            svg("path.area", {
              d: line([[run[0][0], scales.bottom], ...run, [run[run.length - 1][0], scales.bottom]]),
            }),
            svg("path.line", { d: line(run) }),
          ];
    return [runs.filter((run) => run.length).map(draw), referenceLine("target", target, scales)];
  };
  /** @param {Api.Point} point */
  const tip = (point) =>
    point.decisions ? [`${percent(point.reject_rate)} of ${plural(point.decisions, "decision")}`] : ["No decisions"];
  return card(
    "Reject rate",
    legend([changesLegend(quality), target !== null && ["target", `Target ${percent(target)}`]]),
    overTime(
      "Reject rate over time",
      quality,
      shares(Math.max(...rates.map((rate) => rate ?? 0), target ?? 0)),
      marks,
      tip,
    ),
  );
}

/** @param {Api.Quality} quality */
export function errorRateCard(quality) {
  const { audited_error_rate: whole, targets } = quality;
  if (!whole) {
    const why = quality.audits.open
      ? `${plural(quality.audits.open, "audit")} in the queue will give the first figure.`
      : quality.feedback
        ? "It takes feedback on this period’s decisions. If the truth comes late, choose a longer period."
        : "It takes verdicts on audits: accepted decisions drawn at random, as the setting audit_rate says.";
    return card("Audited error rate", null, noData("Not known yet. ", why));
  }
  const rates = quality.series.map((point) => point.audited_error_rate);
  // A period with few audits has a very wide interval. The axis uses the median upper end, and clips the rest.
  const uppers = rates
    .filter(Boolean)
    .map(({ upper }) => upper)
    .sort((a, b) => a - b);
  const most = Math.max(
    ...rates.map((rate) => rate?.estimate ?? 0),
    uppers[uppers.length >> 1] ?? 0,
    whole.upper,
    targets.max_error_rate ?? 0,
  );
  const axis = shares(most);
  /** @type {Marks} */
  const marks = (scales, middles, width) => {
    const { y, top } = scales;
    /** @type {(rate: Api.Estimate, i: number) => Child} */
    const draw = (rate, i) => {
      const x = middles[i];
      return [
        svg("path.interval", {
          d: line([
            [x, y(rate.lower)],
            [x, y(rate.upper)],
          ]),
        }),
        rate.upper > Math.max(...axis.ticks) &&
          svg("path.interval.clipped", {
            d: line([
              [x - 3, top + 1],
              [x, top - 3],
              [x + 3, top + 1],
            ]),
          }),
        svg("circle.point", { cx: x, cy: y(rate.estimate), r: Math.min(Math.max(width / 2, 2), 3) }),
      ];
    };
    return [
      rates.map((rate, i) => rate && draw(rate, i)),
      referenceLine("whole", whole.estimate, scales),
      referenceLine("target", targets.max_error_rate, scales),
    ];
  };
  /** @param {Api.Point} point */
  const tip = ({ audited_error_rate: rate }) =>
    rate
      ? [
          `${percent(rate.estimate)} (${interval(rate)})`,
          `${count(rate.errors)} wrong in ${plural(rate.audits, quality.feedback ? "true label" : "audit")}`,
        ]
      : [quality.feedback ? "No true labels" : "No audits"];
  return card(
    "Audited error rate",
    legend([
      ["interval", "95% interval"],
      ["whole", "Whole period"],
      targets.max_error_rate !== null && ["target", `Target ${percent(targets.max_error_rate)}`],
    ]),
    overTime("Audited error rate over time", quality, axis, marks, tip),
  );
}

/** @param {Api.Quality} quality */
export function flowChart(quality) {
  const most = Math.max(...quality.series.flatMap((point) => [point.arrivals, point.verdicts]));
  if (!most) return noData("No case arrived or was judged in this period.");
  /** @type {Marks} */
  const marks = ({ y, bottom }, middles, width) => {
    /** @type {(kind: string, x: number, n: number) => Child} */
    const bar = (kind, x, n) =>
      n > 0 && svg(`rect.${kind}`, { x, width: width / 2, y: y(n), height: bottom - y(n), rx: 1 });
    return quality.series.map((point, i) => [
      bar("arrivals", middles[i] - width / 2, point.arrivals),
      bar("verdicts", middles[i], point.verdicts),
    ]);
  };
  /** @param {Api.Point} point */
  const tip = (point) => [`${count(point.arrivals)} arrived`, plural(point.verdicts, "verdict")];
  return overTime(
    "Arrivals and verdicts over time",
    quality,
    { ticks: roundTicks(most, 4, 1), format: compact },
    marks,
    tip,
    HEIGHT + 50,
  );
}

/** @param {...string} text */
export const noData = (...text) => h("p.no-data", text);

/** @type {(quality: Api.Quality) => [string, string] | false} */
const changesLegend = ({ revisions }) => revisions.length > 0 && ["revision", "Settings changed"];
const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
/** @param {number} most */
const shares = (most) => ({ ticks: roundTicks(Math.min(Math.max(most * 1.05, 0.01), 1), 5), format: percentTick });

/**
 * A chart of the quality series, with the changes of settings. `marks` is given the x position of each period's middle.
 * @param {string} label
 * @param {Api.Quality} quality
 * @param {ChartSpec["y"]} y
 * @param {Marks} marks
 * @param {(point: Api.Point) => string[]} tip
 */
function overTime(label, { series, step, revisions }, y, marks, tip, height = HEIGHT) {
  const ms = step * 1000;
  const starts = series.map(({ start }) => Date.parse(start));
  const stops = starts.map((start) => start + ms / 2);
  const [first, last] = [starts[0], starts[starts.length - 1] + ms];
  /** @param {Api.Revision} revision */
  const place = ({ at }) => Math.min(Math.max((Date.parse(at) - first) / (last - first), 0), 1);
  /** @param {Scales} scales */
  const changeLines = ({ left, right, bottom }) =>
    revisions.map((revision) => {
      const x = left + place(revision) * (right - left);
      return svg("line.revision", { x1: x, x2: x, y1: 0, y2: bottom });
    });
  const { element } = chart(label, height, (width) => ({
    x: timeAxis(first, last, width),
    y,
    marks: (scales) => [
      changeLines(scales),
      marks(scales, stops.map(scales.x), Math.min((0.76 * (scales.right - scales.left)) / series.length, 24)),
    ],
    stops,
    tip: (i) => [period(starts[i], ms), ...tip(series[i])],
  }));
  return [revisions.length > 0 && changeMarkers(revisions, place, label), element];
}
