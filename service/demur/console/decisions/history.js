// What happened to a decision, in words.

import { h, quoted } from "../core/dom.js";
import { dateTime } from "../core/format.js";
import { REASONS } from "../core/reasons.js";
import { earlierGuidelines } from "../guidelines/earlier.js";

/** @param {Api.Decision} decision */
export function history(decision) {
  /** @param {Api.HistoryEntry} entry */
  const item = (entry) =>
    h(
      ["claimed", "released"].includes(entry.action) && !entry.note ? "li.minor" : "li",
      h(
        "p",
        describe(entry, decision),
        entry.guidelines_revision ? [", under ", earlierGuidelines(decision.model, entry.guidelines_revision)] : null,
      ),
      entry.policy && h("code", JSON.stringify(entry.policy)),
      entry.note && h("blockquote", { dir: "auto" }, entry.note),
      h("time", { datetime: entry.at }, dateTime(entry.at)),
    );
  return h("ol.history", decision.history.map(item));
}

/**
 * Returns the history entry of an escalation that still waits for an admin, or null. The status cannot tell this,
 * because an escalated audit keeps the status "decided".
 * @param {Api.Decision} decision
 */
export function escalationOf({ history: entries }) {
  const last = entries.findLast(({ action }) => ["escalated", "resolved", "expired", "cancelled"].includes(action));
  return last?.action === "escalated" ? last : null;
}

/**
 * What made the decision's latest revision, in words.
 * @param {Api.Decision} decision
 */
export function lastChange(decision) {
  const changes = ["resolved", "resolved_by_machine", "corrected", "expired", "cancelled", "erased"];
  return describe(decision.history.findLast(({ action }) => changes.includes(action)) ?? decision.history[0], decision);
}

/**
 * @param {Api.HistoryEntry} entry
 * @param {Api.Decision} decision
 */
function describe(entry, { reason, history: entries }) {
  const { action, actor, label, version } = entry;
  const confirms = () =>
    entries
      .slice(0, entries.indexOf(entry))
      .findLast((one) => ["decided", "resolved", "resolved_by_machine", "corrected"].includes(one.action))?.label ===
    label;
  /** @param {string} [otherwise] */
  const who = (otherwise) => (actor === null ? otherwise : h("strong", h("bdi", actor)));
  const it = quoted(label);
  const phrases = {
    decided: [
      `Version ${version} `,
      reason ? `rejected it ${REASONS[reason]?.clause}` : ["accepted it as ", it],
      actor && [", for ", who()],
    ],
    claimed: [who(), " took it"],
    released: [who(), " put it back"],
    escalated: [who("The service"), " escalated it"],
    verdict: [who(), " gave the verdict ", it],
    resolved: actor === null ? ["It was settled as ", it] : [who(), " settled it as ", it],
    corrected: [who("An admin"), action === "corrected" && confirms() ? " confirmed it as " : " corrected it to ", it],
    overdue: ["It passed its deadline"],
    resolved_by_machine: ["The machine reviewer ", who(), " settled it as ", it],
    expired: ["Its review expired"],
    cancelled: [who("Its sender"), " withdrew its review"],
    feedback: [who("Its sender"), " reported the true label ", it],
    erased: [who("Its sender"), " erased its data"],
  };
  return phrases[action] ?? action;
}
