// A model's guidelines and class notes. A revision never changes, so each is fetched once.

import { get, path } from "../core/api.js";

/** @typedef {{ model: string, guidelines_revision?: number | null }} Guided A claimed case, or a verdict. */

/** @type {Map<string, Api.Guidelines>} */
const fetched = new Map();
/** @param {Guided} item */
const pathOf = ({ model, guidelines_revision: number }) => path`v1/models/${model}/guidelines?revision=${number ?? 0}`;

/** @param {Guided} item */
export const knownGuidelinesOf = (item) => fetched.get(pathOf(item)) ?? null;

/**
 * Null if the model had none.
 * @param {Guided} item
 */
export async function guidelinesOf(item) {
  if (!item.guidelines_revision) return null;
  /** @type {Api.Guidelines} */
  const guidelines = knownGuidelinesOf(item) ?? (await get(pathOf(item)));
  fetched.set(pathOf(item), guidelines);
  return guidelines;
}
