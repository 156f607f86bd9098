// How much of the audited error rate may be the reviewers' own mistakes.

import { h } from "../core/dom.js";
import { count, percent, plural } from "../core/format.js";

const MANY_UNCONFIRMED = 0.5; // of the disputed audits

/** @param {Api.Quality} quality */
export function noiseFootnote({ audit_noise: noise, audited_error_rate: audited }) {
  if (!noise || !audited) return null;
  const slips = noise.reviewer_error_rate;
  const own = slips
    ? [
        `Reviewers are wrong in ${percent(slips.estimate)} of verdicts.`,
        audited.estimate > 0 &&
          ` Of the audited ${percent(audited.estimate)}, about ${percent(noise.estimate)} may be their own, and at most ${percent(noise.at_most)}.`,
      ]
    : "Reviewers’ own mistakes count as the model’s, and nothing has measured them yet.";
  const disputes =
    noise.disputed > 0 &&
    ` Of ${plural(noise.disputed, "audit")} that disagreed with the model, other reviewers dismissed ${count(noise.dismissed)}, and ${count(noise.unconfirmed)} got no label yet.`;
  return h("p.footnote", own, disputes);
}

/**
 * The text of a notice, if most disputes have no second opinion.
 * @param {Api.Quality} quality
 */
export const unconfirmedCaveat = ({ audit_noise: noise }) =>
  noise !== null &&
  noise.unconfirmed > MANY_UNCONFIRMED * noise.disputed &&
  `${plural(noise.unconfirmed, "audit")} disagreed with the model and got no second opinion yet, so the error rate may be near the top of its interval. Another reviewer or an admin can settle them.`;
