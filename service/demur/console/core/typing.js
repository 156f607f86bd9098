// Tells typing from commands, for the whole page.
//
// Shortcuts are single keys, so a sentence that misses its field would run as a series of commands. Characters that
// follow each other quickly make a run. Once a run reads as text, all that its shortcuts did is taken back, and no key
// outside a field reaches the page: until Esc or a click where the page shows that, and elsewhere until a pause.

const PAUSE_MS = 1000;
const RUN_GAP_MS = 400;
const SHORTCUT = /^[\daemnsu?/ ]$/;
const SIGNS_OF_TEXT = [
  /[^\daemnsu?/\s]/, // a character that is no shortcut
  /\S\s+\S/, // two words
  /\S[mn?/]/, // a key that would take the rest of the word out of sight, as in "2nd"
  /([esu])(?!\1)[aes]/, // a word made of shortcuts, as "see" is
];

let run = "";
let runAt = 0;
/** @type {(() => void)[]} */
let reversals = [];
let typedAt = 0;
let stray = false; // Whether text has landed outside a field.
/** @type {((stray: boolean) => void) | null} */
let showStray = null;

export const isTyping = () => (stray && showStray !== null) || Date.now() - typedAt < PAUSE_MS;

/** @param {Event} event */
export const targetOf = (event) => /** @type {HTMLElement & { value?: string }} */ (event.target);

/** @param {Event} event */
export const inField = (event) => targetOf(event).matches("input, textarea, select");

/**
 * Whether an input method has the key. Safari reports the key that ends a composition only by its code.
 * @param {KeyboardEvent} event
 */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

/** @param {KeyboardEvent} event */
export const isCharacter = ({ key = "", altKey, ctrlKey, metaKey }) =>
  [...key].length === 1 && !(altKey || ctrlKey || metaKey);

/**
 * The key's name in lower case. Its position counts where it types no Latin letter, as on a Cyrillic layout or with
 * Option on a Mac, and for the digits, which French keyboards have on Shift.
 * @param {KeyboardEvent} event
 */
export function keyName({ key = "", code = "", altKey, shiftKey }) {
  if (/^[a-z\d]$/i.test(key)) return key.toLowerCase();
  const digit = !shiftKey && /^Digit(\d)$/.exec(code)?.[1];
  const letter = (altKey || /^\p{L}$/u.test(key)) && /^Key([A-Z])$/.exec(code)?.[1];
  return (digit || letter || key).toLowerCase();
}

/**
 * Says how to reverse what a shortcut has just done, in case its key turns out to be the start of a text.
 * @param {() => void} reverse
 */
export function ifText(reverse) {
  reversals.push(reverse);
}

/**
 * Until `signal` aborts, stray text turns the keys off until Esc or a click. `show` must make that visible.
 * @param {AbortSignal} signal
 * @param {(stray: boolean) => void} show
 */
export function stopAtStrayText(signal, show) {
  showStray = show;
  signal.addEventListener("abort", () => showStray === show && (showStray = null));
  show(stray);
}

/** @param {boolean} value */
function setStray(value) {
  if (value !== stray) showStray?.(value);
  stray = value;
}

export function endTyping() {
  typedAt = runAt = 0;
  setStray(false);
}

/** Call this before any other key listener is added. */
export function watchTyping() {
  addEventListener("keydown", onKey, { capture: true });
  addEventListener("input", () => setStray(false), { capture: true }); // The text has found a field.
  // A click beside the controls may be a palm on the touchpad, so a sentence that goes on after it is still text.
  /** @param {Event} event */
  const onClick = (event) => (targetOf(event).closest("a, button, [role=option]") ? endTyping() : setStray(false));
  addEventListener("click", onClick, { capture: true });
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key } = event;
  const isText = isCharacter(event) || isComposing(event) || key === "Dead";
  const isNewLine = targetOf(event).matches("textarea") && !event.ctrlKey && !event.metaKey;
  if (!isText && (key === "Escape" || (key === "Enter" && inField(event) && !isNewLine))) return endTyping();
  if (targetOf(event).closest("dialog.viewer")) return; // Its keys zoom, and no shortcut runs while it is open.

  const now = Date.now();
  if (isText || key === "Tab" || key === "Enter") {
    if (now - runAt > RUN_GAP_MS) [run, reversals] = ["", []];
    run += isText ? keyName(event) : " ";
    runAt = now;
  }
  if (key === "Tab") {
    typedAt = 0; // Enter may now press the button that has the focus.
    return;
  }
  const readsAsText = isText && key !== " " && SIGNS_OF_TEXT.some((sign) => sign.test(run));
  const wasTyping = isTyping();
  const writes = isText || key === "Backspace" || (key === "Enter" && inField(event));
  if (readsAsText || (writes && (wasTyping || inField(event)))) typedAt = now;

  if (!inField(event)) {
    if (isText) setStray(wasTyping || readsAsText);
    // A first character that is no shortcut is harmless, and goes on so that it can start a search of the classes.
    if (wasTyping || (readsAsText && SHORTCUT.test(keyName(event)))) event.stopImmediatePropagation();
    if (wasTyping && (key === "Enter" || key === " ")) event.preventDefault(); // These would press a focused button.
  }
  if (readsAsText) for (const reverse of reversals.splice(0).reverse()) reverse();
}
