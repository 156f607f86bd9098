// Who is signed in. A key is stored for its tab only, unless the user asks this device to remember it.
//
// All that a tab stores belongs to one person, and is removed when someone else signs in there. Signing out leaves a
// mark on the device, from which the person's other tabs learn it, even those that were asleep or being reloaded.

import { connection, get } from "./api.js";
import { device, tab } from "./storage.js";

const KEY = "key";
const NAME = "name";
const OWNER = "owner";

/** @param {string} name */
const signOutKey = (name) => `signed-out:${name}`;
/** @type {() => { name: string, lastSignOut: number | null } | null} */
const owner = () => tab.get(OWNER);

/** Whether this tab's owner has signed out since this tab signed in. */
export function hasSignedOut() {
  const who = owner();
  return who !== null && who.lastSignOut !== device.get(signOutKey(who.name));
}

/**
 * Returns the user who signed in earlier, or null. `open` means that the service has no keys.
 * @param {boolean} open
 * @param {string | null} signedOn Whose session the browser has, by single sign-on.
 */
export async function resume(open, signedOn) {
  if (hasSignedOut()) forget([tab]);
  const key = open ? null : (tab.get(KEY) ?? device.get(KEY));
  const name = tab.get(NAME) ?? device.get(NAME);
  if (!(open ? name : key || signedOn)) return null;
  const me = await identify({ key, name });
  if (!me.name) return null;
  takeTab(me, owner()?.name ?? me.name);
  if (me.open) tab.set(NAME, name); // Signing in under another name in another tab must not change this tab's name.
  return me;
}

/** @param {{ key?: string | null, name?: string | null, remember?: boolean }} credentials */
export async function signIn({ key = null, name = null, remember = false }) {
  const me = await identify({ key, name });
  takeTab(me, owner()?.name);
  if (me.open) for (const storage of [tab, device]) storage.set(NAME, name);
  else (remember ? device : tab).set(KEY, key);
  return me;
}

/**
 * Signs the user out of every tab of this browser.
 * @param {User} me
 */
export function signOut(me) {
  forget();
  device.set(signOutKey(me.name), Date.now());
}

export function forget(storages = [tab, device]) {
  for (const storage of storages) {
    storage.remove(KEY);
    storage.remove(NAME);
  }
}

/**
 * @param {User} me
 * @param {string | undefined} previous
 */
function takeTab({ name }, previous) {
  if (name !== previous) for (const key of tab.keys()) if (key !== KEY) tab.remove(key);
  tab.set(OWNER, { name, lastSignOut: device.get(signOutKey(name)) });
}

/**
 * The user's name is empty if a key was given to a service that has no keys.
 * @param {{ key: string | null, name: string | null }} credentials
 * @returns {Promise<User>}
 */
async function identify({ key, name }) {
  /** @type {Api.Identity} */
  const identity = await get("v1/me", { key });
  const { open, name: ownName, grants = [identity] } = identity;
  const signedOn = "grants" in identity;
  connection.key = key;
  connection.person = signedOn ? ownName : null;
  return {
    name: ownName ?? name ?? "",
    role: identity.role,
    grants,
    open,
    signedOn,
    may: (needed, model, queue) => grants.some((grant) => allows(grant, needed, model, queue)),
  };
}

/** @type {(grant: Api.Grant, needed: Api.Role, model?: string | null, queue?: string | null) => boolean} */
const allows = ({ role, models, queues }, needed, model, queue) =>
  (role === needed || role === "admin" || (role === "owner" && needed === "monitor")) &&
  (!model || !models || models.includes(model)) &&
  (!queue || !queues || queues.includes(queue));
