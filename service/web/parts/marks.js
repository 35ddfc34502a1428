// Small pieces of content that every view uses.

import { addressOf } from "../lib/address.js";
import { element } from "../lib/dom.js";
import { signedPercent } from "../lib/words.js";
import { icon } from "./icons.js";

export function heading(title, about, ...actions) {
  const words = element("div", element("h1", title), about && element("p", about));
  return element("header.heading", words, actions);
}

/** Headline numbers, each `[label, value, remark]`. */
export function figures(...entries) {
  const figure = ([label, value, remark]) =>
    element(
      "div",
      element("dt", label),
      element("dd.value", value),
      element("dd.soft.small", remark),
    );
  return element("dl.figures", entries.filter(Boolean).map(figure));
}

/** A relative change with its sign. One that is not `notable` stays grey. */
export function change(share, notable = true) {
  const direction = share > 0 ? "up" : "down";
  return element(notable && share ? `span.change.${direction}` : "span.soft", signedPercent(share));
}

export const badge = (text, tone = "", symbol) =>
  element(`span.badge.${tone}`, symbol && icon(symbol), text);

export const stopLink = ({ stop, name }) =>
  element("a", { href: addressOf("forecast", { stop }) }, name);

/** Links to the parts of a view, each `[part, label]`. They keep the view's choices. */
export function tabs(view, parts, { part: current, choices }) {
  const link = ([part, label]) => {
    const href = addressOf(part ? `${view}/${part}` : view, choices);
    return element(
      "a",
      { href, name: `tab-${part}`, "aria-current": part === current && "page" },
      label,
    );
  };
  return element("nav.tabs", { "aria-label": "Parts of this view" }, parts.map(link));
}
