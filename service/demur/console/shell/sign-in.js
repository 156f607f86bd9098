// The sign-in form. It asks for a key, or for a name if the service has no keys, and offers single sign-on.

import { ApiError } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { forget, signIn } from "../core/session.js";
import { logo } from "./header.js";
import { goToProvider } from "./sign-on.js";

const UNSENT = "Verdicts that were not sent yet go out once you sign in.";
/** @type {Record<SessionEnd, string | null>} What to say after a session has ended. */
export const WHY = {
  left: null,
  refused: `The service needs a key that it knows. ${UNSENT}`,
  expired: `Your session has ended. ${UNSENT}`,
};

/**
 * Resolves with the user once they have signed in.
 * @param {HTMLElement} main
 * @param {Api.Access} access
 * @param {string | null} [why]
 * @returns {Promise<User>}
 */
export function askToSignIn(main, { open, sign_on: signOn }, why) {
  document.title = "Sign in · Demur";
  const field = open
    ? h("input", { id: "credential", autocomplete: "name", maxlength: 100, required: true })
    : h("input", { id: "credential", type: "password", autocomplete: "current-password", required: true });
  const remember = h("input", { type: "checkbox" });
  const problem = h("p.problem", { role: "alert" }, why);
  const company =
    signOn && h("button.primary", { type: "button", onclick: leave }, "Sign in with your company account");

  async function leave() {
    fill(problem);
    try {
      await goToProvider();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      fill(problem, sentence(error.message));
    }
  }

  return new Promise((resolve) => {
    /** @param {Event} event */
    async function submit(event) {
      event.preventDefault();
      const given = field.value
        .replace(/\p{Cc}/gu, " ")
        .trim()
        .toWellFormed();
      if (!given) return fill(problem, open ? "Give a name." : "Give a key.");
      if (!open && /[^ -~]/.test(given)) return fill(problem, "This is not a key. Paste it again.");
      try {
        const me = await signIn(open ? { name: given } : { key: given, remember: remember.checked });
        if (!me.name) return resolve(askToSignIn(main, { open: true }));
        if (me.role !== "caller") return resolve(me);
        forget();
        fill(problem, "This is a caller’s key. The console needs a reviewer’s, a monitor’s, an owner’s or an admin’s.");
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        if (open && error.status === 401) return resolve(askToSignIn(main, { open: false }, WHY.refused));
        fill(problem, sentence(error.message));
      }
    }

    const about = open
      ? "This service has no keys, so a name is enough. It goes on record with your verdicts."
      : ["Whoever runs this service makes your key with ", h("code", "demur keys create"), "."];
    fill(
      main,
      h(
        "form.card.sign-in",
        { onsubmit: submit },
        logo(),
        h("h1", "Sign in to Demur"),
        company ? [problem, company, h("p.or", "or")] : h("p.muted", about),
        h("label", { for: "credential" }, open ? "Your name" : "Your key"),
        field,
        !open && h("label.check", remember, "Remember it on this device"),
        !company && problem,
        h(company ? "button" : "button.primary", "Continue"),
      ),
    );
    (company || field).focus();
  });
}
