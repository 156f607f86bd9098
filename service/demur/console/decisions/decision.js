// One decision with its history, and the form with which an admin sets its label.

import { caseCards } from "../case/case.js";
import { fetchVersionOf } from "../case/versions.js";
import { get, path } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { caseName, dateTime, percent, UNKNOWN } from "../core/format.js";
import { icon } from "../core/icons.js";
import { fillIfChanged, live } from "../core/live.js";
import { card } from "../core/components.js";
import { correctionForm } from "./correction.js";
import { escalationOf, history } from "./history.js";
import { knownAnswerCard } from "./known-answer.js";

/**
 * @param {HTMLElement} main
 * @param {string} id
 * @param {string} list The address of the list to go back to.
 * @param {View} view
 */
export function decision(main, id, list, { catalog, settings, signal }) {
  const body = h("div");
  const back = h("a.back", { href: list }, icon("back"), "Decisions");
  const title = h("h1", "Decision"); // Any text has a case number, so it is shown only once the decision is found.
  fill(main, h("div.page-head", h("div", back, title), h("code.full-id", id)), body);

  /** @returns {Promise<Api.Decision>} */
  const read = () => get(path`v1/decisions/${id}?images=false`);
  async function readWithVersion() {
    const found = await read();
    return { found, version: await fetchVersionOf(found) };
  }
  /** @type {((next: Api.Decision) => void) | undefined} */
  let show;
  live(body, signal, readWithVersion, ({ found, version }) => (show ??= layOut(found, version))(found));

  /**
   * Returns the function that shows each state of the decision.
   * @param {Api.Decision} first
   * @param {Api.Version} version
   */
  function layOut(first, version) {
    fill(title, `Case ${caseName(first.id)}`);
    settings.follow(first.model);
    const [data, summary, story] = [h("div.case", caseCards(first, version)), h("div"), h("div")];
    let shown = first;
    /** @param {Api.Decision} next */
    function update(next) {
      if (next.revision < shown.revision) return; // A refresh that began before a save can end after it.
      if (next.revision > shown.revision) catalog.refresh();
      shown = next;
      if (!next.instance) fillIfChanged(data, removedCard(next));
      fillIfChanged(summary, summaryCard(next));
      fillIfChanged(story, card("History", null, history(next)));
      form.update(next);
      known.update(next);
    }
    const form = correctionForm(first, [...version.classes, ...(version.later_classes ?? [])], update, read);
    const known = knownAnswerCard(first.id);
    fill(body, h("div.decision", data, h("div.column", summary, form.element, story, known.element)));
    return update;
  }
}

/** @param {Api.Decision} found */
function removedCard(found) {
  return found.history.some(({ action }) => action === "erased")
    ? card("Erased", null, h("p.muted", "Its instance, context, reference and notes were erased."))
    : card(
        "Removed by retention",
        null,
        h(
          "p.muted",
          "Retention removed its instance, context and notes, since it is older than the model’s retain_days.",
        ),
      );
}

/** @param {Api.Decision} found */
function summaryCard(found) {
  const { status, label, decided_by: by, suggestion, confidence, feedback, model, version } = found;
  const escalation = escalationOf(found);
  const [tone, state] = {
    escalated: ["warn", "Escalated"],
    pending: ["warn", "Pending"],
    decided: [
      "good",
      `Decided by ${{ model: "the model", machine: "a machine", reviewer: "a person" }[by ?? "reviewer"]}`,
    ],
    unanswered: ["plain", "Unanswered"],
  }[escalation ? "escalated" : status];
  /** @type {(title: string, ...value: Child[]) => HTMLElement} */
  const fact = (title, ...value) => h("div", h("dt", title), h("dd", value));
  return card(
    "Decision",
    h(`span.pill.${tone}`, state),
    h(
      "dl.facts.two",
      fact("Label", h("bdi", label ?? UNKNOWN)),
      fact(
        "Suggestion",
        h("bdi", suggestion ?? UNKNOWN),
        confidence !== null && h("span.muted", ` ${percent(confidence)}`),
      ),
      fact("Model", model, h("span.muted", ` version ${version}`)),
      found.reference !== null && fact("Reference", h("bdi", found.reference)),
      found.queue && fact("Queue", h("bdi", found.queue)),
      found.due_at && fact("Due", dateTime(found.due_at), " ", found.overdue && h("span.pill.bad", "overdue")),
      feedback !== null && fact("Reported as true", h("bdi", feedback)),
    ),
    escalation?.note && h("div.notice.warn.escalation", icon("escalate"), h("p", { dir: "auto" }, escalation.note)),
  );
}
