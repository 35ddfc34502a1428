// Labelled controls.

import { element } from "../lib/dom.js";

/** A choice among `[value, text]`. A value from the address that they lack is added to them. */
export function select(name, options, chosen, onChoice, label) {
  const index = options.findIndex(([value]) => value === chosen);
  const all = index < 0 ? [[chosen, chosen], ...options] : options;
  const option = ([value, text], position) =>
    element("option", { value, selected: position === index }, text);
  const onchange = (event) => onChoice({ [name]: event.target.value });
  return element("select", { name, onchange, "aria-label": label }, all.map(option));
}

export const dropDown = (label, name, options, chosen, onChoice) =>
  element("label.field", element("span", label), select(name, options, chosen, onChoice, label));
