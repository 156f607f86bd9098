// Reading and changing a model's settings.

import { get, patch, path, post } from "../core/api.js";

export const CHANGE_TIMEOUT_MS = 120_000; // The service loads the version and solves the policy before it answers.
const MOST_REVISIONS = 1000;

/** @type {(model: string) => Promise<Api.SettingsInForce>} */
export const readSettings = (model) => get(path`v1/models/${model}/settings`);

/**
 * The newest first.
 * @param {string} model
 * @param {number} wanted
 */
export async function readRevisions(model, wanted) {
  /** @type {Api.Revision[]} */
  const found = [];
  for (let before = ""; found.length < wanted && found.at(-1)?.revision !== 1;) {
    const limit = Math.min(wanted - found.length, MOST_REVISIONS);
    /** @type {Api.Revisions} */
    const { revisions } = await get(path`v1/models/${model}/revisions?limit=${limit}` + before);
    if (!revisions.length) break;
    found.push(...revisions);
    before = `&before=${revisions[revisions.length - 1].revision}`;
  }
  return found;
}

/**
 * The revisions that came after this one, the newest first.
 * @param {string} model
 * @param {number} revision
 */
export async function revisionsAfter(model, revision) {
  let found = await readRevisions(model, 1);
  while (found.length && found[found.length - 1].revision > revision + 1)
    found = await readRevisions(model, found[0].revision - revision);
  return found.filter((one) => one.revision > revision);
}

/** @type {(model: string, settings: Partial<Api.Settings>) => SendChange} */
export const changing = (model, settings) => (revision, note) =>
  patch(path`v1/models/${model}/settings`, { revision, settings, note }, { timeout: CHANGE_TIMEOUT_MS });

/** @type {(model: string, earlier: number) => SendChange} */
export const restoring = (model, earlier) => (revision, note) =>
  post(path`v1/models/${model}/revisions/${earlier}/restore`, { revision, note }, { timeout: CHANGE_TIMEOUT_MS });

/**
 * Why this person cannot change these settings, or null if they can. The emergency switch ignores `managed_by`.
 * @param {User} me
 * @param {string} model
 * @param {Api.Settings} settings
 */
export function whyReadOnly(me, model, settings) {
  if (settings.managed_by === "file")
    return 'This model has managed_by = "file", so its settings change only in its serving.toml.';
  if (me.may("owner", model)) return null;
  return `${me.signedOn ? "You" : "Your key"} can only read. An owner of this model can change its settings.`;
}
