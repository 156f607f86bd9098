// Whether the policy's bound is held on live traffic, and the button that changes that.

import { address } from "../core/address.js";
import { card } from "../core/components.js";
import { h } from "../core/dom.js";
import { changing } from "../settings/calls.js";

const OFF = "The thresholds are fixed. If traffic changes, the real rate may move away from the bound.";
const ON = "The thresholds and the audit chance follow the traffic, so that the bound keeps holding.";

/**
 * `propose` is null for a person who may only read.
 * @param {Api.Model} served
 * @param {Api.SettingsInForce} inForce
 * @param {Propose | null} propose
 */
export function liveCard({ name: model, policy, no_model: noModel }, { revision, settings: { live: on } }, propose) {
  const isBound = !("cost" in policy);
  const onclick = () =>
    propose?.({
      revision,
      title: on ? "Turn live control off?" : "Turn live control on?",
      action: on ? "Turn off" : "Turn on",
      outcome: on ? "Live control is off." : "Live control is on.",
      send: changing(model, { live: !on }),
      describe: async () => [
        h("p", on ? OFF : ON),
        !on && h("p", "More cases may go to people. The command demur simulate shows how many, on a labelled table."),
      ],
    });
  const element = card(
    "Live control",
    h("span.pill.plain", on ? "On" : "Off"),
    h(
      "p",
      isBound
        ? on
          ? ON
          : OFF
        : "It keeps a bound on real traffic. The policy is a cost, so put a bound in force first.",
      noModel && " It starts with the first learnt version.",
      on &&
        !noModel && [
          " The figures below are for fixed thresholds. ",
          h("a", { href: address("quality", model) }, "See the promise"),
        ],
    ),
    isBound && propose && h("button", { type: "button", onclick }, on ? "Turn off…" : "Turn on…"),
  );
  element.classList.add("live-switch");
  return element;
}
