// A notice that machine reviewers go first, with the button that stops them.

import { fill, h, quoted } from "../core/dom.js";
import { duration } from "../core/format.js";
import { changing } from "../settings/calls.js";
import { changeReporter } from "../settings/outcome.js";

/**
 * Returns elements that keep themselves up to date. They are empty while `machine_seconds` is 0.
 * @param {string} model
 * @param {View} view
 */
export function machineNotice(model, view) {
  const { me, settings: watch, signal } = view;
  const holder = h("div.page-notices");
  const reporter = changeReporter(model, view, () => watch.refresh());

  /** @param {number} revision */
  const stop = (revision) =>
    reporter.propose({
      revision,
      title: "Stop the machine reviewers?",
      action: "Stop them",
      dangerous: true,
      immediate: true,
      outcome: "The machine reviewers are stopped. To start them again, set machine_seconds.",
      describe: () =>
        h("p", "Every rejected case of ", quoted(model), " will go to a person. The labels that machines gave stay."),
      send: changing(model, { machine_seconds: 0 }),
    });

  function update() {
    const { current } = watch;
    if (!current?.settings.machine_seconds) return fill(holder);
    const text = `Machine reviewers have each rejected case first, for up to ${duration(current.settings.machine_seconds)}.`;
    const mayStop = me.may("owner", model) && current.settings.managed_by !== "file";
    const button = h("button", { type: "button", onclick: () => stop(current.revision) }, "Stop…");
    fill(holder, h("div.notice.plain", h("p", text), mayStop && button));
  }
  watch.addEventListener("change", update, { signal });
  update();
  return [reporter.element, holder];
}
