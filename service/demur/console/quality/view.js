// #/quality/MODEL: how a model is doing.

import { address } from "../core/address.js";
import { get, path } from "../core/api.js";
import { fill, h, quoted } from "../core/dom.js";
import { count, duration, dateTime, percent, plural, UNKNOWN } from "../core/format.js";
import { icon } from "../core/icons.js";
import { live } from "../core/live.js";
import { servedModelMenu } from "../core/menu.js";
import { card, figure, numeric, table, tabs } from "../core/components.js";
import { learningNotice } from "../learning/elsewhere.js";
import { caveats, evidenceCard, reasonsCard } from "./caveats.js";
import { driftCard, noDriftCard } from "./drift.js";
import { groupCards } from "./groups.js";
import { machineNotice } from "./machines.js";
import { modelProblems } from "./problems.js";
import { promiseCard } from "./promise.js";
import { reviewerNotices, reviewersCard } from "./reviewers.js";
import { queueCard } from "./reviewing.js";
import { errorRateCard, interval, noData, rejectRateCard } from "./trends.js";
import { webhookNotices } from "./webhooks.js";

const DAY = 86_400;
export const WINDOWS = new Map([
  [3600, "1 hour"],
  [DAY, "24 hours"],
  [7 * DAY, "7 days"],
  [30 * DAY, "30 days"],
  [90 * DAY, "90 days"],
]);

/**
 * @param {HTMLElement} main
 * @param {View} view
 */
export function show(main, view) {
  const { subject: model, query, signal } = view;
  const windowSeconds = WINDOWS.has(Number(query.get("window"))) ? Number(query.get("window")) : DAY;
  const title = servedModelMenu(main, view);
  if (!title || !model) return main.prepend(modelProblems(view));
  /** @type {Tab[]} */
  const periods = [...WINDOWS].map(([seconds, text]) => [
    text,
    address("quality", model, { window: seconds }),
    seconds === windowSeconds,
  ]);
  const body = h("div.dashboard");
  fill(
    main,
    h("div.page-head", title, tabs("Period", periods)),
    modelProblems(view),
    webhookNotices(model, view),
    machineNotice(model, view),
    learningNotice(model, view),
    body,
  );

  /** @param {Api.Quality} quality */
  function render(quality) {
    const cards = [
      rejectRateCard,
      errorRateCard,
      reasonsCard,
      evidenceCard,
      queueCard,
      () => (model && view.catalog.model(model)?.no_model ? noDriftCard() : driftCard(quality, model, view.me)),
      reviewersCard,
      classesCard,
    ];
    fill(
      body,
      quality.exceeded.map((one) => exceededNotice(one, quality)),
      caveats(quality),
      reviewerNotices(quality),
      headline(quality),
      promiseCard(quality, (model && view.catalog.model(model)?.classes) || []),
      cards.map((make) => make(quality)),
      groupCards(quality),
      h("p.as-of", `As of ${dateTime(quality.until)}`),
    );
  }
  live(body, signal, () => get(path`v1/models/${model}/quality?window=${windowSeconds}`), render);
}

/** @param {Api.Quality} quality */
function headline(quality) {
  const { decisions, accepted, rejected, reject_rate: rejectRate, audited_error_rate: audited, queue } = quality;
  return h(
    "dl.figures",
    figure("Decisions", count(decisions), `${count(accepted)} accepted`),
    figure("Reject rate", percent(rejectRate), `${count(rejected)} rejected`),
    figure(
      "Audited error rate",
      percent(audited?.estimate),
      audited
        ? `${interval(audited)}, from ${plural(audited.audits, quality.feedback ? "true label" : "audit")}`
        : `No ${quality.feedback ? "true label has come" : "audit is answered"} yet`,
      quality.feedback && h("span.basis", `Feedback is still to come for ${count(quality.feedback.awaited)}`),
      audited &&
        quality.unmeasured > 0 &&
        h("strong.moved.basis", `Covers only ${percent(1 - quality.unmeasured / accepted)} of the accepted`),
    ),
    figure(
      "In the queue",
      count(queue.pending),
      queue.pending ? `The oldest for ${duration(queue.oldest_seconds)}` : "Nothing waits",
      queue.overdue > 0 && h("strong.moved.basis", `${count(queue.overdue)} overdue`),
    ),
  );
}

/**
 * @param {Api.Exceeded} exceeded
 * @param {Api.Quality} quality
 */
function exceededNotice({ target, class: name }, { targets }) {
  const limit = name === null ? targets[target] : targets[target][name];
  const what = {
    max_error_rate: "The error rate",
    max_reject_rate: "The reject rate",
    max_class_error_rates: ["The error rate of ", quoted(name)],
    max_class_reject_rates: ["The reject rate of ", quoted(name)],
    max_wait_seconds: "The oldest case’s wait",
    max_machine_error_rate: "A machine reviewer’s error rate",
  }[target];
  const format = target === "max_wait_seconds" ? duration : percent;
  return h("div.notice.bad", icon("warning"), h("p", what, ` is above its target of ${format(limit)}.`));
}

/** @param {Api.Quality} quality */
function classesCard({ class_reject_rates: rejects, class_error_rates: errors }) {
  const names = Object.keys(rejects);
  if (!names.some((name) => rejects[name] || errors[name])) {
    return card("By true class", null, noData("Not known yet. It takes verdicts on both rejected and audited cases."));
  }
  /** @param {Api.Estimate | null} rate */
  const cell = (rate) => (rate ? [percent(rate.estimate), " ", h("span.muted.range", interval(rate))] : UNKNOWN);
  const rows = names.map((name) => [h("bdi", name), cell(rejects[name]), cell(errors[name])]);
  return card(
    "By true class",
    "With 95% intervals",
    table("Rates by true class", ["Class", numeric("Rejected"), numeric("Wrongly accepted")], rows),
  );
}
