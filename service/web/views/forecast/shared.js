// What the forecast's parts have in common.

import { getShared, NOT_ENOUGH_DATA, Refusal } from "../../lib/api.js";
import { date } from "../../lib/times.js";
import { capitalised, count } from "../../lib/words.js";

const GROUP_COLOURS = 6;
const METHODS = {
  arima: "Seasonal ARIMA",
  "holt-winters": "Holt-Winters",
  knn: "Nearest neighbours",
  arnn: "Neural network",
  svr: "Support vectors",
  tbats: "TBATS",
  "bates-granger": "Bates-Granger",
  "least-squares": "Least squares",
  mean: "Equal weights",
  "seasonal naive": "The same as last week",
  auto: "Tapshift's default",
  paper: "The paper's method",
};

/** What the service last worked out. Working it out afresh takes minutes. */
const STORED = { stored: true };

const NOT_YET =
  "Tapshift works this out in the background, once it has four whole days of counts (22 if they are daily). " +
  "That takes a minute or two, and this page then fills in by itself";

export const getStored = (operation, options) =>
  getShared(operation, { ...STORED, ...options }).catch((error) => {
    throw error.status === NOT_ENOUGH_DATA ? new Refusal(NOT_ENOUGH_DATA, NOT_YET) : error;
  });

export const groupTone = (cluster) => `group-${(cluster + GROUP_COLOURS - 1) % GROUP_COLOURS}`;
export const methodName = (method) => METHODS[method] ?? capitalised(method);
export const rangeOf = ({ lower, upper }) => `${count(lower)} to ${count(upper)}`;
export const scope = ({ from, to }) => `${date(from)} to ${date(to)}`;

/** Rows of the hours of service, with an empty row at each night or missing day to break the line. */
export function withBreaks(rows, minutes) {
  const longest = 1.5 * minutes * 60_000;
  return rows.flatMap((row, index) => {
    const next = rows[index + 1];
    return next && new Date(next.time) - new Date(row.time) > longest
      ? [row, { time: row.time }]
      : [row];
  });
}
