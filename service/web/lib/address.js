// The address after `#` holds the view and every choice in it: `#/compare/patterns?by=line`.

/** The current address, as `{ view, part, choices }`. */
export function here() {
  const [, view, part, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s);
  const decoded = (text) => Object.fromEntries(new URLSearchParams(text));
  return { view: view || "now", part: decoded(`part=${part}`).part, choices: decoded(query) };
}

export function addressOf(path, choices = {}) {
  const query = queryOf(choices);
  return `#/${path}${query && `?${query}`}`;
}

export function go(path, choices) {
  location.hash = addressOf(path, choices);
}

/** Change some choices and keep the others. */
export function choose(changes) {
  location.hash = addressWith(changes);
}

/** Write defaults into the address, so that a copied link shows the same thing next week. */
export function pin(choices) {
  history.replaceState(null, "", addressWith(choices));
}

export function addressWith(changes) {
  const { view, part, choices } = here();
  return addressOf(part ? `${view}/${part}` : view, { ...choices, ...changes });
}

/** A list is given as one parameter for each of its values. */
export function queryOf(values) {
  const given = Object.entries(values)
    .flatMap(([name, value]) => [value].flat().map((each) => [name, each]))
    .filter(([, value]) => (value ?? "") !== "");
  return new URLSearchParams(given).toString();
}
