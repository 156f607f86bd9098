// A dialog that shows a picture large. It zooms by buttons, keys, the wheel or two fingers, and pans by dragging.

import { scrolling } from "../core/components.js";
import { showDialog } from "../core/dialog.js";
import { h } from "../core/dom.js";

const STEP = 1.5;
const MOST_ZOOM = 8; // Times the picture's own size, or times the size that fits if that is larger.
const WHEEL_PIXELS = 400; // Turning the wheel this far zooms by a factor of e.

/**
 * `source` must have loaded. Returns the dialog's image, whose `src` may be replaced by a sharper one.
 * @param {HTMLImageElement} source
 * @param {"fit" | "full size"} start
 */
export function showViewer(source, start) {
  /** @type {HTMLImageElement} */
  const image = h("img", { src: source.src, alt: source.alt, class: source.className, draggable: "false" });
  const proportion = source.naturalWidth / source.naturalHeight;
  const area = scrolling("The picture", image);
  const fitting = () => Math.floor(Math.min(area.offsetWidth, area.offsetHeight * proportion));

  /**
   * The part of the picture at the point stays there. Without a point, the middle of the view does.
   * @param {number} width
   * @param {{ clientX: number, clientY: number }} [point]
   */
  function setWidth(width, point) {
    const [view, before] = [area.getBoundingClientRect(), image.getBoundingClientRect()];
    const x = point?.clientX ?? view.x + view.width / 2;
    const y = point?.clientY ?? view.y + view.height / 2;
    const sizes = [fitting(), image.naturalWidth || source.naturalWidth];
    image.style.width = `${Math.min(Math.max(width, Math.min(...sizes)), MOST_ZOOM * Math.max(...sizes))}px`;
    const after = image.getBoundingClientRect();
    const scale = after.width / (before.width || 1);
    area.scrollBy(after.x + (x - before.x) * scale - x, after.y + (y - before.y) * scale - y);
  }
  /** @type {typeof setWidth} */
  const zoom = (factor, point) => setWidth(image.getBoundingClientRect().width * factor, point);
  const [zoomIn, zoomOut, fit] = [() => zoom(STEP), () => zoom(1 / STEP), () => setWidth(fitting())];

  /** @type {(text: string, label: string, onclick: () => void) => HTMLElement} */
  const button = (text, label, onclick) => h("button", { type: "button", "aria-label": label, onclick }, text);
  const buttons = [button("−", "Zoom out", zoomOut), button("+", "Zoom in", zoomIn), button("Fit", "Fit", fit)];
  showDialog("viewer", h("bdi", source.alt), area, h("div.zoom", buttons));
  setWidth(start === "fit" ? fitting() : source.naturalWidth);
  area.scrollTo(0, 0);

  /** @type {Record<string, () => void>} */
  const keys = { "+": zoomIn, "=": zoomIn, "-": zoomOut, 0: fit };
  area
    .closest("dialog")
    ?.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => ctrlKey || metaKey || keys[key]?.());
  area.addEventListener("dblclick", (event) => (image.width > fitting() + 1 ? fit() : zoom(STEP * STEP, event)));
  area.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoom(Math.exp(-event.deltaY / WHEEL_PIXELS), event);
  });
  followPointers(area, zoom);
  return image;
}

/**
 * One pointer drags the picture, and two also zoom it.
 * @param {HTMLElement} area
 * @param {(factor: number, point: { clientX: number, clientY: number }) => void} zoom
 */
function followPointers(area, zoom) {
  /** @type {Map<number, PointerEvent>} */
  const down = new Map();
  /** @type {(a: PointerEvent, b: PointerEvent) => number} */
  const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;
  area.addEventListener("pointerdown", (event) => down.set(event.pointerId, event));
  for (const type of /** @type {const} */ (["pointerup", "pointercancel", "pointerleave"])) {
    area.addEventListener(type, (event) => down.delete(event.pointerId));
  }
  area.addEventListener("pointermove", (now) => {
    const before = down.get(now.pointerId);
    if (!before) return;
    down.set(now.pointerId, now);
    const other = [...down.values()].find((each) => each !== now);
    if (other) zoom(apart(now, other) / apart(before, other), other);
    else area.scrollBy(before.clientX - now.clientX, before.clientY - now.clientY);
  });
}
