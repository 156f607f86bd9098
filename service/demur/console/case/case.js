// A case as a person reads it: its images and texts, then the context, then the other features.

import { h } from "../core/dom.js";
import { card } from "../core/components.js";
import { context, excerpt, isEmpty } from "./context.js";
import { features } from "./features.js";
import { image } from "./image.js";
import { text } from "./text.js";
import { knownVersionOf } from "./versions.js";

/**
 * If `version` is null, the features are shown without their usual ranges.
 * @param {Api.Case} item
 * @param {Api.Version | null} version
 */
export function caseCards(item, version) {
  const hasContext = !isEmpty(item.context);
  const { instance } = item;
  if (!hasContext && !instance) {
    const why = "This case came without a context, and its model takes only scores, which reviewers do not see.";
    return card("Nothing to show", null, h("p.muted", why));
  }
  // The order comes from the version, because JavaScript moves keys that look like numbers to the front.
  /** @type {(Api.Feature | { name: string, type?: undefined })[]} */
  const all = instance ? (version?.features ?? Object.entries(instance).map(guessed)) : [];
  /** @param {string} type */
  const named = (type) => all.filter((feature) => feature.type === type).map(({ name }) => name);
  const others = all.filter(({ type }) => type !== "image" && type !== "text");
  return [
    named("image").map((name) => card(h("bdi", name), null, image(item, name))),
    named("text").map((name) => card(h("bdi", name), null, text(instance?.[name]))),
    hasContext && card("Context", null, context(item.context)),
    instance && others.length > 0 && features(instance, others, version),
  ];
}

/**
 * One line for a list: the start of each text, then the context. It needs the case's version to have been fetched.
 * @param {Api.Case} item
 */
export function caseExcerpt(item) {
  const own = (knownVersionOf(item)?.features ?? []).map(({ name, type }) => {
    const value = item.instance?.[name];
    if (type === "image") return value ? "[image]" : "";
    return type === "text" ? (value instanceof Object ? value.start : value) : "";
  });
  return excerpt([own.filter(Boolean).join(" · "), item.context]);
}

/**
 * Without the version, only a stand-in tells what its feature is.
 * @param {[string, Api.Value]} entry
 * @returns {Api.ContentFeature | { name: string, type?: undefined }}
 */
const guessed = ([name, value]) => (value instanceof Object ? { name, type: "image" } : { name });
