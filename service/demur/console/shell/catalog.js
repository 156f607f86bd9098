// The served models and the size of each queue, refreshed by polling. Fires "change".

import { get, path } from "../core/api.js";
import { ignoreApiError, repeat } from "../core/loading.js";

const QUEUES_MS = 5000; // When nothing else is sent, this poll is also what detects a lost connection.
const MODELS_MS = 30_000;

export class Catalog extends EventTarget {
  /** @type {Api.Role} The role that the open section needs. Only the models on which the user has it are listed. */
  role = "reviewer";
  #me;
  /** @type {Api.Model[]} */
  #served = [];
  /** @type {Api.Queue[]} */
  #queues = [];
  #queuesPath;

  /** @param {User} me */
  constructor(me) {
    super();
    this.#me = me;
    this.#queuesPath = me.open ? path`v1/queues?reviewer=${me.name}` : "v1/queues";
  }

  /** @param {AbortSignal} signal */
  async start(signal) {
    await this.#readQueues();
    repeat(QUEUES_MS, signal, () => this.#readQueues());
    repeat(MODELS_MS, signal, () => this.#readModels().then(() => this.dispatchEvent(new Event("change"))));
    for (const type of ["online", "offline"]) addEventListener(type, () => this.refresh(), { signal });
    return true;
  }

  get served() {
    return this.#served.filter(({ name }) => this.#me.may(this.role, name));
  }

  /** Each served model's queue, and that of any other model that still has cases. */
  get queues() {
    return this.#allowed(this.role).filter(
      ({ model, pending, escalated }) => pending || escalated || this.model(model),
    );
  }

  /**
   * A model's queues, if there is more than one to choose from.
   * @param {Api.Queue} model
   */
  choicesIn({ queues = [] }) {
    return queues.length > 1 ? queues : [];
  }

  /** Whether a reviewer has more than one model or queue to pick from. */
  get hasChoice() {
    return this.queues.length > 1 || this.queues.some((model) => this.choicesIn(model).length);
  }

  /** @param {string} name */
  model(name) {
    return this.#served.find((model) => model.name === name);
  }

  /**
   * Counts the cases in a state, for one model or for all, and for one queue or for all.
   * @param {keyof Api.Waiting} state
   * @param {string | null} model
   * @param {string | null} queue
   */
  total(state, model = null, queue = null) {
    return this.#allowed(state === "escalated" ? "admin" : "reviewer")
      .filter((own) => model === null || own.model === model)
      .flatMap((own) => own.queues ?? [{ ...own, queue: "default" }])
      .reduce((sum, own) => sum + (queue === null || own.queue === queue ? (own[state] ?? 0) : 0), 0);
  }

  refresh() {
    return this.#readQueues().catch(ignoreApiError);
  }

  refreshModels() {
    return this.#readModels().catch(ignoreApiError);
  }

  /** @param {Api.Role} role */
  #allowed(role) {
    return this.#queues
      .filter(({ model }) => this.#me.may(role, model))
      .map((own) => ({ ...own, queues: own.queues?.filter(({ queue }) => this.#me.may(role, own.model, queue)) }));
  }

  async #readModels() {
    /** @type {Api.Models} */
    const { models } = await get("v1/models");
    this.#served = models;
  }

  async #readQueues() {
    /** @type {Api.Queues} */
    const { queues } = await get(this.#queuesPath);
    if (queues.length !== this.#queues.length) await this.#readModels();
    const changed = JSON.stringify(queues) !== JSON.stringify(this.#queues);
    this.#queues = queues;
    if (changed) this.dispatchEvent(new Event("change"));
  }
}
