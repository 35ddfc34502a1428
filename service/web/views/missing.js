// An address that names no view.

import { element } from "../lib/dom.js";
import { state } from "../parts/states.js";

export function missingView() {
  const action = element("a.button", { href: "#/now" }, "Go to Now");
  const node = element(
    ".card",
    state({ title: "There is no such page", symbol: "search", action }),
  );
  return { node, update: async () => {} };
}
