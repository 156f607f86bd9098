// Compares a feature's value with the values that the model was trained on.

import { number, percent } from "../core/format.js";

const RARE = 0.02;
/** @type {Record<string, string>} */
const BOOLEAN_SPELLINGS = {
  true: "true",
  t: "true",
  yes: "true",
  y: "true",
  1: "true",
  false: "false",
  f: "false",
  no: "false",
  n: "false",
  0: "false",
};

/**
 * A version with no model has seen no rows, so its features have none.
 * @param {object} feature
 */
export const hasFigures = (feature) => "usual" in feature || "shares" in feature;

/**
 * @param {Api.Feature} feature
 * @param {Api.Scalar} value
 * @returns {Comparison}
 */
export function compareWithTraining(feature, value) {
  if (!hasFigures(feature)) return {};
  switch (feature.type) {
    case "number":
      return ofNumber(feature, value);
    case "date":
      return ofDate(feature, value);
    case "category":
      return ofCategory(feature, value);
    case "boolean":
      return ofBoolean(feature, value);
    default:
      return {};
  }
}

/**
 * @param {Api.NumberFeature} feature
 * @param {Api.Scalar} sent
 * @returns {Comparison}
 */
function ofNumber({ minimum, maximum, usual: [low, high] }, sent) {
  const value = sent === null ? null : Number(sent);
  const strong = value !== null && (value < minimum || value > maximum);
  const usual = low === high ? number(low) : `${number(low)} to ${number(high)}`;
  return {
    usual: strong ? `never ${value < minimum ? `below ${number(minimum)}` : `above ${number(maximum)}`}` : usual,
    flag: value !== null && ((value < low && "low") || (value > high && "high")),
    strong,
    gauge: gauge(minimum, low, high, maximum, value),
  };
}

/**
 * A date is never flagged, because new dates are always later than those in training.
 * @param {Api.DateFeature} feature
 * @param {Api.Scalar} sent
 * @returns {Comparison}
 */
function ofDate({ minimum, maximum, usual: [low, high] }, sent) {
  /** @param {string} text */
  const time = (text) => Date.parse(/[T ][\d:.]+$/.test(text) ? `${text}Z` : text);
  const value = typeof sent === "string" && !Number.isNaN(time(sent)) ? time(sent) : null;
  const length = time(high) - time(low) > 365 * 86_400_000 ? 7 : 10; // Show months for a long range, else days.
  return {
    usual: `${low.slice(0, length)} to ${high.slice(0, length)}`,
    gauge: gauge(time(minimum), time(low), time(high), time(maximum), value),
  };
}

/**
 * @param {number} minimum
 * @param {number} low
 * @param {number} high
 * @param {number} maximum
 * @param {number | null} value
 */
function gauge(minimum, low, high, maximum, value) {
  /** @param {number} x */
  const place = (x) => (maximum > minimum ? (x - minimum) / (maximum - minimum) : 0.5 + Math.sign(x - minimum) / 2);
  return { from: place(low), to: place(high), at: value === null ? null : place(value) };
}

/**
 * @param {Api.CategoryFeature} feature
 * @param {Api.Scalar} sent
 * @returns {Comparison}
 */
function ofCategory({ categories, shares }, sent) {
  if (sent === null) return {};
  const text = `${sent}`.trim().normalize("NFC");
  const caseless = /^(true|false)$/i.test(text);
  const index = categories.findIndex((name) =>
    caseless ? name.toLowerCase() === text.toLowerCase() : name.trim() === text,
  );
  if (index < 0) {
    if (!text) return {};
    const hadRare = shares.reduce((sum, share) => sum + share, 0) < 1 - 1e-9;
    return { usual: hadRare ? "rare or new" : "never seen", flag: "rare", strong: !hadRare };
  }
  return {
    usual: `in ${percent(shares[index])} of rows`,
    flag: shares[index] < RARE && "rare",
    gauge: { from: 0, to: shares[index] },
  };
}

/**
 * @param {Api.CategoryFeature} feature
 * @param {Api.Scalar} sent
 * @returns {Comparison}
 */
function ofBoolean(feature, sent) {
  const text = `${sent}`.trim().toLowerCase();
  // The service accepts more spellings than these, so an unknown spelling is not flagged.
  if (!Object.hasOwn(BOOLEAN_SPELLINGS, text)) return { usual: `true in ${percent(feature.shares[1])}` };
  return ofCategory(feature, BOOLEAN_SPELLINGS[text]);
}
