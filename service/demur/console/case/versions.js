// The classes and features of the version that decided a case. A version never changes, so each is fetched once.

import { get, path } from "../core/api.js";

const fetched = new Map();
const pathOf = ({ model, version }) => path`v1/models/${model}/versions/${version}`;

export const knownVersionOf = (subject) => fetched.get(pathOf(subject)) ?? null;

export async function versionOf(subject) {
  if (!knownVersionOf(subject)) fetched.set(pathOf(subject), await get(pathOf(subject)));
  return knownVersionOf(subject);
}
