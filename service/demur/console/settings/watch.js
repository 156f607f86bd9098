// The settings of the model whose page is open, refreshed by polling. Fires "change" with each new revision.

import { ignoreApiError, repeat } from "../core/loading.js";
import { readSettings } from "./calls.js";

const REFRESH_MS = 5000;

export class SettingsWatch extends EventTarget {
  /** @type {(Api.SettingsInForce & { model: string }) | null} Null until they are read, or if the user may not. */
  current = null;
  /** @type {string | null} */
  #model = null;
  #app;

  /**
   * @param {{ me: User, catalog: Catalog }} app
   * @param {AbortSignal} signal
   */
  constructor(app, signal) {
    super();
    this.#app = app;
    repeat(REFRESH_MS, signal, () => this.refresh());
  }

  /** @param {string | null} model */
  follow(model) {
    if (model === this.#model) return;
    [this.#model, this.current] = [model, null];
    this.dispatchEvent(new Event("change"));
    this.refresh();
  }

  async refresh() {
    const { me, catalog } = this.#app;
    const model = this.#model;
    if (!model || !me.may("monitor", model) || !catalog.model(model)) return;
    const read = await readSettings(model).catch(ignoreApiError);
    if (read) this.take(model, read);
  }

  /**
   * Takes settings that a page has read or saved, unless newer ones are known.
   * @param {string} model
   * @param {Api.SettingsInForce} settings
   */
  take(model, settings) {
    if (model !== this.#model || settings.revision <= (this.current?.revision ?? 0)) return;
    this.current = { ...settings, model };
    this.dispatchEvent(new Event("change"));
  }

  /**
   * Calls `refresh` as soon as there is a later revision than the one that a page shows.
   * @param {() => number | undefined} shown
   * @param {() => unknown} refresh
   * @param {AbortSignal} signal
   */
  onNewer(shown, refresh, signal) {
    this.addEventListener("change", () => (this.current?.revision ?? 0) > (shown() ?? Infinity) && refresh(), {
      signal,
    });
  }
}
