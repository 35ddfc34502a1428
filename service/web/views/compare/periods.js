// Pairs of periods worth comparing, given the days that are stored.

import { addDays, date, daysBetween } from "../../lib/times.js";

const WEEK = 7;
const YEAR = 52 * WEEK; // Keeps the weekdays in step.

export const spanOf = (days) => `${days[0]}..${days.at(-1)}`;
export const spelled = (days) =>
  days.length > 1 ? `${date(days[0])} to ${date(days.at(-1))}` : date(days[0]);

/** A watch's newest comparison, as this view's choices. */
export function choicesOfWatch({ watch, baseline_days, current_days }) {
  const { by, mode, day_type, hours, measure, only, category } = watch;
  const periods = { baseline: spanOf(baseline_days), current: spanOf(current_days) };
  const lists = { only: only.join(","), category: category.join(",") };
  return { ...periods, ...lists, by, mode, day_type, hours, measure };
}

/** Rows of `label` and `choices`, the most useful first. There are none under two stored days. */
export function suggestions(days, watches) {
  if (days.length < 2) return [];
  const [first, newest] = [days[0], days.at(-1)];
  const ending = (last, length) => `${addDays(last, 1 - length)}..${last}`;
  const recent = (label, length, baselineLength, back = length) =>
    daysBetween(first, newest) + 1 >= back + baselineLength && {
      label,
      choices: {
        baseline: ending(addDays(newest, -back), baselineLength),
        current: ending(newest, length),
      },
    };
  const middle = days.length >> 1;
  const halves = { baseline: spanOf(days.slice(0, middle)), current: spanOf(days.slice(middle)) };
  const watched = watches.filter((watch) => watch.current_days.length);
  return [
    ...watched.map((watch) => ({
      label: watch.name === "default" ? "The latest days, as watched" : `The “${watch.name}” watch`,
      choices: choicesOfWatch(watch),
    })),
    recent("Last 2 weeks against the 4 before", 2 * WEEK, 4 * WEEK),
    recent("Last 4 weeks against the 4 before", 4 * WEEK, 4 * WEEK),
    recent("Last 4 weeks against a year earlier", 4 * WEEK, 4 * WEEK, YEAR),
    days.length <= YEAR && {
      label: "Second half against the first",
      choices: days.length < 2 * WEEK ? { ...halves, day_type: "all" } : halves,
    },
  ].filter(Boolean);
}
