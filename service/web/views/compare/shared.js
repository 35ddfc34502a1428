// What the parts of a comparison have in common.

import { capitalised, count, kindName, signedPercent } from "../../lib/words.js";
import { change, stopLink } from "../../parts/marks.js";

export const BASELINE = { period: "baseline", label: "Baseline", tone: "faint" };
export const CURRENT = { period: "current", label: "Current", tone: "accent" };
export const PERIODS = [BASELINE, CURRENT];

export const placeColumn = (by) => ({
  title: capitalised(kindName(by)),
  field: "name",
  cell: by === "stop" ? stopLink : undefined,
});

/** A place's change, in colour if it is significant. */
export const changeOf = (place) =>
  place.change === null && place.current_mean > 0 ? "New" : change(place.change, place.significant);

export const beforeAndAfter = (place) =>
  `${count(place.baseline_mean)} to ${count(place.current_mean)} a day (${signedPercent(place.change)})`;
