// What the audited error rate does not cover, what else is known of errors, and why decisions were rejected.

import { card, numeric, table } from "../core/components.js";
import { h } from "../core/dom.js";
import { count, percent, plural, UNKNOWN } from "../core/format.js";
import { icon } from "../core/icons.js";
import { noiseFootnote, unconfirmedCaveat } from "./audit-noise.js";
import { interval, noData } from "./trends.js";
import { REASONS } from "../core/reasons.js";

const MANY_UNANSWERED = 0.1;

/**
 * The notices without which the headline figures would mislead.
 * @param {Api.Quality} quality
 */
export function caveats(quality) {
  const { accepted, unmeasured, audits, audited_error_rate: audited, reported_error_rate: reported } = quality;
  const failed = quality.reasons.model_error;
  const texts = [
    failed > 0 && `The model failed on ${plural(failed, "decision")}. The service’s log has the cause.`,
    unmeasured > 0 &&
      `${count(unmeasured)} of ${plural(accepted, "accepted decision")} (${percent(unmeasured / accepted)}) had no chance of an audit, since audit_rate was 0. The audited error rate says nothing of them.`,
    // The reported errors are a floor, however the feedback was chosen.
    reported &&
      reported.at_least > (audited?.upper ?? quality.targets.max_error_rate ?? 1) &&
      `Feedback reports that at least ${percent(reported.at_least)} of the accepted labels are wrong, which is more than ${audited ? "the audits show" : "the target"}.`,
    audits.unanswered > MANY_UNANSWERED * (audits.answered + audits.unanswered) &&
      `${plural(audits.unanswered, "audit")} expired or lost their data before a verdict. If those were the cases that went wrong, the audited error rate is too low.`,
    unconfirmedCaveat(quality),
  ];
  return texts.filter(Boolean).map((text) => h("div.notice.warn", icon("warning"), h("p", text)));
}

/** @param {Api.Quality} quality */
export function evidenceCard(quality) {
  const { audits, audited_error_rate: audited, reported_error_rate: reported } = quality;
  if (!quality.accepted) return card("What is known of errors", null, noData("Nothing was accepted in this period."));
  /** @type {(title: string, rate: number | null | undefined, basis: string) => Child[]} */
  const row = (title, rate, basis) => [[title, h("span.muted.basis", basis)], rate == null ? UNKNOWN : percent(rate)];
  const rows = [
    row(
      quality.feedback ? "Feedback and audits together" : "Audits",
      audited?.estimate,
      `${audited ? `${interval(audited)}. ` : ""}${count(audits.answered)} ${quality.feedback ? "audits " : ""}answered, ${count(audits.open)} open, ${count(audits.unanswered)} unanswered.`,
    ),
    row(
      "Feedback from callers",
      reported?.estimate,
      reported
        ? `${count(reported.errors)} wrong in ${plural(reported.labels, "reported label")}, or ${percent(reported.at_least)} of all accepted. ${quality.feedback ? `${count(quality.feedback.awaited)} are still to come.` : "This is not a random sample."}`
        : "No true label was reported.",
    ),
    row("The model’s own estimate", quality.expected_error_rate, "It holds only while the model is well calibrated."),
  ];
  return card(
    "What is known of errors",
    null,
    table("Error rates by source", ["Source", numeric("Wrong")], rows),
    noiseFootnote(quality),
  );
}

/** @param {Api.Quality} quality */
export function reasonsCard({ reasons, rejected, decisions }) {
  if (!rejected) return card("Reasons for rejection", null, noData("Nothing was rejected in this period."));
  const shown = Object.entries(reasons).filter(([reason, n]) => n || reason !== "no_model");
  const rows = shown.map(([reason, n]) => [REASONS[reason]?.title ?? reason, count(n), percent(n / decisions)]);
  return card(
    "Reasons for rejection",
    null,
    table("Reasons for rejection", ["Reason", numeric("Decisions"), numeric("Of all")], rows),
  );
}
