// A titled panel that says what it shows.

import { saveCsv } from "../lib/csv.js";
import { element, fill } from "../lib/dom.js";
import { icon } from "./icons.js";

/** Make it once; `show({ title, about, actions }, ...content)` fills it and returns its element. */
export function card() {
  const [header, body] = [element("header"), element(".card-body")];
  const node = element("section.card", header, body);
  return {
    show({ title, about, actions }, ...content) {
      fill(header, element("h2", title), actions, about && element("p", about));
      fill(body, content);
      return node;
    },
  };
}

/** Cards side by side. Make it once, so that a refresh leaves them where they are. */
export function columns(proportions = "") {
  const node = element(`.columns.${proportions}`);
  return {
    show(...cards) {
      fill(node, cards);
      return node;
    },
  };
}

/** Saves `rows()`, which are those that its card shows. `subject` is a few words for them. */
export function csvButton(subject, rows) {
  const name = subject.replace(/^the /, "").replace(/[^\p{L}\p{N}]+/gu, "-");
  const attributes = {
    onclick: () => saveCsv(name, rows()),
    name: `csv-${name}`,
    "aria-label": `Download ${subject} as CSV`,
  };
  return element("button.button.quiet", attributes, icon("download"), "CSV");
}
