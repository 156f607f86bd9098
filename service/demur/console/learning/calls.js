// Reading a model's learning.

import { get, path } from "../core/api.js";

/** @type {(model: string) => Promise<Api.Learning>} */
export const readLearning = (model) => get(path`v1/models/${model}/learning`);
