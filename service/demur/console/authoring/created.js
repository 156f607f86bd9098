// What an owner sees after creating a model: how to send it a case, and what to do next.

import { address } from "../core/address.js";
import { ROOT, path } from "../core/api.js";
import { copyButton } from "../core/clipboard.js";
import { card } from "../core/components.js";
import { fill, h } from "../core/dom.js";

/**
 * @param {HTMLElement} main
 * @param {Api.Model} model
 * @param {View} view
 */
export function created(main, { name, example }, { me }) {
  const body = JSON.stringify({ instances: [example] }).replaceAll("'", "\\u0027");
  const command = [
    `curl ${new URL(path`v1/models/${name}/predict`, ROOT)}`,
    !me.open && '-H "authorization: Bearer $DEMUR_KEY"',
    `--json '${body}'`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
  const title = h("h1", { tabindex: -1 }, `${name} is served`);
  /** @type {(section: string, text: string) => HTMLElement} */
  const link = (section, text) => h("a.button", { href: address(section, name) }, text);
  const learner = ["It learns only while the learner runs: ", h("code", "demur serve --learn"), "."];
  fill(
    main,
    h(
      "div.new-model",
      h("div", title, h("p.muted", "Every case goes to people until a version is learnt. ", learner)),
      card(
        "Send it a case",
        copyButton("Copy", () => command, "Copy the command"),
        h("pre", command),
      ),
      h(
        "div.buttons",
        link("guidelines", "Write guidelines"),
        me.may("reviewer", name) ? link("review", "Review its cases") : link("quality", "Watch it"),
      ),
    ),
  );
  title.focus();
}
