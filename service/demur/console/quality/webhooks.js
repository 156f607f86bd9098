// Notices about webhooks that are disabled or paused.

import { get, path, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { dateTime, plural, sentence } from "../core/format.js";
import { icon } from "../core/icons.js";
import { ignoreApiError, repeat } from "../core/loading.js";

const REFRESH_MS = 15_000;

/**
 * Returns an element that keeps itself up to date. It is empty while every webhook is active.
 * @param {string} model
 * @param {View} view
 */
export function webhookNotices(model, { me, signal }) {
  const notices = h("div.webhook-notices");
  let shown = "";

  async function refresh() {
    /** @type {{ webhooks: Api.Webhook[] }} */
    const { webhooks } = await get(path`v1/models/${model}/webhooks`);
    const stopped = webhooks.filter(({ state }) => state !== "active");
    if (JSON.stringify(stopped) !== shown) fill(notices, stopped.map(notice));
    shown = JSON.stringify(stopped);
  }

  /** @param {Api.Webhook} webhook */
  function notice({ id, origin, state, paused_until: until, pending }) {
    const why =
      state === "paused" && until
        ? `is paused until ${dateTime(until)}, as its receiver asked.`
        : "is disabled, because its receiver answered 410 Gone.";
    const failure = h("span", { role: "alert" });
    const button = h("button", "Resume");
    button.addEventListener("click", async () => {
      try {
        await post(path`v1/models/${model}/webhooks/${id}/resume`, {});
        shown = "";
        await refresh();
      } catch (error) {
        ignoreApiError(error);
        fill(failure, ` It was not resumed. ${sentence(/** @type {ApiError} */ (error).message)}`);
      }
    });
    return h(
      state === "disabled" ? "div.notice.bad" : "div.notice.warn",
      icon("warning"),
      h("p", `The webhook at ${origin} ${why} Waiting for it: ${plural(pending, "event")}.`, failure),
      me.may("admin", model) && button,
    );
  }

  refresh().catch(ignoreApiError);
  repeat(REFRESH_MS, signal, refresh);
  return notices;
}
