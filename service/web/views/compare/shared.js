// What the parts of a comparison have in common.

import { capitalised, count, kindName, signedPercent } from "../../lib/words.js";
import { badge, change, stopLink } from "../../parts/marks.js";

export const BASELINE = { period: "baseline", label: "Baseline", tone: "faint" };
export const CURRENT = { period: "current", label: "Current", tone: "accent" };
export const PERIODS = [BASELINE, CURRENT];

export const placeColumn = (by) => ({
  title: capitalised(kindName(by)),
  field: "name",
  cell: by === "stop" ? stopLink : undefined,
});

export const changeInWords = (place) => (place.new ? "New" : signedPercent(place.change));

/** A place's change, in colour if it is `notable`. */
export const changeOf = (place, notable = place.significant) =>
  place.new ? badge("New", "good") : change(place.change, notable);

export const beforeAndAfter = (place) =>
  `${count(place.baseline_mean)} to ${count(place.current_mean)} a day (${changeInWords(place).toLowerCase()})`;

/** Rows for a CSV, with each id under the name of its kind, as the commands give it. */
export const underKind = (by, rows) => rows.map(({ stop, ...rest }) => ({ [by]: stop, ...rest }));
