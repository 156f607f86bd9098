// A case as a person reads it: the context first, then the features.

import { h } from "../core/dom.js";
import { card } from "../core/parts.js";
import { context, isEmpty } from "./context.js";
import { features } from "./features.js";

/** Without its `version`, the features have no usual ranges. */
export function caseCards(subject, version) {
  const hasContext = !isEmpty(subject.context);
  if (!hasContext && !subject.instance) {
    const why = "This case came without a context, and its model takes only scores, which reviewers do not see.";
    return card("Nothing to show", null, h("p.muted", why));
  }
  return [
    hasContext && card("Context", null, context(subject.context)),
    subject.instance && features(subject.instance, version),
  ];
}
