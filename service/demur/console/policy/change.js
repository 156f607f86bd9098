// Where a trial ends: an owner puts it in force, and anyone else copies its line for serving.toml.

import { get, path } from "../core/api.js";
import { copyButton } from "../core/clipboard.js";
import { card, notice, numeric, table } from "../core/components.js";
import { fill, h } from "../core/dom.js";
import { count, percent, UNKNOWN } from "../core/format.js";
import { changing, readSettings } from "../settings/calls.js";
import { isSame } from "../settings/revisions.js";
import { preview, warnings } from "./expected-rates.js";
import { policyText } from "./kinds.js";
import { tomlLine } from "./toml.js";

const INVALID = "Give every field a number in its range first.";
export const NO_RATES =
  "Every case goes to people for now. The policy applies from the first learnt version on, and its rates are known then.";

/**
 * `show` takes the trial, or null while a field is invalid, and whether the service could solve it.
 * @typedef {{ element: HTMLElement, show(trial: Api.Policy | null, solved: boolean): void }} Ending
 */

/**
 * @param {string} why Why the policy cannot be changed from here.
 * @returns {Ending}
 */
export function lineToCopy(why) {
  const code = h("code.line");
  const copy = copyButton("Copy", () => code.textContent);
  return {
    element: card("For serving.toml", copy, code, h("p.footnote", why)),
    show(trial, solved) {
      fill(code, trial ? tomlLine(trial) : INVALID);
      copy.disabled = !solved;
    },
  };
}

/**
 * @param {Api.Policy} served
 * @param {(trial: Api.Policy) => void} put
 * @returns {Ending}
 */
export function puttingInForce(served, put) {
  let shown = served;
  const [inForce, tried] = [h("dd", h("bdi", policyText(served))), h("dd")];
  const button = h("button.primary", { type: "button", onclick: () => put(shown) }, "Put in force…");
  const both = h("dl.facts.stacked", h("div", h("dt", "In force"), inForce), h("div", h("dt", "Trial"), tried));
  return {
    element: card("Change the policy", null, both, button),
    show(trial, solved) {
      shown = trial ?? served;
      const differs = !isSame(shown, served);
      const hint = trial ? "The same. Move a slider, or choose another kind." : INVALID;
      fill(tried, differs ? h("bdi", policyText(shown)) : h("span.hint", hint));
      button.disabled = !solved || !differs;
    },
  };
}

/**
 * @param {string} name
 * @param {Api.Policy} trial
 * @param {number} perDay The number of decisions in the last 24 hours.
 * @returns {Omit<Change, "revision">}
 */
export const policyChange = (name, trial, perDay) => ({
  title: "Put this policy in force?",
  action: "Put in force",
  outcome: "The new policy is served.",
  send: changing(name, { policy: trial }),
  async describe() {
    /** @type {Api.Model} */
    const { policy, version, no_model: noModel } = await get(path`v1/models/${name}`);
    const [now, next, { settings }] = await Promise.all([
      preview(name, policy),
      preview(name, trial),
      readSettings(name),
    ]);
    /** @type {(title: string, value: (rates: Api.Expected) => string) => Child[]} */
    const row = (title, value) => [title, value(now.expected), h("strong", value(next.expected))];
    const rows = [
      ["Policy", h("bdi.wrapping", policyText(policy)), h("strong", h("bdi.wrapping", policyText(trial)))],
      row("Error rate", (rates) => percent(rates.error_rate)),
      row("Reject rate", (rates) => percent(rates.reject_rate)),
      row("Review load, with audits", (rates) => percent(rates.review_rate)),
      row("Reviews a day", ({ review_rate: rate }) =>
        perDay && rate !== null ? `about ${count(Math.round(rate * perDay))}` : UNKNOWN,
      ),
    ];
    const traffic = perDay ? ", at the traffic of the last 24 hours" : ". There was no traffic in the last 24 hours";
    const source = `From the calibration rows of version ${version}${traffic}. Requests that bring their own policy do not change.`;
    return [
      table(
        "What would change",
        ["Expected", numeric("In force"), numeric("Trial")],
        noModel ? rows.slice(0, 1) : rows,
      ),
      h("p.footnote", noModel ? NO_RATES : source),
      !noModel && warnings(next.warnings),
      settings.shadow !== null &&
        notice("warn", `The comparison with the shadow, version ${settings.shadow}, will start again.`),
    ];
  },
});
