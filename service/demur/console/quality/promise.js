// A live promise: how it stands, and its course since it began.

import { chart, legend, line, percentTick, roundTicks } from "../charts/frame.js";
import { card, figure } from "../core/components.js";
import { h, quoted, svg } from "../core/dom.js";
import { count, dateTime, number, percent, plural } from "../core/format.js";
import { noData } from "./trends.js";

const HEIGHT = 190;
const MOST_THRESHOLDS = 8;
export const STATES = { holding: "Holding", recovering: "Recovering", blind: "Blind" };
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
/** @param {number} n An estimate, or a share of a count. */
const cases = (n) => count(Math.round(n));

/**
 * @param {Api.Quality} quality
 * @param {string[]} classes
 */
export function promiseCard({ live }, classes) {
  if (!live) return null;
  const counted = Object.keys(live.policy).some((key) => key.includes("error_rate")) ? "Errors" : "Rejections";
  const estimated = live.confidence < 1;
  const element = card(
    "Live promise",
    `Since ${dateTime(live.since)}`,
    h("p.promise-action", h(`strong.promise-state.${live.state}`, STATES[live.state]), " ", live.action),
    h("p.muted", live.promise),
    live.closest_class !== null &&
      h("p.muted", "The counts below are those of ", quoted(live.closest_class), ", which has the largest debt."),
    h(
      "dl.figures",
      figure(counted, cases(live.counted), estimated ? "Estimated from labels" : "An exact count"),
      figure("Allowed by the bound", cases(live.allowed), allowedNote(live)),
      figure("Allowance", cases(live.allowance), allowanceNote(live)),
      figure("Audit chance", percent(live.audit_chance), `${plural(live.audits, "audit")} so far`),
    ),
    live.series.length > 1
      ? h("div.promise-charts", balanceChart(live, counted), thresholdChart(live, classes), peopleChart(live))
      : noData("The charts begin after 200 decisions, in at least two requests."),
  );
  element.classList.add("promise");
  return element;
}

/** @param {Api.Live} live */
function allowedNote({ policy, decisions, rejected, closest_class: closest }) {
  if ("max_error_rate" in policy) return `In ${plural(decisions - rejected, "accepted decision")}`;
  return `${closest === null ? "In" : "For this class, in"} ${plural(decisions, "decision")}`;
}

/** @param {Api.Live} live */
function allowanceNote({ unchecked, allowance, first_allowance: first }) {
  if (allowance <= first) return "As at the start";
  return `${cases(first)} at the start${unchecked > 0 ? `; about ${plural(unchecked, "decision")} await labels` : ""}`;
}

/**
 * @param {Api.Live} live
 * @param {string} counted
 */
function balanceChart({ series }, counted) {
  /** @type {Record<string, number[]>} */
  const lines = {
    limit: series.map((point) => point.allowed + point.allowance),
    allowed: series.map((point) => point.allowed),
    first: series.map((point) => point.counted),
  };
  return course(
    `${counted} against what is allowed`,
    [
      ["first", counted],
      ["allowed", "Allowed"],
      ["limit", "With the allowance"],
    ],
    series,
    Object.entries(lines),
    { ticks: roundTicks(Math.max(...Object.values(lines).flat(), 1), 4, 1), format: compact },
    (point) => [`${counted}: ${cases(point.counted)}`, `Allowed: ${cases(point.allowed)} + ${cases(point.allowance)}`],
  );
}

/** @param {Api.Live} live */
function peopleChart({ series }) {
  const people = series.map((point) => point.review_rate);
  return course(
    "Sent to people",
    [
      ["first", "With audits"],
      ["allowed", "Rejected"],
    ],
    series,
    [
      ["allowed", series.map((point) => point.reject_rate)],
      ["first", people],
    ],
    { ticks: roundTicks(Math.max(...people, 0.01), 5), format: percentTick },
    (point) => [`${percent(point.review_rate)} to people`, `${percent(point.reject_rate)} rejected`],
  );
}

/**
 * Thresholds are log-odds. They are drawn as the confidence that a label needs, which also gives infinity a place.
 * @param {Api.Live} live
 * @param {string[]} classes
 */
function thresholdChart({ series }, classes) {
  const kinds = ["first", "second", "allowed"];
  const values = series.map((point) => confidences(point.thresholds));
  const lines = values[0].map((_, k) => values.map((each) => each[k] ?? 0));
  const byClass = lines.length > 1 && lines.length <= classes.length;
  const costs = series[0].thresholds.kind === "safety";
  const title = costs ? "Threshold, as 1 − the expected cost" : "Threshold, as the confidence that a label needs";
  return course(
    title,
    byClass && lines.length <= kinds.length && lines.map((_, k) => [kinds[k], `Class “${classes[k]}”`]),
    series,
    lines.map((each, k) => [kinds[k % kinds.length], each]),
    { ticks: [0, 0.25, 0.5, 0.75, 1], format: percentTick },
    (point) =>
      confidences(point.thresholds).map(
        (share, k) => `${byClass ? `${classes[k]}: ` : ""}${costs ? number(share) : percent(share)}`,
      ),
  );
}

/** @param {Api.Thresholds} rule */
function confidences({ kind, threshold, thresholds, lower, upper }) {
  /** @param {number | string | undefined} value JSON has no infinity, so that comes as "inf" or "-inf". */
  const parse = (value) => Number(String(value).replace("inf", "Infinity"));
  if (kind === "safety") return [Math.max(1 - Math.exp(-parse(threshold)), 0)];
  const odds = kind === "band" ? [-parse(lower), parse(upper)] : (thresholds ?? [threshold]).map(parse);
  return odds.slice(0, MOST_THRESHOLDS).map((value) => 1 / (1 + Math.exp(-value)));
}

/**
 * Live control moves by counts, so its charts run along the decisions. A tooltip gives the time.
 * @param {string} title
 * @param {[string, string][] | false} keys
 * @param {Api.LivePoint[]} series
 * @param {[string, number[]][]} lines
 * @param {ChartSpec["y"]} y
 * @param {(point: Api.LivePoint) => string[]} tip
 */
function course(title, keys, series, lines, y, tip) {
  const stops = series.map((point) => point.decisions);
  const last = stops[stops.length - 1];
  const { element } = chart(title, HEIGHT, (width) => ({
    x: {
      domain: [0, last],
      ticks: roundTicks(last, Math.max(Math.floor(width / 90), 2), 1)
        .filter((tick) => tick <= last)
        .map((tick) => [tick, compact(tick)]),
    },
    y,
    marks: (scales) =>
      lines.map(([kind, values]) =>
        svg(`path.course.${kind}`, { d: line(values.map((value, i) => [scales.x(stops[i]), scales.y(value)])) }),
      ),
    stops,
    tip: (i) => [`${dateTime(series[i].at)}, version ${series[i].version}`, ...tip(series[i])],
  }));
  return h("section", h("h3", title), h("p.keys", keys && legend(keys)), element, h("p.axis-title.x", "Decisions"));
}
