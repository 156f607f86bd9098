// The kinds of policy that the user can try.

import { percentTick } from "../charts/frame.js";
import { tomlValue } from "./toml.js";

/**
 * @typedef {object} Kind
 * @property {string} title
 * @property {string} about
 * @property {(point: Api.CurvePoint) => number | null} [at] The value that comes nearest to a point of the curve.
 */

/** @type {Record<Api.PolicyKind, Kind>} */
export const KINDS = {
  cost: {
    title: "Cost of a review",
    about: "What a review costs, if a wrong label costs 1. The lower it is, the more goes to people.",
    at: (point) => point.cost,
  },
  max_reject_rate: {
    title: "Review budget",
    about: "Reject at most this share of all cases.",
    at: (point) => 1 - point.coverage,
  },
  max_error_rate: {
    title: "Error bound",
    about: "Reject as little as keeps the share of wrong labels among the accepted under this.",
    at: (point) => point.error_rate,
  },
  max_class_reject_rates: {
    title: "Budget per class",
    about: "Reject at most this share of each true class.",
  },
  max_class_error_rates: {
    title: "Errors per class",
    about: "Accept at most this share of each true class with a wrong label.",
  },
};

export const KIND_NAMES = /** @type {Api.PolicyKind[]} */ (Object.keys(KINDS));
const STARTING_CLASS_BOUNDS = { max_class_reject_rates: 0.1, max_class_error_rates: 0.02 };

/** @type {(kind: Api.PolicyKind) => kind is Api.PerClassKind} */
export const isPerClass = (kind) => kind in STARTING_CLASS_BOUNDS;

/** @param {Api.Policy} policy */
export const kindOf = (policy) => KIND_NAMES.filter((kind) => kind in policy)[0];

/**
 * A policy in a few words, such as "Error bound 1% (95% sure)". Policies that differ never read the same.
 * @param {Api.Policy} policy
 */
export function policyText(policy) {
  const kind = kindOf(policy);
  if (!kind) return tomlValue(policy);
  const { [kind]: value = 0, guarantee, ...rest } = policy;
  const bounds = Object.entries(value).map(
    ([name, share]) => `${name === "*" ? "others" : name} ${percentTick(share)}`,
  );
  const amount = typeof value !== "number" ? `(${bounds.join(", ")})` : kind === "cost" ? value : percentTick(value);
  const others = Object.entries(rest).map(([key, inner]) => inner != null && `, ${key} = ${tomlValue(inner)}`);
  const sure = guarantee ? ` (${percentTick(guarantee)} sure)` : "";
  return `${KINDS[kind].title} ${amount}${sure}${others.filter(Boolean).join("")}`;
}

/**
 * Rounds up to three digits, so that a bound taken from a point of the curve still allows that point.
 * @param {number} value
 */
export function roundUp(value) {
  const near = +value.toPrecision(3);
  return near >= value - 1e-12 ? near : +(near + 10 ** (Math.floor(Math.log10(value)) - 2)).toPrecision(3);
}

/**
 * The first policy to show for a kind: the served one if it has that kind, or else one with a similar effect.
 * @param {Api.PolicyKind} kind
 * @param {Api.Policy} served
 * @param {Api.Expected} expected
 * @returns {Api.Policy}
 */
export function startingPolicy(kind, served, expected) {
  if (kind === kindOf(served)) return served;
  if (isPerClass(kind)) return { [kind]: { "*": STARTING_CLASS_BOUNDS[kind] } };
  const value = {
    cost: 0.2,
    max_reject_rate: (expected.rows ? expected.reject_rate : null) ?? 0.1,
    max_error_rate: expected.error_rate || 0.01,
  }[kind];
  const keepsCosts = served.error_costs && kind !== "max_error_rate";
  return { [kind]: roundUp(value), ...(keepsCosts && { error_costs: served.error_costs }) };
}
