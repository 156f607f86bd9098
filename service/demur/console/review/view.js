// #/review, #/review/MODEL and #/review/*

import { ALL_MODELS, address } from "../core/address.js";
import { count } from "../core/format.js";
import { modelMenu } from "../core/menu.js";
import { desk } from "./desk.js";
import { picker } from "./picker.js";

export function show(main, view) {
  const { directory, subject, signal } = view;
  if (!subject) {
    if (directory.queues.length === 1) return location.replace(address("review", directory.queues[0].model));
    return picker(main, view);
  }
  const choices = () => [
    ...directory.queues.map(({ model, pending }) => [model, address("review", model), count(pending)]),
    ["All models", address("review", ALL_MODELS), count(directory.total("pending"))],
  ];
  const model = subject === ALL_MODELS ? null : subject;
  desk(main, modelMenu(model ?? "All models", choices, signal), { ...view, model });
}
