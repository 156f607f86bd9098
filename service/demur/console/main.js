// Signs someone in, then shows the view that the address names.

import { ApiError, connection, get } from "./core/api.js";
import { guardDoubleClicks } from "./core/clicks.js";
import { fill, h } from "./core/dom.js";
import { load } from "./core/loading.js";
import { forget, hasSignedOut, resume, signOut } from "./core/session.js";
import { watchTyping } from "./core/typing.js";
import { Outbox } from "./review/outbox.js";
import { emergencyBanner } from "./settings/emergency.js";
import { SettingsWatch } from "./settings/watch.js";
import { Catalog } from "./shell/catalog.js";
import { header } from "./shell/header.js";
import { watchForHelp } from "./shell/help.js";
import { notices, unsentWarning } from "./shell/notices.js";
import { startRouter } from "./shell/routes.js";
import { WHY, askToSignIn } from "./shell/sign-in.js";
import { beginSignOut, returnFromProvider, signedOnName } from "./shell/sign-on.js";
import { applyTheme } from "./shell/theme.js";

applyTheme();
watchTyping();
guardDoubleClicks();
// A page restored from the back-forward cache has already released its cases, so it must start again.
addEventListener("pageshow", (event) => event.persisted && location.reload());

for (let ended = null; ;) {
  const me = await authenticate(ended);
  if (!me) break;
  ended = await runSession(me);
  connection.key = connection.person = null;
}

/**
 * Resumes the stored session, or asks the user to sign in. `ended` tells how the previous session ended.
 * @param {{ reason: SessionEnd, warning: Child } | null} ended
 */
async function authenticate(ended) {
  const main = h("main.sign-in-page");
  fill(document.body, ended?.warning, main);
  const failure = await returnFromProvider();
  const found = await load(main, new AbortController().signal, async () => {
    /** @type {Api.Access} */
    const access = await get("review/access");
    try {
      const signedOn = access.sign_on ? await signedOnName() : null;
      return { access, me: failure ? null : await resume(access.open, signedOn) };
    } catch (error) {
      if (!(error instanceof ApiError) || error.status !== 401) throw error;
      forget();
      return { access: { ...access, open: false }, refused: true };
    }
  });
  return (
    found &&
    (found.me ?? askToSignIn(main, found.access, failure ?? WHY[found.refused ? "refused" : (ended?.reason ?? "left")]))
  );
}

/**
 * Shows the console until the user signs out in any tab ("left"), or the service refuses the key ("refused") or
 * the session ("expired").
 * @param {User} me
 */
async function runSession(me) {
  const session = new AbortController();
  const { signal } = session;
  /** @type {(reason: SessionEnd) => void} */
  let end;
  /** @type {Promise<SessionEnd>} */
  const ended = new Promise((resolve) => (end = resolve));
  connection.addEventListener(
    "unauthenticated",
    () => end(hasSignedOut() ? "left" : me.signedOn ? "expired" : "refused"),
    { signal },
  );
  addEventListener("storage", () => hasSignedOut() && end("left"), { signal });
  const leave = () => {
    if (me.signedOn) beginSignOut(me);
    signOut(me);
    end("left");
  };

  const main = h("main");
  fill(document.body, main);
  const catalog = new Catalog(me);
  const settings = new SettingsWatch({ me, catalog }, signal);
  const app = { me, catalog, settings, outbox: me.may("reviewer") ? new Outbox(me, signal) : null };
  load(main, signal, () => catalog.start(signal)).then((started) => {
    if (!started) return;
    document.body.prepend(header(app, signal, leave), emergencyBanner(settings, signal), notices(app.outbox, signal));
    watchForHelp(signal);
    startRouter(main, app, signal);
  });

  const reason = await ended;
  session.abort(); // This makes the view release its cases.
  if (reason === "refused") forget();
  return {
    reason,
    warning: reason === "left" && app.outbox && unsentWarning(me, app.outbox, app.outbox.sendOnLeaving()),
  };
}
