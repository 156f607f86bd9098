// Calls to the service's public API.

export const ROOT = new URL("../../", import.meta.url);
const TIMEOUT_MS = 15_000;
const PROBLEM_PREFIX = "urn:demur:problem:";

/** @typedef {RequestInit & { key?: string | null, person?: string | null, timeout?: number }} CallOptions */

/**
 * Fires "change" when `reachable` changes, and "unauthenticated" when the service refuses the key or session.
 * `person` is whose session this tab uses. The service refuses the call if the browser's cookie is now someone else's.
 * @type {EventTarget & { reachable: boolean, key: string | null, person: string | null }}
 */
export const connection = Object.assign(new EventTarget(), { reachable: true, key: null, person: null });

export class ApiError extends Error {
  /**
   * The status is 0 when Demur itself did not answer.
   * @param {number} status
   * @param {Api.Problem} problem
   */
  constructor(status, { type, detail, field }) {
    super(detail);
    this.status = status;
    /** The problem's stable code, such as "lease-taken". Test this, never the message. */
    this.code = type.replace(PROBLEM_PREFIX, "");
    /** The part of the request that was wrong, if the problem names one. The message then starts with it. */
    this.field = field ?? null;
  }

  /** Whether the same call may work later, or after signing in again. */
  get retryable() {
    return [0, 401, 408].includes(this.status) || this.status >= 500;
  }
}

/**
 * The caller declares the answer's type, from types/api.d.ts. An image is a Blob.
 * @template T
 * @param {string} path
 * @param {CallOptions} [options]
 * @returns {Promise<T>}
 */
export const get = (path, options) => call(path, { method: "GET", ...options });
/**
 * @template T
 * @param {string} path
 * @param {object | null} body
 * @param {CallOptions} [options]
 * @returns {Promise<T>}
 */
export const post = (path, body, options) =>
  call(path, { method: "POST", body: body && JSON.stringify(body), ...options });
/** @type {typeof post} */
export const patch = (path, body, options) => post(path, body, { method: "PATCH", ...options });

/**
 * A template tag that escapes each value for a URL: path`v1/models/${name}`.
 * @param {TemplateStringsArray} parts
 * @param {...(string | number)} values
 */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/**
 * @param {string} path
 * @param {CallOptions} options
 */
async function call(path, { key = connection.key, person = connection.person, timeout = TIMEOUT_MS, ...options }) {
  let response, answer;
  try {
    response = await fetch(new URL(path, ROOT), {
      ...options,
      headers: {
        "content-type": "application/json",
        ...(key && { authorization: `Bearer ${key}` }),
        ...(person && { "demur-person": encodeURIComponent(person) }),
      },
      cache: "no-store",
      signal: AbortSignal.timeout(timeout),
    });
    const isImage = response.headers.get("content-type")?.startsWith("image/");
    answer = isImage ? await response.blob() : JSON.parse(await response.text(), keepLongIntegers);
  } catch {
    response = null;
  }
  // A proxy's own 404 or 502 counts as no answer. Treating it as a refusal would discard a verdict.
  const fromDemur = Boolean(response?.ok || response?.headers.get("content-type") === "application/problem+json");
  setReachable(fromDemur);
  if (!response || !fromDemur) throw new ApiError(0, { type: "about:blank", detail: "the service cannot be reached" });
  noteClock(response.headers.get("date"));
  if (response.ok) return answer;
  const isCurrent = key === connection.key && person === connection.person;
  if (response.status === 401 && isCurrent) connection.dispatchEvent(new Event("unauthenticated"));
  throw new ApiError(response.status, answer);
}

/**
 * Parses a long integer, such as a reference number, as a bigint. A double would lose its last digits.
 * @param {string} _
 * @param {unknown} value
 * @param {{ source?: string }} [parsed]
 */
function keepLongIntegers(_, value, parsed) {
  const source = parsed?.source ?? "";
  const long = typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source);
  return long ? BigInt(source) : value;
}

/** @param {boolean} reachable */
function setReachable(reachable) {
  if (connection.reachable === reachable) return;
  connection.reachable = reachable;
  connection.dispatchEvent(new Event("change"));
}

let aheadMs = 0;

/** The time by the service's clock. This device's clock may be wrong by more than the length of a lease. */
export const serviceNow = () => Date.now() + aheadMs;

/** @param {string | null} date */
function noteClock(date) {
  const ahead = Date.parse(date ?? "") + 1000 - Date.now();
  aheadMs = Math.abs(ahead) > 2000 ? ahead : 0; // The Date header is only accurate to a second or two.
}
