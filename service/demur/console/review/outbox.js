// What a reviewer has decided and the service has not yet confirmed.
//
// An entry is stored on the device before the next case is shown, held for a few seconds so that it can be undone,
// and then sent until the service answers. Every action is safe to send twice, so any tab, now or later, may send it.

import { ApiError, connection } from "../core/api.js";
import { ignoreApiError } from "../core/loading.js";
import { device } from "../core/storage.js";
import { act, reviewHasEnded, serially, explainLeaseError } from "./leases.js";

export const UNDO_MS = 5000;
const OTHER_TABS_DELAY_MS = 2000; // Other tabs wait this much longer, so they never send an entry that is being undone.
const RETRY_MS = 1000;
const TICK_MS = 100;
const PREFIX = "outbox:";

/** @type {(key: string) => OutboxEntry | null} */
const stored = (key) => device.get(key);

/**
 * Whether any tab still has something of this reviewer's to send.
 * @param {string} name
 */
export const hasUnsent = (name) => device.all(PREFIX).some((entry) => entry.reviewer === name && !entry.refused);

/**
 * Fires "change" when the entries change, "saved" or "refused" when the service has answered an entry, and
 * "leaving" just before the page closes.
 */
export class Outbox extends EventTarget {
  durable = true; // Whether the browser stored the last entry.
  failing = false; // Whether the last attempt to send failed.
  #me;
  #signal;
  /**
   * The reviews of this tab's entries that can still be undone, by entry key.
   * @type {Map<string, HeldReview>}
   */
  #held = new Map();
  #sending = false;
  #nextSendAt = 0;

