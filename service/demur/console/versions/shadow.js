// The shadow beside the served version: how they compare, and the buttons that end the comparison.

import { ApiError } from "../core/api.js";
import { card, notice, numeric, table } from "../core/components.js";
import { h } from "../core/dom.js";
import { count, dateTime, number, percent, plural, sentence, UNKNOWN } from "../core/format.js";
import { gateNotice, watchedBeside } from "../learning/elsewhere.js";
import { interval, noData } from "../quality/trends.js";
import { changeList } from "../settings/revisions.js";
import { serving, stoppingShadow } from "./changes.js";
import { verdictNotice, whatIsMissing } from "./verdict.js";

/** @param {VersionsPage} page */
export function shadowCard(page) {
  const { shadow, comparison, learning, propose } = page;
  if (!shadow) {
    const about =
      "A shadow is another version that scores the same traffic and decides nothing. It shows whether that version is better before you promote it.";
    return card("Shadow", h("span.pill.plain", "None"), h("p.muted", about));
  }
  const known = comparison instanceof ApiError ? null : comparison;
  const passed = learning?.runs.some((run) => run.version === shadow && run.state === "ready");
  const promote = h(
    passed || known?.verdict === "better" ? "button.primary" : "button",
    { type: "button", onclick: () => propose?.(serving(page, shadow)) },
    watchedBeside(learning, shadow) ? "Roll back to the shadow…" : "Promote the shadow…",
  );
  const stop = h("button", { type: "button", onclick: () => propose?.(stoppingShadow(page)) }, "Stop the shadow…");
  return card(
    `Shadow: version ${shadow}`,
    known && `Since ${dateTime(known.since)}`,
    h(
      "div.comparison",
      gateNotice(learning, shadow),
      comparison instanceof ApiError && notice("warn", "The comparison cannot be read. ", sentence(comparison.message)),
      comparison === null && noData("The shadow is starting."),
      page.inForce.settings.review_everything &&
        notice("warn", "The comparison pauses while the emergency switch is on."),
      known && compared(known),
      propose && h("div.buttons", stop, promote),
    ),
  );
}

/** @param {Api.Comparison} comparison */
function compared(comparison) {
  const { served, shadow, decisions, agreement, labels, saving, review_cost: cost } = comparison;
  /** @type {(title: string, ...value: Child[]) => HTMLElement} */
  const fact = (title, ...value) => h("div", h("dt", title), h("dd", value));
  /** @param {Api.ComparedVersion} side */
  const errors = ({ error_rate: rate }) =>
    rate ? [h("strong", percent(rate.estimate)), h("span.muted.basis", interval(rate))] : UNKNOWN;
  const columns = ["Rate", numeric(`Served: version ${served.version}`), numeric(`Shadow: version ${shadow.version}`)];
  const rows = [
    ["Reject rate", ...[served, shadow].map((side) => h("strong", percent(side.reject_rate)))],
    [
      ["Error rate", h("span.muted.basis", "Among the accepted, with its 95% interval")],
      errors(served),
      errors(shadow),
    ],
  ];
  return [
    verdictNotice(comparison),
    comparison.verdict === "undecided" && h("div", h("h3", "Still missing"), changeList(whatIsMissing(comparison))),
    problems(comparison),
    h(
      "dl.facts",
      fact("Decisions scored", count(decisions)),
      fact("Agreement", percent(agreement)),
      fact("Labels", count(labels.answered)),
      labels.open > 0 && fact("Waiting for a label", count(labels.open)),
    ),
    table("Both versions, on the same decisions", columns, rows),
    saving &&
      h(
        "p.footnote",
        `In 1,000 decisions, the shadow ${savingText(saving)}, if a review costs ${number(cost)} of an error. `,
        "These limits are 95% sure, however often you look.",
      ),
  ];
}

/** @param {{ lower: number, upper: number }} saving */
function savingText({ lower, upper }) {
  const [least, most] = [lower, upper].map((limit) => number(1000 * Math.abs(limit)));
  if (lower >= 0) return `costs less, by ${least} to ${most} errors`;
  if (upper <= 0) return `costs more, by ${most} to ${least} errors`;
  return `may cost up to ${most} errors less, or up to ${least} errors more`;
}

/** @param {Api.Comparison} comparison */
function problems({ refused, dropped, last_problem: cause }) {
  const texts = [
    refused > 0 && `The shadow would refuse the requests of ${plural(refused, "decision")}. They count as rejected. `,
    dropped > 0 && `It did not score ${plural(dropped, "decision")}, because it was too slow or had failed.`,
    cause && h("code.cause", cause),
  ].filter(Boolean);
  return texts.length > 0 && notice("warn", texts);
}
