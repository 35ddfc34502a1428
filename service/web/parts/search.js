// Finding a stop by name or id, with the keyboard or the pointer.

import { element, fill } from "../lib/dom.js";
import { icon } from "./icons.js";

const MOST_MATCHES = 8;

// Letters whose stroke or ligature is not an accent to Unicode.
const PLAIN_LETTERS = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe" };

/** Only letters and digits, without case or accents. */
const folded = (text) =>
  text
    .toLowerCase()
    .normalize("NFKD")
    .replace(/[^\p{L}\p{N}]/gu, "")
    .replace(/[^a-z]/gu, (letter) => PLAIN_LETTERS[letter] ?? letter);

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
    // Within a form, Enter would send it and Escape would close its dialog.
    if (step || event.key === "Enter" || (event.key === "Escape" && !list.hidden))
      event.preventDefault();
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

/** Stops that hold every word, however it is spelt: exact ones first, then beginnings. */
function bestMatches(stops, typed) {
  const query = folded(typed);
  const words = typed.split(/\s+/).map(folded);
  const [exact, beginning, other] = [[], [], []];
  for (const stop of stops) {
    const [name, id] = [folded(stop.name), folded(stop.stop)];
    if ([stop.name, stop.stop].includes(typed.trim())) exact.unshift(stop);
    else if (name === query || id === query) exact.push(stop);
    else if (name.startsWith(query)) beginning.push(stop);
    else if (words.every((word) => name.includes(word) || id.includes(word))) other.push(stop);
  }
  return [...exact, ...beginning, ...other].slice(0, MOST_MATCHES);
}
