// Light, dark, or whichever the system uses.

import { device } from "../core/storage.js";

export const THEMES = { system: "Match the system", light: "Light", dark: "Dark" };

export const theme = () => device.get("theme") ?? "system";

export function setTheme(value) {
  device.set("theme", value);
  applyTheme();
}

export function applyTheme() {
  document.documentElement.dataset.theme = theme();
}
