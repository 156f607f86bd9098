// Single sign-on: going to the provider, coming back from it, and ending the session.
//
// The session is a cookie that no script can read. The provider sends the browser back to the console's own page, which
// hands the code to the service. The place to return to stays in the tab, so no link can send anyone to another site.

import { ApiError, ROOT, get, path, post } from "../core/api.js";
import { sentence } from "../core/format.js";
import { ignoreApiError, sleep } from "../core/loading.js";
import { device, tab } from "../core/storage.js";
import { hasUnsent } from "../review/outbox.js";

const CONSOLE = new URL("review", ROOT).href;
const PLACE = "place-before-sign-on";
const ENDING = "session-to-end"; // Stays until the service has confirmed the end, also across visits.
const ASK_AGAIN = "ask-who-signs-on";
const OTHER_TABS_MS = 300; // Time for the other tabs to learn of a sign-out, and to give their cases back.
const UNSENT_MS = 3000;

/** Leaves the page, unless the provider cannot be reached. */
export async function goToProvider() {
  const askAgain = `${Boolean(device.get(ASK_AGAIN))}`;
  /** @type {{ url: string }} */
  const { url } = await post(path`v1/sign-in?console=${CONSOLE}&ask_again=${askAgain}`, null);
  tab.set(PLACE, location.hash);
  location.assign(url);
}

/** Completes the sign-in, if the provider has just sent the browser here. Returns why it failed, or null. */
export async function returnFromProvider() {
  const answer = new URLSearchParams(location.search);
  const [code, state, error] = ["code", "state", "error"].map((name) => answer.get(name));
  if (!code && !error) return null;
  const place = tab.get(PLACE);
  tab.remove(PLACE);
  history.replaceState(null, "", CONSOLE + (place ?? ""));
  // Anyone can write a link with an error in it, so its words are shown only to a tab that went to the provider.
  if (!code)
    return place === null ? null : `The provider did not sign you in: ${answer.get("error_description") ?? error}`;
  try {
    await post(path`v1/session?console=${CONSOLE}&code=${code}&state=${state ?? ""}`, null);
  } catch (failure) {
    if (!(failure instanceof ApiError)) throw failure;
    if (failure.code === "forbidden") device.set(ASK_AGAIN, true); // They may have another account that has access.
    return sentence(failure.message);
  }
  for (const key of [ENDING, ASK_AGAIN]) device.remove(key);
  return null;
}

/** The name of whoever has a session in this browser, or null. A sign-out that is not yet complete is completed first. */
export async function signedOnName() {
  await completeSignOut();
  /** @type {{ name: string | null }} */
  const { name } = await get("v1/session");
  return name;
}

/**
 * The session stays for a moment, so that every tab can send its verdicts. The provider may have a session of its own,
 * so the next sign-in on this device tells it to ask who is there.
 * @param {User} me
 */
export function beginSignOut({ name }) {
  device.set(ENDING, { name, at: Date.now() });
  device.set(ASK_AGAIN, true);
  addEventListener("pagehide", () => endSession().catch(ignoreApiError), { once: true });
}

async function completeSignOut() {
  const ending = device.get(ENDING);
  if (!ending) return;
  while (Math.abs(Date.now() - ending.at) < (hasUnsent(ending.name) ? UNSENT_MS : OTHER_TABS_MS)) await sleep(50);
  await endSession();
}

async function endSession() {
  const ending = device.get(ENDING);
  if (!ending) return;
  await post("v1/session", null, { method: "DELETE", person: ending.name, keepalive: true });
  device.remove(ENDING);
}
