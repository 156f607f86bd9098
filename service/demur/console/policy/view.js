// #/policy/MODEL: try a cost or a bound, see what it would do, and put it in force.

import { legend } from "../charts/frame.js";
import { address } from "../core/address.js";
import { ApiError, get, path } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { plural, sentence } from "../core/format.js";
import { icon } from "../core/icons.js";
import { fillIfChanged, live } from "../core/live.js";
import { ignoreApiError, sleep } from "../core/loading.js";
import { servedModelMenu } from "../core/menu.js";
import { addressWriter, Places } from "../core/places.js";
import { emptyState, card } from "../core/components.js";
import { modelProblems } from "../quality/problems.js";
import { readSettings, whyReadOnly } from "../settings/calls.js";
import { changeReporter } from "../settings/outcome.js";
import { lineToCopy, NO_RATES, policyChange, puttingInForce } from "./change.js";
import { controls } from "./controls.js";
import { curveChart } from "./curve.js";
import { KIND_NAMES, KINDS, kindOf, startingPolicy, roundUp } from "./kinds.js";
import { liveCard } from "./live-switch.js";
import { classesCard, figures, preview, SOLVE_TIMEOUT_MS, warnings } from "./expected-rates.js";
import { fromQuery, toQuery } from "./trial.js";

const RETRY_MS = 2000;

/**
 * @typedef {object} Loaded
 * @property {Api.SettingsInForce} inForce
 * @property {Api.Model} model
 * @property {Api.Curve} curve
 * @property {Api.Preview} served
 * @property {number} perDay
 */

/** @type {Places<URLSearchParams>} The policy that was last tried for each model. */
const trials = new Places();

/**
 * @param {HTMLElement} main
 * @param {View} view
 */
export function show(main, view) {
  const { subject: name, signal } = view;
  // A trial belongs to one model, so the menu's links leave it behind.
  const title = servedModelMenu(main, { ...view, query: new URLSearchParams() });
  if (!title || !name) return main.prepend(modelProblems(view));
  const [liveSwitch, body] = [h("div"), h("div")];
  const head = h("div.page-head", title, h("p.muted", "Trying a policy changes nothing in the service."));
  const reporter = changeReporter(name, view, () => refresh());
  fill(main, head, modelProblems(view), reporter.element, liveSwitch, body);

  const tried = trials.of(view.me);
  if (view.query.size) tried.set(name, view.query);
  const writeAddress = addressWriter(signal);
  /** @param {Api.Policy | null} policy */
  const keep = (policy) => {
    const place = address("policy", name, policy ? toQuery(policy) : {});
    tried.set(name, new URLSearchParams(place.split("?")[1]));
    writeAddress(place);
  };

  /** @type {{ loaded: Loaded, stop: AbortController, update?: (loaded: Loaded) => void } | undefined} */
  let shown;
  /** @returns {Promise<Loaded>} */
  const read = async () => {
    const inForce = await readSettings(name); // First, so that the page shows nothing older than this revision.
    /** @type {Api.Model} */
    const model = await get(path`v1/models/${name}`);
    const known = shown?.loaded.curve.version === model.version && shown.loaded.curve;
    /** @type {[Api.Curve, Api.Preview, Api.Quality | undefined]} */
    const [curve, served, quality] = await Promise.all([
      known || get(path`v1/models/${name}/curve`, { timeout: SOLVE_TIMEOUT_MS }),
      preview(name, model.policy),
      get(path`v1/models/${name}/quality`).catch(ignoreApiError),
    ]);
    return { inForce, model, curve, served, perDay: quality?.decisions ?? 0 };
  };
  /** @param {Loaded} loaded */
  const basis = ({ inForce, model, curve }) =>
    JSON.stringify([model.version, curve.version, model.policy, inForce.settings.managed_by]);

  /** @param {Api.Policy} trial */
  const put = (trial) => {
    if (!shown) return;
    const { inForce, perDay } = shown.loaded;
    reporter.propose({ ...policyChange(name, trial, perDay), revision: inForce.revision, onSaved: () => keep(null) });
  };

  const refresh = live(body, signal, read, (loaded) => {
    const why = whyReadOnly(view.me, name, loaded.inForce.settings);
    if (shown?.loaded.inForce.revision !== loaded.inForce.revision || basis(shown.loaded) !== basis(loaded))
      fill(liveSwitch, liveCard(loaded.model, loaded.inForce, why ? null : reporter.propose));
    if (shown && basis(shown.loaded) === basis(loaded)) return shown.update?.((shown.loaded = loaded));
    shown?.stop.abort();
    shown = { loaded, stop: new AbortController() };
    if (!loaded.curve.rows && !loaded.model.no_model) {
      const cause = h(
        "p",
        "It was trained without calibration rows. Train it again with --holdout to explore policies.",
      );
      return fill(body, emptyState("chart", "Nothing is known of this version’s rates", cause));
    }
    const first = fromQuery(tried.get(name) ?? view.query, loaded.model, loaded.served.expected);
    const ending = why ? lineToCopy(why) : puttingInForce(loaded.model.policy, put);
    const { element, update } = explorer(loaded, first, keep, ending, AbortSignal.any([signal, shown.stop.signal]));
    shown.update = update;
    fill(body, element);
  });
  view.settings.onNewer(() => shown?.loaded.inForce.revision, refresh, signal);
}

