// The list of models and queues, from which a reviewer picks one.

import { ALL_MODELS, address } from "../core/address.js";
import { fill, h } from "../core/dom.js";
import { count, plural } from "../core/format.js";
import { onCommand } from "../core/keys.js";
import { newModelButton } from "../core/menu.js";
import { emptyState, kbd } from "../core/components.js";

/**
 * @param {HTMLElement} main
 * @param {View} view
 */
export function picker(main, { me, catalog, signal }) {
  const [heading, list] = [h("h1"), h("div")];
  const links = () => [...list.querySelectorAll("a")];

  /**
   * @param {string} href
   * @param {string | null} shortcut
   * @param {string} name
   * @param {Child} about
   * @param {{ available: number, overdue?: number }} waiting
   */
  function choice(href, shortcut, name, about, { available, overdue = 0 }) {
    return h(
      "a.card.queue",
      { href, "aria-keyshortcuts": shortcut },
      h("span.name", h("bdi", name), shortcut && kbd(shortcut)),
      h("span.muted", about),
      h(
        available ? "span.waiting" : "span.waiting.none",
        h("strong", count(available)),
        " waiting ",
        overduePill(overdue),
      ),
    );
  }

  /** @param {string} name */
  function about(name) {
    const model = catalog.model(name);
    if (!model) return "No longer served";
    const { classes } = model;
    const few = classes.length <= 4 && classes.join("").length <= 40;
    return few ? classes.flatMap((text, i) => [i > 0 && " · ", h("bdi", text)]) : `${count(classes.length)} classes`;
  }

  function render() {
    const models = catalog.queues;
    const focused = links().findIndex((link) => link === document.activeElement);
    let numbered = 0;
    const nextNumber = () => (++numbered < 10 ? `${numbered}` : null);
    const all = { available: catalog.total("available"), overdue: catalog.total("overdue") };
    /** @param {Api.Queue} own */
    const queuesOf = (own) =>
      catalog
        .choicesIn(own)
        .map((one) => choice(address("review", own.model, { queue: one.queue }), nextNumber(), one.queue, null, one));
    fill(heading, models.some((own) => catalog.choicesIn(own).length) ? "Pick a model or a queue" : "Pick a model");
    fill(
      list,
      h(
        "div.queues",
        models.map((own) => choice(address("review", own.model), nextNumber(), own.model, about(own.model), own)),
        models.length > 1 &&
          choice(address("review", ALL_MODELS), "A", "All models", plural(models.length, "model"), all),
        !models.length &&
          emptyState(
            "inbox",
            "No model is served yet",
            h("p", "One appears here as soon as the service has loaded it."),
          ),
      ),
      models
        .filter((own) => catalog.choicesIn(own).length)
        .map((own) => h("section.named-queues", h("h2", `Queues of ${own.model}`), h("div.queues", queuesOf(own)))),
    );
    links()[focused]?.focus();
  }

  onCommand(signal, (command) => {
    const link = links().find((one) => one.ariaKeyShortcuts === command.toUpperCase());
    link?.click();
    return Boolean(link);
  });
  catalog.addEventListener("change", render, { signal });
  catalog.refresh();
  fill(main, h("div.page-head", heading, newModelButton(me)), list);
  render();
}

/**
 * The service does not tell reviewers this count.
 * @param {number} overdue
 */
export function overduePill(overdue) {
  return overdue > 0 && h("span.pill.bad", `${count(overdue)} overdue`);
}
