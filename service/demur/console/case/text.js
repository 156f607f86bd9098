// A text feature. Of a very long text the start and the end are shown, and the middle on request.

import { fill, h } from "../core/dom.js";
import { count } from "../core/format.js";

const START = 3000;
const END = 1000;
const LEAST_FOLDED = 2000;
const AT_ONCE = 100_000; // A browser needs seconds to lay out megabytes.

/** @param {Api.Value | undefined} value */
export function text(value) {
  const whole = `${value ?? ""}`;
  if (!whole.trim()) return h("p.muted", "The text is empty.");
  const box = h("div.case-text");
  /** @param {number} at Moved to the end of its word if that is near, and never left inside an emoji. */
  const boundary = (at) => at + (/^\S{0,30}\s|^[\udc00-\udfff]/.exec(whole.slice(at, at + 31))?.[0].length ?? 0);
  /** @type {(from: number, to?: number) => HTMLElement} */
  const part = (from, to) => h("p.text", { dir: "auto", tabindex: -1 }, whole.slice(from, to));
  if (whole.length < START + LEAST_FOLDED + END) {
    fill(box, part(0));
    return box;
  }

  const end = boundary(whole.length - END);
  let shown = boundary(START);
  const describe = () =>
    `Show ${end - shown > AT_ONCE ? "more of " : ""}the ${count(end - shown)} characters in between`;
  const more = h("button.fold", { type: "button", onclick }, describe());
  function onclick() {
    const next = part(shown, (shown = Math.min(boundary(shown + AT_ONCE), end)));
    more.before(next);
    next.focus({ preventScroll: true });
    if (shown < end) fill(more, describe());
    else more.remove();
  }
  fill(box, part(0, shown), more, part(end));
  return box;
}
