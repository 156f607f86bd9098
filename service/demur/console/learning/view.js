// #/learning/MODEL: how much work the model has taken over from people, each training, and what happens next.

import { address } from "../core/address.js";
import { get, path } from "../core/api.js";
import { tabs } from "../core/components.js";
import { fill, h } from "../core/dom.js";
import { fillIfChanged, live } from "../core/live.js";
import { servedModelMenu } from "../core/menu.js";
import { modelProblems } from "../quality/problems.js";
import { WINDOWS } from "../quality/view.js";
import { readSettings, whyReadOnly } from "../settings/calls.js";
import { changeReporter } from "../settings/outcome.js";
import { readVersions } from "../versions/calls.js";
import { readLearning } from "./calls.js";
import { controlsCard } from "./controls.js";
import { nextCard } from "./next.js";
import { headline, peopleCard } from "./people.js";
import { runsCard } from "./runs.js";

const PAGE = 10;
const WEEK = 7 * 86_400;

/**
 * @param {HTMLElement} main
 * @param {View} view
 */
export function show(main, view) {
  const { me, subject: model, query, settings: watch, signal } = view;
  const title = servedModelMenu(main, view);
  if (!title || !model) return main.prepend(modelProblems(view));
  const [body, periods] = [h("div.learning"), h("div.periods")];
  const reporter = changeReporter(model, view, () => refresh());
  fill(main, h("div.page-head", title, periods), modelProblems(view), reporter.element, body);

  const chosen = Number(query.get("window"));
  const read = async () => {
    const inForce = await readSettings(model); // First, so that the page shows nothing older than this revision.
    const [learning, versions] = await Promise.all([readLearning(model), readVersions(model)]);
    const seconds = WINDOWS.has(chosen) ? chosen : windowFor(learning.runs);
    /** @type {Api.Quality} */
    const quality = await get(path`v1/models/${model}/quality?window=${seconds}`);
    return { inForce, learning, versions, quality, seconds };
  };

  let wanted = PAGE;
  const showOlder = () => {
    wanted += PAGE;
    return refresh();
  };
  /** @type {number | undefined} */
  let shown;
  const [next, figures, people, runs, controls] = [h("div"), h("div"), h("div"), h("div"), h("div")];
  const refresh = live(body, signal, read, ({ seconds, ...loaded }) => {
    const { inForce } = loaded;
    const why = whyReadOnly(me, model, inForce.settings);
    /** @type {LearningPage} */
    const page = { ...loaded, model, propose: why ? null : reporter.propose };
    // Buttons hold the revision that they were made for. Until there is another, what was typed stays.
    const isNew = shown !== inForce.revision;
    shown = inForce.revision;
    watch.take(model, inForce);
    /** @type {Tab[]} */
    const choices = [...WINDOWS].map(([window, text]) => [
      text,
      address("learning", model, { window }),
      window === seconds,
    ]);
    fillIfChanged(periods, tabs("Period", choices));
    (isNew ? fill : fillIfChanged)(next, nextCard(page));
    fill(figures, headline(page));
    fill(people, peopleCard(page));
    fillIfChanged(runs, runsCard(page.learning.runs, wanted, showOlder));
    if (isNew) fill(controls, controlsCard(page, why));
    if (!runs.isConnected) fill(body, figures, people, h("div.sides", h("div.column", next, controls), runs));
  });
  watch.onNewer(() => shown, refresh, signal);
}

/**
 * The shortest period that reaches back to the first training, or else the longest.
 * @param {Api.LearningRun[]} runs
 */
function windowFor(runs) {
  const first = runs.at(-1);
  const age = first ? (Date.now() - Date.parse(first.started_at)) / 1000 : WEEK;
  return [...WINDOWS.keys()].find((seconds) => seconds >= age) ?? Math.max(...WINDOWS.keys());
}
