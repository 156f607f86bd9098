// The queue, and the pace at which it is worked through.

import { legend } from "../charts/frame.js";
import { h } from "../core/dom.js";
import { count, duration, UNKNOWN } from "../core/format.js";
import { card } from "../core/components.js";
import { flowChart } from "./trends.js";

/** @param {Api.Quality} quality */
export function queueCard(quality) {
  const { arrivals, verdicts, escalated, pending, seconds_to_clear: toClear } = quality.queue;
  /** @type {(title: string, value: string) => HTMLElement} */
  const fact = (title, value) => h("div", h("dt", title), h("dd", value));
  return card(
    "Queue",
    legend([
      ["arrivals", "Arrivals"],
      ["verdicts", "Verdicts"],
    ]),
    h(
      "dl.facts",
      fact("Arrived", count(arrivals)),
      fact("Verdicts", count(verdicts)),
      fact("Escalated", count(escalated)),
      fact("To clear, at the last hour’s pace", pending ? duration(toClear) : UNKNOWN),
    ),
    flowChart(quality),
  );
}
