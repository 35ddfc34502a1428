// A place on the page that shows an answer once it arrives.

import { Refusal } from "../lib/api.js";
import { element, fill } from "../lib/dom.js";
import { sentence } from "../lib/words.js";
import { failure, loading, notice } from "./states.js";

/**
 * `load(ask, draw)` shows `draw(await ask())`, and keeps what is there until then.
 * A `quiet` load is a refresh: nothing dims, an unchanged answer is not drawn again, and after a
 * failure the old content stays, marked as old.
 */
export function slot() {
  const node = element(".stack", { "aria-busy": "true" }, loading());
  let newest = 0;
  let shown = null;
  let shownAnswer = null;

  async function load(ask, draw, { quiet = false } = {}) {
    const ticket = ++newest;
    if (!quiet) node.setAttribute("aria-busy", "true");
    try {
      const answer = await ask();
      if (ticket !== newest) return;
      const written = JSON.stringify(answer);
      if (!quiet || !shown || written !== shownAnswer)
        [shown, shownAnswer] = [[draw(answer)], written];
      fill(node, shown);
    } catch (error) {
      if (ticket !== newest) return;
      if (quiet && shown && error instanceof Refusal) {
        fill(
          node,
          notice(`${sentence(error.message)} What is shown may be out of date.`, "bad"),
          shown,
        );
      } else {
        shown = null;
        fill(
          node,
          element(
            ".card",
            failure(error, () => load(ask, draw)),
          ),
        );
      }
    }
    node.removeAttribute("aria-busy");
  }

  return { node, load };
}
