// Each reviewer's error rate, time and confusions, and who stands out from the others.

import { h, quoted } from "../core/dom.js";
import { count, duration, percent, plural, UNKNOWN } from "../core/format.js";
import { card, notice, numeric, table } from "../core/components.js";
import { interval, noData } from "./trends.js";

const FEW_CHECKS = 10;
const CONFUSIONS_SHOWN = 2;
/** @type {Record<string, string>} */
const SOURCES = {
  known_answers: "known answers",
  votes: "put to a vote",
  audits: "audited",
  feedback: "with feedback",
  admins: "checked by admins",
};

/**
 * A notice for each way in which someone stands out.
 * @param {Api.Quality} quality
 */
export function reviewerNotices({ reviewers }) {
  /** @type {(how: "errors" | "slow", text: string) => Child} */
  const about = (how, text) => {
    const names = reviewers.filter((one) => one.stands_out.includes(how)).map((one) => h("bdi", one.name));
    return names.length > 0 && notice("warn", text, ...names.flatMap((name, i) => [i ? ", " : "", name]), ".");
  };
  return [
    about("errors", "Wrong at least twice as often as the other reviewers: "),
    about("slow", "At least twice as slow as the other reviewers: "),
  ];
}

/** @param {Api.Quality} quality */
export function reviewersCard({ reviewers, agreement, targets }) {
  const element = reviewers.length
    ? card(
        "Reviewers",
        "With 95% intervals",
        reviewersTable(reviewers, targets),
        h("p.footnote", reviewers.some((one) => one.error_rate) ? ON_SOURCES : ON_NO_SOURCES, " ", onVotes(agreement)),
      )
    : card("Reviewers", null, noData("Nobody gave a verdict in this period."));
  element.classList.add("reviewers");
  return element;
}

const ON_SOURCES =
  "Known answers, votes and audits are random samples, so they are unbiased. Admins and complaints look where errors are, so they show only that the rate is at least so high.";
const ON_NO_SOURCES = "To measure error rates, add known answers and set known_answer_rate, or set confirm_audits.";

/** @param {Api.Agreement | null} agreement */
const onVotes = (agreement) =>
  agreement
    ? `Two reviewers agree in ${percent(agreement.estimate)} (${interval(agreement)}) of ${plural(agreement.pairs, "pair")} of verdicts.`
    : "Agreement is known once two reviewers judge the same case, as with verdicts_needed = 2.";

/**
 * @param {Api.ReviewerFigures[]} reviewers
 * @param {Api.Targets} targets
 */
function reviewersTable(reviewers, targets) {
  const most = Math.max(reviewers[0].verdicts, 1);
  /** @param {Api.ReviewerFigures} one */
  const isAboveTarget = (one) => one.machine && (one.error_rate?.lower ?? 0) > targets.max_machine_error_rate;
  /** @param {Api.ReviewerFigures} one */
  const row = (one) => [
    [
      h("bdi", one.name),
      one.machine && h("span.pill.plain", "machine"),
      isAboveTarget(one) && h("span.pill.bad", "Above target"),
      one.stands_out.includes("errors") && h("span.pill.bad", "Often wrong"),
      one.stands_out.includes("slow") && h("span.pill.warn", "Slow"),
    ],
    [h("span.bar", { "--share": one.verdicts / most }), h("span.beside-bar", count(one.verdicts))],
    one.median_seconds !== null && one.median_seconds < 1 ? "<1\u00a0s" : duration(one.median_seconds),
    errorRate(one),
    evidence(one),
    confusions(one),
    one.agreement === null ? UNKNOWN : [percent(one.agreement), h("span.muted", ` of ${count(one.pairs)}`)],
    count(one.overturned),
  ];
  return table(
    "Reviewers",
    [
      "Name",
      numeric("Verdicts"),
      numeric("Median time"),
      numeric("Error rate"),
      "Found wrong",
      "Confuses",
      numeric("Agrees"),
      numeric("Overturned"),
    ],
    reviewers.toSorted((a, b) => b.stands_out.length - a.stands_out.length).map(row),
  );
}

/**
 * A rate from a handful of cases is left out, since people would read it and not its interval.
 * @param {Api.ReviewerFigures} one
 */
function errorRate({ error_rate: rate, error_rate_unbiased: unbiased, sources, verdicts }) {
  if (!rate) return UNKNOWN;
  const checked = Object.values(sources).reduce((sum, each) => sum + (each.unbiased ? each.checked : 0), 0);
  if ((unbiased ? checked : verdicts) < FEW_CHECKS) return h("span.muted", "Too few to say");
  return [!unbiased && "at least ", percent(rate.estimate), h("span.muted.basis", interval(rate))];
}

/** @param {Api.ReviewerFigures} one */
function evidence({ sources }) {
  const lines = Object.entries(sources).map(([source, { errors, checked, unbiased }]) =>
    h(
      "span.basis",
      `${count(errors)} of ${count(checked)} ${SOURCES[source] ?? source}`,
      !unbiased && h("span.muted", " (biased)"),
    ),
  );
  return lines.length ? lines : UNKNOWN;
}

/**
 * One slip is no confusion.
 * @param {Api.ReviewerFigures} one
 */
function confusions(one) {
  const lines = one.confusions
    .filter(({ verdicts }) => verdicts > 1)
    .slice(0, CONFUSIONS_SHOWN)
    .map((each) =>
      h("span.basis", quoted(each.given), " for ", quoted(each.true), h("span.muted", ` ×${count(each.verdicts)}`)),
    );
  return lines.length ? lines : UNKNOWN;
}
