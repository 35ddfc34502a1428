// The year ahead at one place, month by month.

import { chart } from "../../charts/chart.js";
import { seriesFigure } from "../../charts/series.js";
import { getComputed, notesOn } from "../../lib/api.js";
import { pick } from "../../lib/lists.js";
import { withDatesSpelled } from "../../lib/refusals.js";
import { daysInMonth, MONTH_MINUTES, monthAndYear } from "../../lib/times.js";
import { counted } from "../../lib/words.js";
import { card, csvButton } from "../../parts/card.js";
import { notice } from "../../parts/states.js";
import { numbers, table } from "../../parts/table.js";
import { rangeOf } from "./shared.js";

const isWhole = (row) => row.days === daysInMonth(row.time);
const COLUMNS = [
  {
    title: "Month",
    field: "time",
    cell: (row) =>
      monthAndYear(row.time) + (isWhole(row) ? "" : `, ${counted(row.days, "day")} of it`),
  },
  numbers("Forecast", "forecast"),
  numbers("90% range", "lower", (_, row) => rangeOf(row)),
];

export function monthsPart() {
  const [panel, drawn, list] = [card(), chart(), table(13)];

  function show(rows, _choices, { series, name }) {
    const heading = {
      title: `${name}, month by month`,
      about: `All of each month's ${series.measure}. The chart leaves out a month that has already begun.`,
      actions: csvButton("the months ahead", () =>
        pick(rows, "time", "days", "forecast", "lower", "upper"),
      ),
    };
    const figure = seriesFigure({
      label: `Forecast ${series.measure} by month: ${name}`,
      rows: rows.filter(isWhole),
      lines: [{ field: "forecast", label: "Forecast", tone: "accent" }],
      band: { label: "90% range", tone: "accent" },
      minutes: MONTH_MINUTES,
    });
    return [
      notesOn(rows).map((note) => notice(withDatesSpelled(note))),
      panel.show(heading, drawn.show(figure), list.show(COLUMNS, rows)),
    ];
  }

  const ask = (_choices, { series, revision }) =>
    getComputed("forecast", { ...series, every: "month" }, revision);
  return { ask, show, takes: "any place" };
}