/**
 * The problem's message without the name of the policy's field, which the controls already show.
 * @param {ApiError} error
 */
function withoutField({ message, field }) {
  return field?.split(".")[0] === "policy" ? message.replace(`${field}: `, "") : message;
}

/**
 * The page for one version and served policy. `update` takes newer figures for those.
 * @param {Loaded} loaded
 * @param {Api.Policy | null} first
 * @param {(trial: Api.Policy | null) => void} keep Called with each policy that is tried, or null for the served one.
 * @param {import("./change.js").Ending} ending
 * @param {AbortSignal} signal
 */
function explorer({ model, curve, served, perDay }, first, keep, ending, signal) {
  const policyControls = h("div.policy-controls");
  const numbers = h("dl.figures");
  const warningList = h("div.warnings", { role: "status" });
  const refusal = h("div.refusal", { role: "alert" });
  const byClass = h("div");
  /**
   * The policy that the user last tried, for each kind.
   * @type {Map<Api.PolicyKind, Api.Policy>}
   */
  const drafts = new Map();
  const reset = h(
    "button.small.quiet",
    { type: "button", onclick: () => change(model.policy, true) },
    "Back to served",
  );
  const isInvalid = () => policyControls.querySelector(":invalid") !== null;
  let policy = model.policy;
  /** @type {Api.Expected | undefined} */
  let tried;
  let requesting = false;

  const chart = curveChart(curve.points, () => ({ served: served.expected, tried, pick }));

  /** @param {Api.CurvePoint} point */
  function pick(point) {
    const kind = kindOf(policy);
    // Error costs change the order in which cases are rejected, so no cost then matches a point of this curve.
    const value = policy.error_costs && kind === "cost" ? null : KINDS[kind].at?.(point);
    if (value != null) change({ ...policy, [kind]: roundUp(value) }, true);
  }

  /**
   * @param {Api.Policy} next
   * @param {boolean} rebuild
   */
  function change(next, rebuild) {
    drafts.set(kindOf(next), (policy = next));
    if (rebuild)
      fill(
        policyControls,
        controls(policy, model.classes, change, () => render(null)),
      );
    radios[KIND_NAMES.indexOf(kindOf(policy))].checked = true;
    keep(policy === model.policy ? null : policy);
    refresh();
  }

  function refresh() {
    showTrial();
    if (isInvalid()) render(null);
    else if (policy === model.policy && !requesting) render(served);
    else requestPreview();
  }

  function showTrial() {
    ending.show(isInvalid() ? null : policy, tried !== undefined);
    reset.disabled = policy === model.policy && !isInvalid();
  }

  /** Keeps one request in flight. If the policy changed meanwhile, only the latest one is requested next. */
  async function requestPreview() {
    if (requesting) return;
    requesting = true;
    numbers.ariaBusy = "true";
    for (let requested; requested !== policy && !signal.aborted;) {
      try {
        render(await preview(model.name, (requested = policy)));
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        render(null, error);
        if (error.retryable) requested = await sleep(RETRY_MS);
      }
    }
    requesting = false;
    numbers.ariaBusy = "false";
  }

  /**
   * @param {Api.Preview | null} answer
   * @param {ApiError} [error]
   */
  function render(answer, error) {
    if (isInvalid()) [answer, error] = [null, undefined];
    tried = answer?.expected;
    showTrial();
    fill(numbers, figures(tried, served.expected, perDay));
    fillIfChanged(warningList, answer && warnings(answer.warnings));
    fillIfChanged(refusal, error && h("div.notice.bad", icon("warning"), h("p", sentence(withoutField(error)))));
    fillIfChanged(byClass, answer && classesCard(model.classes, answer.expected));
    if (!model.no_model) chart.redraw();
  }

  /** @param {Api.PolicyKind} kind */
  const choose = (kind) => change(drafts.get(kind) ?? startingPolicy(kind, model.policy, served.expected), true);
  const radios = KIND_NAMES.map((name) => h("input", { type: "radio", name: "kind", onchange: () => choose(name) }));
  change(first ?? model.policy, true);

  const rates = () => [
    numbers,
    card(
      "Risk–coverage curve",
      legend([
        ["tried", "This policy"],
        ["served", "Served"],
      ]),
      h("p.axis-title", "Wrong among the accepted"),
      chart.element,
      h("p.axis-title.x", "Accepted without a person, surest first"),
      h(
        "p.footnote",
        `From the ${plural(curve.rows, "calibration row")} of version ${curve.version}. A policy that treats classes differently can lie off the curve.`,
      ),
    ),
    warningList,
    byClass,
  ];
  const element = h(
    "div.explorer",
    h(
      "div.column",
      card(
        "Policy",
        reset,
        h(
          "div.kinds",
          { role: "radiogroup", "aria-label": "Kind of policy" },
          KIND_NAMES.map((name, i) => h("label", radios[i], KINDS[name].title)),
        ),
        policyControls,
        refusal,
      ),
      ending.element,
    ),
    h("div.column", model.no_model ? emptyState("chart", "There is no model yet", h("p", NO_RATES)) : rates()),
  );
  /** @param {Loaded} next */
  function update(next) {
    ({ served, perDay } = next);
    refresh();
  }
  return { element, update };
}
