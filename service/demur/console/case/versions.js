// The classes and features of the version that decided a case. Its features never change, so each is fetched once.

import { get, path } from "../core/api.js";

/** @type {Map<string, Api.Version>} */
const fetched = new Map();
/** @param {Api.Case} item */
const pathOf = ({ model, version }) => path`v1/models/${model}/versions/${version}`;

/** @param {Api.Case} item */
export const knownVersionOf = (item) => fetched.get(pathOf(item)) ?? null;

/** @param {Api.Case} item */
export const versionOf = async (item) => knownVersionOf(item) ?? fetchVersionOf(item);

/**
 * Asks the service again, since an owner may have added a class.
 * @param {Api.Case} item
 */
export async function fetchVersionOf(item) {
  /** @type {Api.Version} */
  const version = await get(pathOf(item));
  fetched.set(pathOf(item), version);
  return version;
}
