// A place on the page that shows an answer once it arrives.

import { Refusal } from "../lib/api.js";
import { element, fill } from "../lib/dom.js";
import { sentence } from "../lib/words.js";
import { failure, loading, notice } from "./states.js";

// Sooner would flicker while a busy service is merely slow.
const PATIENCE_MILLISECONDS = 8000;

/**
 * `load(ask, draw)` shows `draw(await ask())`, and keeps what is there until then.
 * A `quiet` load is a refresh: nothing dims, an unchanged answer is not drawn again, and if it
 * fails or hangs the old content stays, marked as old.
 */
export function slot() {
  const node = element(".stack", { "aria-busy": "true" }, loading());
  let newest = 0;
  let shown = null;
  let shownAnswer = null;

  function show(content, staleness) {
    const warning = staleness && notice(`${staleness} What is shown may be out of date.`, "bad");
    node.classList.toggle("stale", Boolean(staleness));
    fill(node, warning, content);
    node.removeAttribute("aria-busy");
  }

  async function load(ask, draw, { quiet = false } = {}) {
    const ticket = ++newest;
    const hangs = () => ticket === newest && shown && show(shown, "Tapshift is not answering.");
    const timer = quiet && setTimeout(hangs, PATIENCE_MILLISECONDS);
    if (!quiet) node.setAttribute("aria-busy", "true");
    try {
      const answer = await ask();
      if (ticket !== newest) return;
      const written = JSON.stringify(answer);
      if (!quiet || !shown || written !== shownAnswer)
        [shown, shownAnswer] = [[draw(answer)], written];
      show(shown);
    } catch (error) {
      if (ticket !== newest) return;
      if (quiet && shown && error instanceof Refusal) return show(shown, sentence(error.message));
      shown = null;
      show(
        element(
          ".card",
          failure(error, () => load(ask, draw)),
        ),
      );
    } finally {
      clearTimeout(timer);
    }
  }

  return { node, load };
}
