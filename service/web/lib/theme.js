// Light or dark: the system's choice, until the reader makes one.

import { element } from "./dom.js";

const THEME_KEY = "tapshift-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;
const resolved = new Map();

export const isDark = () =>
  (root.style.colorScheme || (system.matches ? "dark" : "light")) === "dark";

export function switchTheme() {
  localStorage.setItem(THEME_KEY, isDark() ? "light" : "dark");
  apply();
}

/** A colour of theme.css, such as "accent", in the form that Plotly reads. */
export function colour(name, opacity = 1) {
  if (!resolved.has(name)) {
    const probe = root.appendChild(element("i", { style: `color: var(--${name})` }));
    resolved.set(name, getComputedStyle(probe).color.match(/\d+/g).join());
    probe.remove();
  }
  return `rgba(${resolved.get(name)},${opacity})`;
}

function apply() {
  root.style.colorScheme = localStorage.getItem(THEME_KEY) ?? "";
  resolved.clear();
  dispatchEvent(new Event("themechange"));
}

system.addEventListener("change", apply);
apply();
