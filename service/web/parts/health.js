// A banner over every view while the service is failing, so that a quiet page is never taken for a
// quiet network.

import { fill } from "../lib/dom.js";
import { sentence } from "../lib/words.js";
import { notice } from "./states.js";

const PATIENCE_MILLISECONDS = 10_000;

let shown;

export async function showHealth() {
  // The views themselves say so when the service does not answer.
  const { error, warning } = await fetch("readyz", {
    signal: AbortSignal.timeout(PATIENCE_MILLISECONDS),
  })
    .then((response) => response.json())
    .catch(() => ({}));
  const text = error ?? warning ?? null;
  if (text === shown) return; // A screen reader would say it again.
  shown = text;
  fill(document.getElementById("health"), text && notice(sentence(text), error ? "bad" : "warn"));
}
