// An image feature. The service sends a copy that is decoded as for the model: upright, on white, and its first frame.

import { ApiError, get, path } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { ignoreApiError } from "../core/loading.js";
import { picture } from "./picture.js";
import { showViewer } from "./viewer.js";

const SIZE = 1280;
const ZOOMED_SIZE = 4096;
const TIMEOUT_MS = 60_000; // The large copy may be megabytes, on a phone's connection.

/** @type {WeakMap<object, Map<string, Promise<string>>>} By instance, so that the copies are freed with their case. */
const fetched = new WeakMap();

/**
 * @param {Api.Case} item
 * @param {string} name
 * @param {number} size
 */
function copyOf(item, name, size) {
  const address = path`v1/${"lease" in item ? "reviews" : "decisions"}/${item.id}/image?feature=${name}&size=${size}`;
  const copies = fetched.get(item.instance ?? item) ?? new Map();
  fetched.set(item.instance ?? item, copies);
  /** @type {Promise<string>} */
  const copy = copies.get(address) ?? get(address, { timeout: TIMEOUT_MS }).then(asDataUrl);
  copies.set(address, copy);
  copy.catch(() => copies.delete(address));
  return copy;
}

/**
 * Unlike an object URL, this needs no freeing.
 * @param {Blob} file
 * @returns {Promise<string>}
 */
const asDataUrl = (file) =>
  new Promise((resolve) => {
    const reader = new FileReader();
    reader.onload = () => resolve(`${reader.result}`);
    reader.readAsDataURL(file);
  });

/**
 * Starts to fetch a case's images, so that they are there when it opens.
 * @param {Api.Case} item
 * @param {Api.Version} version
 */
export function prefetchImages(item, version) {
  for (const { name, type } of version.features) {
    if (type === "image" && item.instance?.[name]) copyOf(item, name, SIZE).catch(ignoreApiError);
  }
}

/**
 * @param {Api.Case} item
 * @param {string} name
 */
export function image(item, name) {
  if (!item.instance?.[name]) return h("p.muted", "No image was sent.");
  const box = h("div.case-image");

  /** @param {HTMLImageElement} shown */
  function open(shown) {
    const large = showViewer(shown, "fit");
    if (Math.max(shown.naturalWidth, shown.naturalHeight) < SIZE / 2) return;
    copyOf(item, name, ZOOMED_SIZE).then((src) => (large.src = src), ignoreApiError);
  }

  async function load() {
    fill(box, h("p.muted", { role: "status" }, "Fetching the image…"));
    try {
      fill(box, picture(await copyOf(item, name, SIZE), name, open));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const again = h("button", { type: "button", onclick: load }, "Try again");
      fill(box, h("p.problem", { role: "alert" }, "The image cannot be shown. ", sentence(error.message)), again);
    }
  }
  load();
  return box;
}
