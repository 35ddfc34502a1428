// A year of days, each marked by whether the data covers it.

import { element } from "../../lib/dom.js";
import { addDays, daysInMonth, longDay, monthName, weekday } from "../../lib/times.js";
import { count } from "../../lib/words.js";

export const STATES = {
  whole: "Whole",
  partial: "Partial",
  missing: "Missing",
  running: "Still running",
};
const WEEKDAYS = [..."MTWTFSS"];

/** The months that hold `rows`, which are days in a row. */
export function calendar(rows) {
  const months = Map.groupBy(rows, ({ day }) => day.slice(0, 7));
  const key = Object.entries(STATES).map(([state, label]) =>
    element("li", element(`i.day.${state}`), label),
  );
  const label = "A calendar of the days with data. The table of gaps lists the others.";
  return element(
    "figure",
    element(".calendar", { role: "img", "aria-label": label }, [...months].map(month)),
    element("ul.legend", key),
  );
}

function month([name, rows]) {
  const first = `${name}-01`;
  const stored = new Map(rows.map((row) => [row.day, row]));
  const days = Array.from({ length: daysInMonth(first) }, (_, offset) => {
    const row = stored.get(addDays(first, offset));
    const attributes = {
      title: row && describe(row),
      style: offset === 0 && `grid-column: ${weekday(first) + 1}`,
    };
    return element(`span.day.${row?.state ?? ""}`, attributes, String(offset + 1));
  });
  return element(
    "div",
    element("h3", monthName(first)),
    element(
      ".month",
      WEEKDAYS.map((letter) => element("span.soft", letter)),
      days,
    ),
  );
}

function describe({ day, state, entries, holiday, lacking }) {
  const facts = [
    STATES[state],
    lacking && `lacks ${hoursInWords(lacking)}`,
    entries !== null && `${count(entries)} entries`,
    holiday,
  ];
  return `${longDay(day)}\n${facts.filter(Boolean).join(", ")}`;
}

export const hoursInWords = (bands) =>
  bands.replace(
    /(\d\d)-(\d\d)/g,
    (_, from, to) => `${from}:00 to ${to}:00${to <= from ? " the next day" : ""}`,
  );
