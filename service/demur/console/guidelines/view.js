// #/guidelines/MODEL: an owner writes the guidelines and class notes, beside a preview of what reviewers will read.

import { addClassCard } from "../authoring/add-class.js";
import { ApiError, get, path, post } from "../core/api.js";
import { card, notice } from "../core/components.js";
import { fill, h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { load } from "../core/loading.js";
import { servedModelMenu } from "../core/menu.js";
import { matchesAll } from "../core/search.js";
import { changing, readSettings, whyReadOnly } from "../settings/calls.js";
import { changeReporter } from "../settings/outcome.js";
import { changeLines, changeList } from "../settings/revisions.js";
import { Draft } from "./draft.js";
import { guidelinesText } from "./reader.js";

const PREVIEW_DELAY_MS = 300;
const MANY_CLASSES = 10;
const MAX_LISTED = 100;

/**
 * @param {HTMLElement} main
 * @param {View} view
 */
export function show(main, view) {
  const { me, subject: model, settings: watch, signal } = view;
  const title = servedModelMenu(main, view);
  if (!title || !model) return;
  const [body, aside] = [h("div.guidelines-page"), h("div.buttons")];
  /** @type {Draft | null} */
  let draft = null;
  /** @type {number | undefined} */
  let shown;

  const refresh = async () => {
    const loaded = await load(body, signal, () => read(model));
    if (!loaded) return;
    const { inForce, guidelines, classes, served } = loaded;
    shown = inForce.revision;
    const why = whyReadOnly(me, model, inForce.settings);
    if (why) {
      fill(aside, h("p.muted", why));
      return fill(body, card("What reviewers read", null, guidelinesText(guidelines, classes)));
    }
    draft = new Draft(model, inForce);
    const { propose } = reporter;
    const adding = !served.score_only && addClassCard(served, inForce, propose);
    const { cards, buttons } = editor({ model, draft, classes, guidelines, propose, refresh }, adding);
    fill(body, cards);
    fill(aside, buttons);
  };
  const reporter = changeReporter(model, view, refresh);
  fill(main, h("div.page-head", title, aside), reporter.element, body);
  // Someone who is writing is not interrupted. They learn of the newer revision when they save.
  watch.onNewer(
    () => shown,
    () => draft?.isChanged || refresh(),
    signal,
  );
  refresh();
}

/** @param {string} model */
async function read(model) {
  const inForce = await readSettings(model);
  /** @type {[Api.Guidelines, Api.Model]} */
  const [guidelines, served] = await Promise.all([
    get(path`v1/models/${model}/guidelines?revision=${inForce.revision}`),
    get(path`v1/models/${model}`),
  ]);
  // A note may be for a class that only another version has.
  return {
    inForce,
    guidelines,
    served,
    classes: [...new Set([...served.classes, ...Object.keys(guidelines.class_notes)])],
  };
}

/**
 * @param {{ model: string, draft: Draft, classes: string[], guidelines: Api.Guidelines, propose: Propose,
 *   refresh: () => unknown }} page
 * @param {Child} adding The card that adds a class.
 */
function editor({ model, draft, classes, guidelines, propose, refresh }, adding) {
  const [preview, problem] = [h("div"), h("div", { role: "status" })];
  let { blocks } = guidelines;
  let timer = 0;

  function update() {
    save.disabled = discard.disabled = !draft.isChanged;
    fill(preview, guidelinesText({ blocks, class_notes: Object.fromEntries(draft.notes) }, classes));
  }

  async function parse() {
    const sent = draft.text;
    try {
      /** @type {Pick<Api.Guidelines, "blocks">} */
      const parsed = await post(path`v1/models/${model}/guidelines/preview`, { guidelines: sent });
      if (sent !== draft.text) return;
      blocks = parsed.blocks;
      fill(problem);
      update();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      fill(problem, notice("warn", h("strong", "The preview is out of date. "), sentence(error.message)));
    }
  }

  function onText() {
    draft.text = text.value;
    save.disabled = discard.disabled = !draft.isChanged;
    clearTimeout(timer);
    timer = setTimeout(parse, PREVIEW_DELAY_MS);
  }

  function onSave() {
    const { difference } = draft;
    propose({
      title: "Change what reviewers read?",
      action: "Save",
      describe: () => [
        changeList(changeLines(difference)),
        h("p.muted", "Cases that are claimed from now on show it."),
      ],
      revision: draft.revision,
      send: changing(model, difference.changes),
      onSaved: () => draft.discard(),
      immediate: true,
      outcome: "Reviewers now read this.",
    });
  }

  function onDiscard() {
    draft.discard();
    refresh();
  }

  /** @type {HTMLTextAreaElement} */
  const text = h("textarea", { rows: 14, dir: "auto", "aria-label": "Guidelines", oninput: onText }, draft.text);
  const save = h("button.primary", { type: "button", onclick: onSave }, "Save…");
  const discard = h("button", { type: "button", onclick: onDiscard }, "Discard changes");
  update();
  if (draft.text !== guidelines.guidelines) parse();
  const writing = h(
    "div.column",
    card("Guidelines", "Markdown", text),
    adding,
    card("Class notes", "Plain text", noteFields(draft, classes, update)),
  );
  return { cards: [writing, card("What reviewers read", null, problem, preview)], buttons: [discard, save] };
}

/**
 * @param {Draft} draft
 * @param {string[]} classes
 * @param {() => void} changed
 */
function noteFields(draft, classes, changed) {
  const list = h("div.note-fields");
  function show(query = "") {
    const { notes } = draft;
    /** @param {string} name */
    function field(name) {
      function oninput() {
        draft.setNote(name, input.value);
        changed();
      }
      /** @type {HTMLTextAreaElement} */
      const input = h("textarea", { rows: 2, dir: "auto", oninput }, notes.get(name));
      return h("label.field", h("bdi", name), input);
    }
    const found = classes.filter((name) => matchesAll(`${name} ${notes.get(name) ?? ""}`, query));
    const rest = found.length > MAX_LISTED && `The first ${MAX_LISTED} are listed. Search for the others.`;
    fill(list, found.slice(0, MAX_LISTED).map(field), h("p.muted", found.length ? rest : "No class matches."));
  }
  show();
  /** @type {HTMLInputElement} */
  const search = h("input", {
    type: "search",
    "aria-label": "Search the classes",
    placeholder: "Search the classes",
    oninput: () => show(search.value),
  });
  return [classes.length > MANY_CLASSES && search, list];
}
