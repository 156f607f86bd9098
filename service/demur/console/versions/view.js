// #/versions/MODEL: its versions, the shadow's comparison, the history of its settings, and the emergency switch.

import { fill, h } from "../core/dom.js";
import { fillIfChanged, live } from "../core/live.js";
import { servedModelMenu } from "../core/menu.js";
import { ignoreApiError } from "../core/loading.js";
import { readLearning } from "../learning/calls.js";
import { learningLine } from "../learning/elsewhere.js";
import { modelProblems } from "../quality/problems.js";
import { readRevisions, readSettings, whyReadOnly } from "../settings/calls.js";
import { emergencyCard } from "../settings/emergency.js";
import { changeReporter } from "../settings/outcome.js";
import { readComparison, readVersions } from "./calls.js";
import { historyCard } from "./history.js";
import { versionsCard } from "./list.js";
import { shadowCard } from "./shadow.js";

const PAGE = 10;

/**
 * @param {HTMLElement} main
 * @param {View} view
 */
export function show(main, view) {
  const { me, subject: model, settings: watch, signal } = view;
  const title = servedModelMenu(main, view);
  if (!title || !model) return main.prepend(modelProblems(view));
  const [body, about, next] = [h("div.versions"), h("p.muted"), h("div.page-notices")];
  const reporter = changeReporter(model, view, () => refresh());
  fill(main, h("div.page-head", title, about), modelProblems(view), reporter.element, next, body);

  let wanted = PAGE;
  /** @type {number | undefined} */
  let shown;
  const read = async () => {
    const inForce = await readSettings(model); // First, so that the page shows nothing older than this revision.
    const [versions, revisions] = await Promise.all([readVersions(model), readRevisions(model, wanted)]);
    // If the settings name no version, the one that they name as the shadow may have become the served one.
    const named = inForce.settings.shadow;
    const shadow = versions.some(({ version, served }) => served && version === named) ? null : named;
    const comparison = shadow ? await readComparison(model, shadow) : null;
    const learning = inForce.settings.learning && (await readLearning(model).catch(ignoreApiError));
    return { inForce, versions, revisions, shadow, comparison, learning: learning ?? null };
  };
  const showOlder = () => {
    wanted += PAGE;
    return refresh();
  };

  // A card that has not changed is left alone, so that the focus can return to it from a dialog.
  const [shadow, list, emergency, history] = [h("div"), h("div"), h("div"), h("div")];
  const refresh = live(body, signal, read, (loaded) => {
    const { inForce, revisions } = loaded;
    const why = whyReadOnly(me, model, inForce.settings);
    /** @type {VersionsPage} */
    const page = { ...loaded, model, propose: why ? null : reporter.propose };
    // Buttons hold the revision that they were made for, so each revision needs new ones.
    const put = shown === inForce.revision ? fillIfChanged : fill;
    shown = inForce.revision;
    watch.take(model, inForce);
    fill(about, why);
    fillIfChanged(next, learningLine(model, loaded.learning));
    put(shadow, shadowCard(page));
    put(list, versionsCard(page));
    put(emergency, emergencyCard(model, inForce, revisions, me.may("owner", model) ? reporter.propose : null));
    put(history, historyCard(page, showOlder));
    if (!list.isConnected) fill(body, h("div.column", shadow, list), h("div.column", emergency, history));
  });
  watch.onNewer(() => shown, refresh, signal);
}
