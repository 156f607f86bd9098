// An owner's unsaved changes to a model's guidelines and class notes.
//
// A draft holds only what was changed, so saving it leaves alone what others have changed meanwhile. It is kept in the
// tab, through a reload or a new sign-in.

import { tab } from "../core/storage.js";

export class Draft {
  #key;
  #saved;
  /** @type {string | undefined} */
  #text;
  /** @type {Map<string, string>} */
  #notes;

  /**
   * @param {string} model
   * @param {Api.SettingsInForce} inForce
   */
  constructor(model, { revision, settings }) {
    this.#key = `guidelines:${model}`;
    this.#saved = { text: settings.guidelines, notes: new Map(Object.entries(settings.class_notes)) };
    const kept = tab.get(this.#key);
    /** @type {number} The revision that the changes began from. */
    this.revision = kept?.revision ?? revision;
    this.#text = kept?.text;
    this.#notes = new Map(kept?.notes);
  }

  get text() {
    return this.#text ?? this.#saved.text;
  }

  set text(text) {
    this.#text = text === this.#saved.text ? undefined : text.toWellFormed();
    this.#keep();
  }

  /** Every note that would be in force. */
  get notes() {
    return new Map([...new Map([...this.#saved.notes, ...this.#notes])].filter(([, note]) => note));
  }

  /**
   * @param {string} name
   * @param {string} text
   */
  setNote(name, text) {
    const note = text.trim().toWellFormed();
    if (note === (this.#saved.notes.get(name) ?? "")) this.#notes.delete(name);
    else this.#notes.set(name, note);
    this.#keep();
  }

  get isChanged() {
    return this.#text !== undefined || this.#notes.size > 0;
  }

  /** The draft as a change of the settings, and the values that it would replace. */
  get difference() {
    /** @type {(note: (name: string) => string | undefined, text: string) => Record<string, unknown>} */
    const values = (note, text) => ({
      ...(this.#text !== undefined && { guidelines: text }),
      ...(this.#notes.size > 0 && {
        class_notes: Object.fromEntries([...this.#notes.keys()].map((name) => [name, note(name) || null])),
      }),
    });
    return {
      changes: values((name) => this.#notes.get(name), this.text),
      previous: values((name) => this.#saved.notes.get(name), this.#saved.text),
    };
  }

  discard() {
    tab.remove(this.#key);
  }

  #keep() {
    if (this.isChanged) tab.set(this.#key, { revision: this.revision, text: this.#text, notes: [...this.#notes] });
    else this.discard();
  }
}
