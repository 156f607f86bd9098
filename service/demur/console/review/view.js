// #/review lists the models and their queues. #/review/MODEL reviews one model, and #/review/* all of them.
// With ?queue=NAME, it is only that queue.

import { ALL_MODELS, address } from "../core/address.js";
import { count } from "../core/format.js";
import { modelMenu } from "../core/menu.js";
import { workspace } from "./workspace.js";
import { picker } from "./picker.js";

/**
 * @param {HTMLElement} main
 * @param {View} view
 */
export function show(main, view) {
  const { catalog, outbox, subject, query } = view;
  if (!outbox) throw new Error("the review section needs a user who may review");
  if (!subject) {
    if (catalog.queues.length && !catalog.hasChoice)
      return location.replace(address("review", catalog.queues[0].model));
    return picker(main, view);
  }
  /** @type {(model: string | null, queue: string | null) => string} */
  const title = (model, queue) => [model ?? "All models", queue].filter(Boolean).join(" · ");
  /** @type {(model: string | null, queue?: string | null) => MenuChoice} */
  const choice = (model, queue = null) => [
    title(model, queue),
    address("review", model ?? ALL_MODELS, { queue }),
    count(catalog.total("available", model, queue)),
  ];
  /** @returns {MenuChoice[]} */
  const choices = () => [
    ...catalog.queues.flatMap((own) => [
      choice(own.model),
      ...catalog.choicesIn(own).map(({ queue }) => choice(own.model, queue)),
    ]),
    choice(null),
  ];
  const model = subject === ALL_MODELS ? null : subject;
  const queue = query.get("queue") || null;
  workspace(main, modelMenu(title(model, queue), choices, view), { ...view, outbox, model, queue });
}
