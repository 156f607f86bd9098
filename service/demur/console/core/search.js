// Searching text as people type it: without regard to case, accents or the order of words.

/** @param {string} text */
export const normalized = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/**
 * Whether the text holds every word of the query.
 * @param {string} text
 * @param {string} query
 */
export function matchesAll(text, query) {
  const searched = normalized(text);
  return normalized(query)
    .split(/\s+/)
    .every((word) => searched.includes(word));
}
