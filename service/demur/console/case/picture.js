// A picture in a case. It is drawn to fit, and opens in the viewer.

import { h } from "../core/dom.js";
import { showViewer } from "./viewer.js";

const TINY_PIXELS = 96;

/**
 * @param {string} src
 * @param {string} name
 * @param {(image: HTMLImageElement) => void} open
 */
export function picture(src, name, open = atFullSize) {
  /** @type {HTMLImageElement} */
  const image = h("img", {
    alt: name || "Image",
    onload: () => image.classList.toggle("tiny", Math.max(image.naturalWidth, image.naturalHeight) <= TINY_PIXELS),
    onerror: () => button.replaceWith(h("span.muted", "This image is damaged, and cannot be shown.")),
    src,
  });
  const button = h("button.picture", { type: "button", title: "Enlarge", onclick: () => open(image) }, image);
  return button;
}

/** @param {HTMLImageElement} image */
function atFullSize(image) {
  showViewer(image, image.classList.contains("tiny") ? "fit" : "full size");
}
