// #/new: an owner starts a model from its classes and features alone.

import { address } from "../core/address.js";
import { ApiError, post } from "../core/api.js";
import { card, notice } from "../core/components.js";
import { fill, h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { created } from "./created.js";
import { featureRows } from "./feature-rows.js";

/** @type {Record<string, string | undefined>} What the form calls each part of the request. */
const PARTS = { name: "Name", classes: "Classes", features: "Features", policy: "Wrong answers", encoder: "Texts" };
const ENCODERS = [
  ["", "English"],
  ["sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "Other or several languages"],
  ["none", "Any language, with no download (learns more slowly)"],
];

/**
 * @param {HTMLElement} main
 * @param {View} view
 */
export function show(main, view) {
  const { catalog, signal } = view;
  const name = h("input", { required: true, maxlength: 100, autocapitalize: "off", placeholder: "tickets" });
  const classes = h("textarea", { required: true, rows: 6, dir: "auto", placeholder: "refund\nlost card\nother" });
  const bound = h("input", { type: "number", required: true, min: 0.01, max: 50, step: "any", value: 3 });
  const automatic = h("input", { type: "checkbox" });
  const encoder = h(
    "select",
    ENCODERS.map(([value, text]) => h("option", { value }, text)),
  );
  const language = h("label.field", "The language of the texts", encoder);
  const features = featureRows((types) => (language.hidden = !types.includes("text")));
  const problem = h("div", { role: "alert", tabindex: -1 });
  const submit = h("button.primary", "Create the model");

  const request = () => ({
    name: name.value.trim(),
    classes: classes.value
      .toWellFormed()
      .split("\n")
      .filter((line) => line.trim()),
    features: features.read(),
    policy: { max_error_rate: Number((bound.valueAsNumber / 100).toPrecision(12)) },
    learning: { promote: automatic.checked ? "auto" : "ask" },
    encoder: (!language.hidden && encoder.value) || undefined,
  });

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      /** @type {Api.Model} */
      const model = await post("v1/models", request());
      await Promise.all([catalog.refreshModels(), catalog.refresh()]);
      if (!signal.aborted) created(main, model, view);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const outcome = error.retryable ? "It may not have been created; try again. " : "Nothing was created. ";
      fill(problem, notice("bad", h("strong", outcome), explained(error)));
      problem.focus();
    }
    submit.disabled = false;
  }

  const about = "No data is needed. Every case goes to people at first, and the model learns from their verdicts.";
  fill(
    main,
    h(
      "form.new-model",
      { onsubmit },
      h("div", h("h1", "New model"), h("p.muted", about)),
      card(
        "What it decides",
        null,
        h("label.field", "Name, as callers will write it in the address", name),
        h("label.field", "Classes, one on each line", classes),
      ),
      card("What callers send", null, features.element, language),
      card(
        "When it may answer",
        null,
        h("label.field", "The share of its answers that may be wrong (%)", bound),
        h("label.check", automatic, "Serve a better version without asking an owner"),
      ),
      problem,
      h("div.buttons", h("a.button", { href: address("quality") }, "Cancel"), submit),
    ),
  );
  name.focus();
}

/** @param {ApiError} error */
function explained({ message, field }) {
  const part = PARTS[field?.split(/[.[]/)[0] ?? ""];
  return part ? `${part}: ${message.replace(`${field}: `, "")}.` : sentence(message);
}