  /**
   * @param {User} me
   * @param {AbortSignal} signal
   */
  constructor(me, signal) {
    super();
    this.#me = me;
    this.#signal = signal;
    const timer = setInterval(() => this.#tick(), TICK_MS);
    signal.addEventListener("abort", () => clearInterval(timer));
    addEventListener("storage", () => this.#changed(), { signal });
    addEventListener("pagehide", () => this.#leave(), { signal });
    // A phone may close a hidden page without firing "pagehide".
    document.addEventListener("visibilitychange", () => document.hidden && this.sendOnLeaving(), { signal });
    this.#send();
  }

  /** This reviewer's verdicts, escalations and notes that are still to be saved. */
  get unsent() {
    return this.#own.filter((entry) => !entry.refused && (entry.action !== "release" || entry.note));
  }

  get refused() {
    return this.#own.filter((entry) => entry.refused);
  }

  /** The reviews whose leases must be kept alive until their entries are sent. */
  get held() {
    return [...this.#held.values()];
  }

  /** The entry that `undo` would take back. */
  get latest() {
    const entries = [...this.#held.keys()].map((key) => stored(key));
    return entries.findLast((entry) => entry && Date.now() < entry.due) ?? null;
  }

  /**
   * Stores an entry, which is sent once the time to undo it has passed.
   * @param {HeldReview} review
   * @param {ReviewAction} action
   * @param {string | undefined} label
   * @param {string} note
   */
  hold(review, action, label, note) {
    const entry = this.#add(review, { action, label, note: note || undefined, due: Date.now() + UNDO_MS });
    this.#held.set(entry.key, review);
    this.#changed();
  }

  /** Returns the review and its entry, or null if it is too late. */
  undo() {
    const entry = this.latest;
    const review = entry && this.#held.get(entry.key);
    if (!entry || !review) return null;
    review.lease = entry.lease;
    this.#remove(entry);
    return { review, entry };
  }

  endUndo(keys = [...this.#held.keys()]) {
    for (const key of keys) {
      const entry = stored(key);
      if (entry) this.#store({ ...entry, due: 0 });
      this.#held.delete(key);
    }
    this.#changed();
  }

  /**
   * Returns these cases to their places in the queue.
   * @param {Api.ClaimedReview[]} reviews
   */
  release(reviews) {
    for (const review of reviews) this.#add(review, { action: "release", keepPlace: true, due: 0 });
    this.#send();
  }

  /**
   * After a long outage, a claim can return a case that this reviewer has already decided, with a new lease that
   * replaces the old one. This moves the entry to the new lease, and returns whether there was such an entry.
   * @param {Api.ClaimedReview} review
   */
  adopt({ id, lease }) {
    const same = this.#own.filter((entry) => entry.id === id && !entry.refused);
    const moved = same.filter((entry) => entry.action !== "release" || entry.note || this.#held.has(entry.key));
    for (const entry of same) {
      if (moved.includes(entry)) this.#store({ ...entry, lease });
      else this.#remove(entry);
      Object.assign(this.#held.get(entry.key) ?? {}, { lease, leaseLost: null });
    }
    return moved.length > 0;
  }

  /** @param {OutboxEntry} entry */
  dismiss(entry) {
    this.#remove(entry);
  }

  /** Sends all entries at once, with requests that continue after the page closes. Each stays stored until answered. */
  sendOnLeaving() {
    this.endUndo();
    const sending = this.#due().map((entry) => {
      if (connection.reachable) this.#store({ ...entry, sentOnLeaving: true });
      return request(entry, { keepalive: true }).then(() => this.#saved(entry), ignoreApiError);
    });
    return Promise.all(sending);
  }

  /**
   * Everyone's entries on this device, oldest first.
   * @returns {OutboxEntry[]}
   */
  get #entries() {
    return device.all(PREFIX).sort((a, b) => a.at - b.at);
  }

  /** Only these are ever shown. */
  get #own() {
    return this.#entries.filter((entry) => entry.reviewer === this.#me.name);
  }

  /**
   * Without keys the lease says whose verdict it is, so anyone may send it. A key can use only its own leases, so
   * another reviewer's entries then stay until that reviewer signs in again.
   */
  #due() {
    return this.#entries
      .filter((entry) => entry.open || entry.reviewer === this.#me.name)
      .filter((entry) => !entry.refused && entry.due + OTHER_TABS_DELAY_MS <= Date.now());
  }

  #leave() {
    this.dispatchEvent(new Event("leaving"));
    this.sendOnLeaving();
  }

  #tick() {
    const now = Date.now();
    const ended = [...this.#held.keys()].filter((key) => now >= (stored(key)?.due ?? 0));
    if (ended.length) this.endUndo(ended);
    if (ended.length || now >= this.#nextSendAt) this.#send();
  }

  async #send() {
    if (this.#sending) return;
    this.#sending = true;
    try {
      await serially(async () => {
        this.failing = false;
        for (let entry; !this.failing && !this.#signal.aborted && ([entry] = this.#due()).length;) {
          await this.#attempt(entry);
        }
      });
    } finally {
      this.#sending = false;
      this.#nextSendAt = Date.now() + RETRY_MS;
      this.#changed();
    }
  }

  /** @param {OutboxEntry} entry */
  async #attempt(entry) {
    try {
      await request(entry);
      this.#saved(entry);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.retryable) this.failing = true;
      else if (stored(entry.key)?.lease !== entry.lease)
        return; // Another tab has sent the entry, or moved it to a new lease.
      else if (nothingIsLost(entry, error)) this.#remove(entry);
      else this.#refuse(entry, explainLeaseError(error));
    }
  }

  /** @param {OutboxEntry} entry */
  #saved(entry) {
    this.#remove(entry);
    this.dispatchEvent(new Event("saved"));
  }

  /**
   * @param {OutboxEntry} entry
   * @param {string} reason
   */
  #refuse(entry, reason) {
    this.#store({ ...entry, refused: reason });
    this.dispatchEvent(new Event("refused"));
  }

  /**
   * @param {Api.ClaimedReview} review
   * @param {Pick<OutboxEntry, "action" | "due" | "label" | "note" | "keepPlace">} what
   */
  #add({ id, lease, model }, what) {
    const { name: reviewer, open } = this.#me;
    const entry = { key: PREFIX + lease, id, lease, model, reviewer, open, at: Date.now(), ...what };
    this.#store(entry);
    return entry;
  }

  /** @param {OutboxEntry} entry */
  #store(entry) {
    this.durable = device.set(entry.key, entry);
  }

  /** @param {OutboxEntry} entry */
  #remove({ key }) {
    device.remove(key);
    this.#held.delete(key);
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}

/**
 * Whether a refusal leaves nothing to tell: the case is out of the reviewer's hands as they wished, and they wrote no note.
 * @param {OutboxEntry} entry
 * @param {ApiError} error
 */
const nothingIsLost = ({ action, note }, error) =>
  !note && (action === "release" || (action === "escalate" && reviewHasEnded(error)));

/**
 * @param {OutboxEntry} entry
 * @param {RequestInit} [options]
 */
const request = ({ action, label, note, keepPlace, ...review }, options) =>
  act(review, action, { label, note, keep_place: keepPlace }, options);
