// Shows an instance's features, each beside its usual range in the training rows.

import { fill, h } from "../core/dom.js";
import { count, plural } from "../core/format.js";
import { card } from "../core/components.js";
import { compareWithTraining, hasFigures } from "./usual-range.js";

const FIRST_ROWS = 200; // Drawing thousands of rows would delay the case.
const FEW = 12;

let onlyUnusual = false; // The reviewer's choice is kept from case to case.

/**
 * @param {Record<string, Api.Value>} instance
 * @param {(Api.Feature | { name: string })[]} described
 * @param {Api.Version | null} version
 */
export function features(instance, described, version) {
  const ranged = version !== null && !version.score_only && described.some(hasFigures);
  const all = described.map((feature) => {
    const value = /** @type {Api.Scalar} */ (instance[feature.name]);
    return { name: feature.name, value, ...(ranged && "type" in feature && compareWithTraining(feature, value)) };
  });
  const unusual = all.filter(({ flag }) => flag);
  const filterable = ranged && all.length > FEW;
  const body = h("div.features-body");

  /** @param {number} limit */
  function render(limit) {
    const chosen = filterable && onlyUnusual ? unusual : all;
    const more = chosen.length - limit;
    fill(
      body,
      h(chosen.length > FEW ? "ul.features.many" : "ul.features", chosen.slice(0, limit).map(row)),
      !chosen.length && h("p.muted", "Every value is in its usual range."),
      more > 0 &&
        h("button", { type: "button", onclick: () => render(Infinity) }, `Show ${plural(more, "more feature")}`),
    );
  }
  render(FIRST_ROWS);

  /** @param {Event} event */
  const toggle = ({ currentTarget }) => {
    onlyUnusual = !onlyUnusual;
    /** @type {Element} */ (currentTarget).ariaPressed = `${onlyUnusual}`;
    render(FIRST_ROWS);
  };
  const aside = ranged && [
    h("span.legend", h("span.swatch.usual"), "Usual: the middle 80% in training"),
    filterable &&
      h(
        "button.toggle",
        { type: "button", "aria-pressed": onlyUnusual, onclick: toggle },
        `Only unusual (${count(unusual.length)})`,
      ),
  ];
  return card(version?.score_only ? "Scores" : "Features", aside, body);
}

/** @param {{ name: string, value: Api.Scalar } & Comparison} feature */
function row({ name, value, flag, strong, usual, gauge }) {
  return h(
    strong ? "li.strong" : flag ? "li.flagged" : "li",
    h("bdi.name", name),
    h("span.value", value === null ? h("span.muted", "missing") : h("bdi", `${value}`), flag && mark(flag)),
    h("span", { "aria-hidden": true }, gauge && drawGauge(gauge)),
    h("span.usual-text", usual),
  );
}

/** @param {"high" | "low" | "rare"} flag */
function mark(flag) {
  const symbol = { high: "↑", low: "↓", rare: "!" }[flag];
  return [h("span.flag", { "aria-hidden": true, title: flag }, symbol), h("span.visually-hidden", ` (${flag})`)];
}

/** @param {Gauge} gauge */
function drawGauge({ from, to, at }) {
  /** @param {number} share */
  const place = (share) => `${100 * Math.min(Math.max(share, 0), 1)}%`;
  return h(
    "span.gauge",
    h("span.band", { "--from": place(from), "--to": place(to) }),
    at != null && h("span.dot", { "--at": place(at) }),
  );
}
