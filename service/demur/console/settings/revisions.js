// Revisions in words: what changed, who changed it, when and why.

import { h } from "../core/dom.js";
import { dateTime } from "../core/format.js";
import { policyText } from "../policy/kinds.js";
import { tomlValue } from "../policy/toml.js";

const TABLES = ["targets", "class_notes", "learning"]; // These change key by key. Any other value is replaced whole.
const MOST_NOTES_NAMED = 5;

/** @typedef {Pick<Api.Revision, "changes" | "previous">} Difference */

/** @type {(value: unknown) => value is Record<string, unknown>} */
const isTable = (value) => value?.constructor === Object;

/**
 * One sentence for each key that changed.
 * @param {Difference} difference
 * @returns {Child[]}
 */
export function changeLines({ changes, previous }) {
  return Object.entries(changes).flatMap(([key, now]) => {
    const before = previous[key];
    if (key === "review_everything") return `Emergency switch ${now ? "on" : "off"}`;
    if (key === "version")
      return [replacing(now ? `Version ${now}` : "The highest version", `${before ?? "the highest"}`)];
    if (key === "shadow") return now ? `Shadow of version ${now} started` : `Shadow of version ${before} stopped`;
    if (key === "policy") return [replacing(["Policy: ", policy(now)], policy(before))];
    if (key === "webhooks") return [replacing(`Webhooks changed: ${now}`, `${before}`)];
    if (key === "guidelines") return `Guidelines ${whatHappened(now, before)}`;
    if (key === "class_notes" && isTable(now) && isTable(before)) return noteLines(now, before);
    if (key === "learning" && !now) return "Learning off";
    if (key === "learning" && !before)
      return ["Learning on", ...Object.entries(now ?? {}).map(([name, value]) => [`${key}.${name}: `, setting(value)])];
    if (TABLES.includes(key) && isTable(now) && isTable(before))
      return Object.keys(now).map((name) => plain(`${key}.${name}`, now[name], before[name]));
    return [plain(key, now, before)];
  });
}

/** @type {(now: unknown, before: unknown) => string} */
const whatHappened = (now, before) => (!now ? "removed" : before ? "changed" : "added");

/** @type {(now: Record<string, unknown>, before: Record<string, unknown>) => Child[]} */
function noteLines(now, before) {
  const names = Object.keys(now);
  if (names.length > MOST_NOTES_NAMED) return [`Notes on ${names.length} classes changed`];
  return names.map((name) => ["Note on ", h("bdi", name), ` ${whatHappened(now[name], before[name])}`]);
}

/** @param {unknown} value */
const policy = (value) => h("bdi", value ? policyText(value) : "the default");
/** @param {unknown} value */
const setting = (value) => (value == null ? "unset" : h("bdi", tomlValue(value)));
/** @type {(key: string, now: unknown, before: unknown) => Child} */
const plain = (key, now, before) => replacing([`${key}: `, setting(now)], setting(before));
/** @type {(now: Child, before: Child) => Child} */
const replacing = (now, before) => [now, h("span.muted", ", in place of ", before)];

/**
 * What would change if these revisions were taken back. Webhooks are left out, since restoring keeps them.
 * @param {Api.Revision[]} revisions The newest first.
 * @returns {Difference}
 */
export function undoing(revisions) {
  const previous = merged(revisions.toReversed().map((one) => one.changes));
  const changes = merged(revisions.map((one) => one.previous));
  delete changes.webhooks;
  for (const [after, before] of [...TABLES.map((table) => [changes[table], previous[table]]), [changes, previous]]) {
    if (!isTable(after) || !isTable(before)) continue;
    for (const key of Object.keys(after)) if (isSame(after[key], before[key])) delete after[key];
  }
  for (const table of TABLES)
    if (isTable(previous[table]) && changes[table] && !Object.keys(changes[table] ?? {}).length) delete changes[table];
  return { changes, previous };
}

/**
 * Later values win. `learning` is null while it is off.
 * @param {Record<string, unknown>[]} patches
 * @returns {Record<string, unknown>}
 */
function merged(patches) {
  /** @type {Record<string, unknown>} */
  const all = {};
  for (const [key, value] of patches.flatMap((patch) => Object.entries(patch)))
    all[key] = TABLES.includes(key) && isTable(value) ? Object.assign({}, all[key], value) : value;
  return all;
}

/**
 * Whether two values of a setting mean the same, whatever the order of their keys. An absent key equals null.
 * @param {unknown} a
 * @param {unknown} b
 * @returns {boolean}
 */
export function isSame(a, b) {
  if (isTable(a) && isTable(b)) return Object.keys({ ...a, ...b }).every((key) => isSame(a[key], b[key]));
  return Array.isArray(a) && Array.isArray(b) ? isSame({ ...a }, { ...b }) : (a ?? null) === (b ?? null);
}

/** @param {Child[]} lines */
export const changeList = (lines) =>
  h(
    "ul.changes",
    lines.map((line) => h("li", line)),
  );

/** @param {Api.Revision} revision */
export const authorAndTime = ({ by, at }) => [by && [h("bdi", by), " · "], h("time", { datetime: at }, dateTime(at))];

/**
 * @param {Api.Revision} revision
 * @returns {Child}
 */
export function revisionSummary(revision) {
  const { changes, note } = revision;
  // The first revision changed nothing that was ever in force, so it has no "in place of".
  const first = Object.entries(changes).map(([key, value]) =>
    ["guidelines", "class_notes"].includes(key) ? `${key}: set` : [`${key}: `, setting(value)],
  );
  const lines = revision.revision === 1 ? ["First settings", ...first] : changeLines(revision);
  return [
    changeList(lines.length ? lines : ["No setting changed"]),
    note && h("blockquote.why", { dir: "auto" }, note),
    h("p.by", `Revision ${revision.revision} · `, authorAndTime(revision)),
  ];
}

/** @param {Api.Revision[]} revisions */
export const revisionList = (revisions) =>
  h(
    "ol.revisions",
    revisions.map((revision) => h("li", revisionSummary(revision))),
  );
