// The cases that a reviewer has claimed: the open one and the next. This claims them, renews their leases and
// releases them.

import { prefetchImages } from "../case/image.js";
import { versionOf } from "../case/versions.js";
import { ApiError, post, serviceNow } from "../core/api.js";
import { ignoreApiError } from "../core/loading.js";
import { tab } from "../core/storage.js";
import { guidelinesOf } from "../guidelines/calls.js";
import { act, serially, explainLeaseError } from "./leases.js";

const MAX_CASES = 2;
const TICK_MS = 100;
const POLL_MS = 1500;
const RETRY_MS = 1000;
const RENEW_MS = { least: 200, most: 15_000 }; // A renewal is also how the console learns that a case was withdrawn.
export const IDLE_MINUTES = 15;

/** Fires "change". */
export class Claims extends EventTarget {
  /**
   * The first is the open case.
   * @type {HeldReview[]}
   */
  cases = [];
  /**
   * Why there is no open case.
   * @type {"loading" | "empty" | "failed" | "paused"}
   */
  status = "loading";
  /**
   * The error of the last claim.
   * @type {ApiError | null}
   */
  error = null;
  #claimRequest;
  /**
   * The claim that has no answer yet. The service may have leased cases to it, so it is sent again under the same id.
   * That returns those cases, and none that the reviewer has open in another tab.
   * @type {{ id: string, limit: number } | null}
   */
  #unanswered;
  #outbox;
  #busy = false;
  #closed = false;
  #nextClaim = 0;
  #activeAt = Date.now();

  /** @param {{ me: User, outbox: Outbox, model: string | null, queue: string | null, signal: AbortSignal }} options */
  constructor({ me, outbox, model, queue, signal }) {
    super();
    this.#claimRequest = { reviewer: me.open ? me.name : null, model, queue };
    this.#outbox = outbox;
    // It is stored only between two pages, because a duplicated tab gets a copy of what is stored.
    const unansweredKey = `claim:${model ?? ""}${queue === null ? "" : `/${queue}`}`;
    this.#unanswered = tab.get(unansweredKey);
    tab.remove(unansweredKey);
    const timer = setInterval(() => this.#poll(), TICK_MS);
    const close = () => {
      clearInterval(timer);
      this.#closed = true;
      if (this.#unanswered) tab.set(unansweredKey, this.#unanswered);
      this.#releaseAll();
    };
    outbox.addEventListener("leaving", close, { signal });
    signal.addEventListener("abort", close);
    for (const type of ["keydown", "pointerdown", "pointermove", "wheel"]) {
      addEventListener(type, () => (this.#activeAt = Date.now()), { signal, capture: true, passive: true });
    }
    this.#poll();
  }

  /** @returns {HeldReview | null} */
  get open() {
    return this.cases[0] ?? null;
  }

  /** Removes the open case, so that the next one opens. */
  drop() {
    this.cases.shift();
    this.#claimNow();
  }

  /** @param {HeldReview} review */
  putBack(review) {
    this.cases = [review, ...this.cases.filter(({ leaseLost }) => !leaseLost)];
    this.#changed();
  }

  resume() {
    this.#activeAt = Date.now();
    this.#claimNow();
  }

  #claimNow() {
    this.status = this.error ? "failed" : "loading";
    this.#nextClaim = 0;
    this.#changed();
    this.#poll();
  }

  async #poll() {
    if (this.#busy || this.#closed || this.status === "paused") return;
    if (!this.open) this.#activeAt = Date.now();
    if (Date.now() - this.#activeAt > IDLE_MINUTES * 60_000) {
      this.status = "paused";
      this.#releaseAll();
      return this.#changed();
    }
    this.#busy = true;
    try {
      for (const review of this.#leased.filter(({ renewAt }) => renewAt <= Date.now())) {
        await serially(() => this.#renew(review));
      }
      // A hidden tab claims nothing, so that the cases go to reviewers who are present.
      if (this.cases.length < MAX_CASES && this.#nextClaim <= Date.now() && !document.hidden) {
        await serially(() => this.#claim());
      }
    } finally {
      this.#busy = false;
    }
  }

  get #leased() {
    return [...this.cases, ...this.#outbox.held].filter(({ leaseLost }) => !leaseLost);
  }

  /** @param {HeldReview} review */
  async #renew(review) {
    if (!this.#leased.includes(review)) return;
    try {
      review.renewAt = renewalTime(await act(review, "renew"));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      review.renewAt = Date.now() + RETRY_MS;
      if (error.retryable) return;
      review.leaseLost = explainLeaseError(error);
      // The open case stays until the reviewer has read the reason, because their next key press is meant for it.
      this.cases = this.cases.filter((other, i) => i === 0 || other !== review);
      this.#changed();
    }
  }

  async #claim() {
    if (this.cases.length >= MAX_CASES || this.#closed) return;
    const resume = this.#unanswered !== null;
    this.#unanswered ??= {
      id: crypto.getRandomValues(new Uint32Array(4)).join("-"),
      limit: MAX_CASES - this.cases.length,
    };
    const { id, limit } = this.#unanswered;
    const body = { ...this.#claimRequest, limit, claim_id: id, resume, images: false };
    try {
      /** @type {Api.Claim} */
      const { reviews } = await post("v1/reviews/claim", body);
      this.#unanswered = null;
      const fresh = reviews.filter((review) => !this.#adopt(review));
      if (this.#closed) return this.#outbox.release(fresh);
      for (const review of fresh) this.cases.push({ ...review, renewAt: renewalTime(review) });
      // Fetch the versions now, so that each case appears together with its usual ranges.
      /** @param {Api.Case} review */
      const prepare = (review) => versionOf(review).then((version) => prefetchImages(review, version), ignoreApiError);
      await Promise.all(fresh.map(prepare));
      for (const review of fresh) await guidelinesOf(review).catch(ignoreApiError);
      this.#nextClaim = reviews.length < limit ? Date.now() + POLL_MS : 0;
      this.status = reviews.length < limit ? "empty" : "loading";
      this.error = null;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.#nextClaim = Date.now() + (error.retryable ? RETRY_MS : 10 * POLL_MS);
      this.status = "failed";
      this.error = error;
    }
    this.#changed();
  }

  /**
   * A claim can return a case whose lease this reviewer let expire. Takes the new lease, and returns true, if so.
   * @param {Api.ClaimedReview} claimed
   */
  #adopt(claimed) {
    const known = this.cases.find(({ id }) => id === claimed.id);
    if (known) Object.assign(known, { lease: claimed.lease, leaseLost: null, renewAt: renewalTime(claimed) });
    return Boolean(known) || this.#outbox.adopt(claimed);
  }

  #releaseAll() {
    this.#outbox.endUndo();
    this.#outbox.release(this.cases.splice(0).filter(({ leaseLost }) => !leaseLost));
  }

  #changed() {
    if (!this.#closed) this.dispatchEvent(new Event("change"));
  }
}

/** @param {Api.Lease} lease */
function renewalTime({ lease_expires_at: expiresAt }) {
  const third = (Date.parse(expiresAt) - serviceNow()) / 3;
  return Date.now() + Math.min(Math.max(third, RENEW_MS.least), RENEW_MS.most);
}
