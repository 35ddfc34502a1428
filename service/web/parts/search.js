// Finding a stop by name or id, with the keyboard or the pointer.

import { element, fill } from "../lib/dom.js";
import { icon } from "./icons.js";

const MOST_MATCHES = 8;

const folded = (text) =>
  text
    .normalize("NFD")
    .replace(/\p{Mark}/gu, "")
    .toLowerCase();

/** `loadStops()` promises rows of `stop` and `name`. */
export function stopSearch(loadStops, onChoice) {
  const list = element("ul", {
    id: "stop-matches",
    role: "listbox",
    "aria-label": "Stops",
    hidden: true,
  });
  const input = element("input", {
    type: "search",
    name: "stop",
    role: "combobox",
    placeholder: "Find a stop by name or id",
    autocomplete: "off",
    "aria-label": "Find a stop",
    "aria-autocomplete": "list",
    "aria-controls": list.id,
    "aria-expanded": "false",
    oninput: search,
    onclick: search,
    onblur: () => setOpen(false),
    onkeydown: steer,
  });
  let [matches, active] = [[], 0];

  async function search() {
    const stops = await loadStops().catch(() => []);
    [matches, active] = [bestMatches(stops, input.value), 0];
    draw();
  }

  function draw() {
    const nothing = element(
      "li.soft",
      { role: "option", "aria-disabled": "true" },
      "No stop matches",
    );
    fill(list, matches.length ? matches.map(option) : nothing);
    input.setAttribute("aria-activedescendant", matches.length ? `stop-match-${active}` : "");
    setOpen(document.activeElement === input);
  }

  function option(stop, index) {
    const attributes = {
      id: `stop-match-${index}`,
      role: "option",
      "aria-selected": String(index === active),
      onmousedown: (event) => event.preventDefault(), // A blur would close the list first.
      onclick: () => pick(stop),
    };
    const id = stop.name !== stop.stop && element("span.soft.small", stop.stop);
    return element("li", attributes, element("span", stop.name), id);
  }

  function steer(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) event.preventDefault();
    if (event.key === "Escape") setOpen(false);
    else if (step && list.hidden) search();
    else if (list.hidden || !matches.length) return;
    else if (event.key === "Enter") pick(matches[active]);
    else if (step) {
      active = (active + step + matches.length) % matches.length;
      draw();
    }
  }

  function pick(stop) {
    input.value = "";
    setOpen(false);
    onChoice(stop.stop);
  }

  function setOpen(open) {
    list.hidden = !open;
    input.setAttribute("aria-expanded", String(open));
  }

  return element(".search", icon("search"), input, list);
}

/** Stops that hold every word, ignoring case and accents: exact ones first, then beginnings. */
function bestMatches(stops, typed) {
  const query = folded(typed.trim());
  const words = query.split(/\s+/);
  const [exact, beginning, other] = [[], [], []];
  for (const stop of stops) {
    const [name, id] = [folded(stop.name), folded(stop.stop)];
    if (name === query || id === query) exact.push(stop);
    else if (name.startsWith(query)) beginning.push(stop);
    else if (words.every((word) => name.includes(word) || id.includes(word))) other.push(stop);
  }
  return [...exact, ...beginning, ...other].slice(0, MOST_MATCHES);
}
