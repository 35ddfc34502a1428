// The riders of each day ahead. A day's range is its own: its hours' ranges do not add up to it.

import { addressWith } from "../../lib/address.js";
import { getComputed, notesOn } from "../../lib/api.js";
import { element } from "../../lib/dom.js";
import { pick } from "../../lib/lists.js";
import { withDatesSpelled } from "../../lib/refusals.js";
import { DAY_MINUTES, secondsSince, shortDay } from "../../lib/times.js";
import { count } from "../../lib/words.js";
import { card, csvButton } from "../../parts/card.js";
import { figures } from "../../parts/marks.js";
import { slot } from "../../parts/slot.js";
import { numbers, table } from "../../parts/table.js";
import { rangeOf } from "./shared.js";

export const DAYS_AHEAD = 7;

/** "Today" and "Tomorrow" are service days, by the service's clock. */
const nearName = ({ time }) =>
  ({ 0: "Today", "-1": "Tomorrow" })[Math.floor(secondsSince(time) / 60 / DAY_MINUTES)];

export function totalsCard() {
  const [results, panel, list] = [slot(), card(), table(DAYS_AHEAD)];

  function draw(rows, { series, isDaily }) {
    const zoomTo = ({ time }) =>
      element("a", { href: addressWith({ zoom: time.slice(0, 16) }) }, shortDay(time));
    const columns = [
      { title: "Day", field: "time", cell: isDaily ? ({ time }) => shortDay(time) : zoomTo },
      numbers("Forecast", "forecast"),
      numbers("90% range", "lower", (_, row) => rangeOf(row)),
    ];
    const near = rows.filter(nearName);
    const figure = (row) => [
      nearName(row) ?? shortDay(row.time),
      count(row.forecast),
      `90% range ${rangeOf(row)}`,
    ];
    const heading = {
      title: "Day by day",
      about: `All of each day's ${series.measure}.${isDaily ? "" : " Choose a day to see its hours."}`,
      actions: csvButton("the days ahead", () => pick(rows, "time", "forecast", "lower", "upper")),
    };
    return panel.show(
      heading,
      figures(...(near.length ? near : rows.slice(0, 1)).map(figure)),
      list.show(columns, rows),
      notesOn(rows).map((note) => element("p.soft.small", withDatesSpelled(note))),
    );
  }

  return {
    show(subject) {
      const options = { ...subject.series, every: "day", days: DAYS_AHEAD };
      results.load(
        () => getComputed("forecast", options, subject.revision),
        (rows) => draw(rows, subject),
      );
      return results.node;
    },
  };
}
