// The `learning` settings: an owner's form, or their values for those who may only read.

import { card } from "../core/components.js";
import { h } from "../core/dom.js";
import { changing } from "../settings/calls.js";
import { changeLines, changeList } from "../settings/revisions.js";

const ON =
  "The learner trains a new version whenever enough labels have come, and tries it as a shadow. It runs as demur learn.";
const OFF = "Nothing more is trained, and a version that is being tried is dropped. The served version stays.";
const PROMOTE = { ask: "Waits for an owner", auto: "Is promoted by itself" };
const RECIPES = { light: "Light: quick to train", best: "Best: slow to train" };
const TITLES = { every: "New labels for each training", promote: "A version that passes the gate", recipe: "Recipe" };

/**
 * @param {LearningPage} page
 * @param {string | null} whyReadOnly
 */
export function controlsCard(page, whyReadOnly) {
  const { model, inForce, propose } = page;
  const { learning } = inForce.settings;
  const word = learning ? "off" : "on";
  const onclick = () =>
    propose?.({
      revision: inForce.revision,
      title: `Turn learning ${word}?`,
      action: `Turn ${word}`,
      outcome: `Learning is ${word}.`,
      send: changing(model, { learning: learning ? null : {} }),
      describe: () => h("p", learning ? OFF : `${ON} No version is promoted without an owner, unless you allow it.`),
    });
  const turn = propose && h("button", { type: "button", onclick }, `Turn ${word}…`);
  return card(
    "Learning",
    h("span.pill.plain", learning ? "On" : "Off"),
    !learning && h("div.learning-form", h("p.muted", ON), turn && h("div.buttons", turn)),
    learning && (propose ? form(page, learning, turn) : facts(learning)),
    whyReadOnly && h("p.footnote", whyReadOnly),
  );
}

/** @param {Api.LearningSettings} learning */
function facts({ every_labels: every, promote, recipe }) {
  const values = [every?.toLocaleString("en"), promote && PROMOTE[promote], recipe && RECIPES[recipe]];
  return h(
    "dl.facts.stacked",
    Object.values(TITLES).map((title, i) => h("div", h("dt", title), h("dd", values[i]))),
  );
}

/**
 * @param {LearningPage} page
 * @param {Api.LearningSettings} learning
 * @param {Child} turnOff
 */
function form({ model, inForce, propose }, learning, turnOff) {
  /** @type {(choices: Record<string, string>, chosen?: string) => HTMLSelectElement} */
  const select = (choices, chosen) =>
    h(
      "select",
      Object.entries(choices).map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
    );
  const every = h("input", { type: "number", required: true, min: 1, max: 1e9, value: learning.every_labels });
  const [promote, recipe] = [select(PROMOTE, learning.promote), select(RECIPES, learning.recipe)];
  const save = h("button.primary", { disabled: true }, "Save…");

  function changed() {
    const typed = { every_labels: every.valueAsNumber, promote: promote.value, recipe: recipe.value };
    const before = new Map(Object.entries(learning));
    return Object.fromEntries(Object.entries(typed).filter(([key, value]) => value !== before.get(key)));
  }

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    const changes = { learning: changed() };
    propose?.({
      revision: inForce.revision,
      title: "Change how this model learns?",
      action: "Save",
      outcome: "The learning settings are saved.",
      send: changing(model, changes),
      describe: () => [
        changeList(changeLines({ changes, previous: { learning } })),
        changes.learning.promote === "auto" &&
          h("p", "A version that passes the gate from now on is served without asking anyone."),
      ],
    });
  }

  return h(
    "form.learning-form",
    { onsubmit, oninput: () => (save.disabled = !Object.keys(changed()).length) },
    h("label.field", TITLES.every, every),
    h("label.field", TITLES.promote, promote),
    h("label.field", TITLES.recipe, recipe),
    h("div.buttons", turnOff, save),
  );
}
