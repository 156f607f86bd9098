// Each training: what it learnt from, how its gate stands, and why its version was kept or dropped.

import { card } from "../core/components.js";
import { h } from "../core/dom.js";
import { count, dateTime, number, plural } from "../core/format.js";

/** @type {Record<Api.LearningRun["state"], [tone: string, text: string]>} */
const STATES = {
  training: ["plain", "Training"],
  shadow: ["plain", "In shadow"],
  ready: ["warn", "Waits for an owner"],
  promoted: ["good", "Promoted"],
  dropped: ["plain", "Dropped"],
  rolled_back: ["bad", "Rolled back"],
  failed: ["bad", "Failed"],
};
const RISK =
  "A version’s risk is what its mistakes and its doubts cost, and lower is better. One that is always sure and right has 0. One that sends every case to people has 0.25.";

/**
 * @param {Api.LearningRun[]} runs
 * @param {number} wanted How many to show.
 * @param {() => unknown} showOlder
 */
export function runsCard(runs, wanted, showOlder) {
  const about =
    "Each new version is tried as a shadow, which decides nothing. It passes the gate if its risk on later labels is lower, and is proven not to be higher by a tenth.";
  return card(
    "Trainings",
    plural(runs.length, "training"),
    h("p.muted.about-risk", about, " ", RISK),
    h("ol.version-list", runs.slice(0, wanted).map(item)),
    runs.length > wanted && h("button.older", { type: "button", onclick: showOlder }, "Show older trainings"),
  );
}

/** @param {Api.LearningRun} run */
function item(run) {
  const { version, state, gate, learnt, started_at: at, promoted_at: promoted } = run;
  const [tone, text] = STATES[state];
  return h(
    "li",
    h(
      "div.about",
      h(
        "p.name",
        h(
          "strong",
          version === null ? (state === "training" ? "New version" : "No new version") : `Version ${version}`,
        ),
        h(`span.pill.${tone}`, text),
        state === "promoted" && gate && h("span.pill.plain", "Watched for a rollback"),
        h("time.by", { datetime: at }, dateTime(at)),
      ),
      h("p", { dir: "auto" }, gate?.lacking ?? run.reason),
      h(
        "p.by",
        learnt && learntFrom(learnt),
        promoted && ` Promoted on ${dateTime(promoted)}.`,
        run.removed && " Its files were cleaned up.",
      ),
      gate && gateFacts(gate, run),
    ),
  );
}

/** @param {Api.Learnt} learnt */
function learntFrom({ method, examples, decisions, calibrated_on: held, half_life: halfLife }) {
  const sources = [
    decisions > 0 && plural(decisions, "labelled decision"),
    examples > 0 && plural(examples, "example"),
  ];
  return [
    `${method === "retrained" ? "Trained" : "Recalibrated"} on ${sources.filter(Boolean).join(" and ")}`,
    `, of which ${count(held)} were kept to set its thresholds.`,
    halfLife !== null && ` Older labels counted less: half as much for every ${count(halfLife)} newer ones.`,
  ];
}

/**
 * @param {Api.Gate} gate
 * @param {Api.LearningRun} run
 */
function gateFacts({ labels, risk, other_risk: other }, { base }) {
  /** @type {(title: string, value: string) => HTMLElement} */
  const fact = (title, value) => h("div", h("dt", title), h("dd", value));
  /** @param {number | null} value */
  const rounded = (value) => number(value && +value.toFixed(4));
  return h(
    "dl.facts.gate",
    fact("Compared on", plural(labels, "label")),
    fact("Its risk", rounded(risk)),
    fact(`Risk of version ${base}`, rounded(other)),
  );
}
