// The console's sections, and the router that shows the one in the address.

import { show as newModel } from "../authoring/view.js";
import { ALL_MODELS, address, currentAddress } from "../core/address.js";
import { fill } from "../core/dom.js";
import { show as decisions } from "../decisions/view.js";
import { show as guidelines } from "../guidelines/view.js";
import { show as learning } from "../learning/view.js";
import { show as policy } from "../policy/view.js";
import { show as quality } from "../quality/view.js";
import { show as review } from "../review/view.js";
import { show as versions } from "../versions/view.js";

/** @type {{ name: string, title: string, role: Api.Role, show(main: HTMLElement, view: View): unknown }[]} */
const SECTIONS = [
  { name: "review", title: "Review", role: "reviewer", show: review },
  { name: "quality", title: "Quality", role: "monitor", show: quality },
  { name: "learning", title: "Learning", role: "monitor", show: learning },
  { name: "policy", title: "Policy", role: "monitor", show: policy },
  { name: "versions", title: "Versions", role: "monitor", show: versions },
  { name: "decisions", title: "Decisions", role: "admin", show: decisions },
  { name: "guidelines", title: "Guidelines", role: "owner", show: guidelines },
];
/** @type {typeof SECTIONS} Links lead to these, and the bar at the top does not list them. */
const UNLISTED = [{ name: "new", title: "New model", role: "owner", show: newModel }];

/** @param {User} me */
export const sectionsFor = (me) => SECTIONS.filter(({ role }) => me.may(role));

/**
 * @param {HTMLElement} main
 * @param {App} app
 * @param {AbortSignal} session
 */
export function startRouter(main, app, session) {
  const allowed = [...sectionsFor(app.me), ...UNLISTED.filter(({ role }) => app.me.may(role))];
  /** @type {AbortController | null} */
  let view = null;

  function go() {
    view?.abort();
    view = new AbortController();
    const place = currentAddress();
    const section = allowed.find(({ name }) => name === place.section);
    if (!section) return location.replace(address(allowed[0].name));

    const subject = place.subject !== ALL_MODELS && place.subject;
    document.title = [subject, section.title, "Demur"].filter(Boolean).join(" · ");
    fill(main);
    app.catalog.role = section.role;
    app.settings.follow(section.name === "decisions" ? place.query.get("model") : subject || null);
    scrollTo(0, 0);
    section.show(main, { ...app, ...place, signal: view.signal });
  }

  addEventListener("hashchange", go, { signal: session });
  session.addEventListener("abort", () => view?.abort());
  go();
}
