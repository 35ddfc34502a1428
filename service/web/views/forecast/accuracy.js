// How far off the forecasts of one place would have been on past days.

import { getComputed } from "../../lib/api.js";
import { element } from "../../lib/dom.js";
import { counted, percent } from "../../lib/words.js";
import { card, csvButton } from "../../parts/card.js";
import { slot } from "../../parts/slot.js";
import { numbers, table } from "../../parts/table.js";

const TITLE = "How accurate it has been";
// Scoring one place forecasts them all 21 times. Past this, every click would hold a worker for long.
const MOST_STOPS_UNASKED = 1000;
const COLUMNS = [
  { title: "Made", field: "days_ahead", cell: (row) => `${counted(row.days_ahead, "day")} ahead` },
  numbers("Error", "error", percent),
  numbers("Within range", "coverage", percent),
  numbers("Days tried", "days"),
];

export function accuracyCard() {
  const [results, panel, list] = [slot(), card(), table(7)];
  let asked;

  function load({ series, revision, name, isDaily }) {
    const heading = (rows) => ({
      title: TITLE,
      about:
        `${name}, forecast for recent days from the counts before each. Error is the share of its riders ` +
        `that the ${isDaily ? "days" : "hours"} were off by. Nine counts in ten should fall within range, of those where 20 riders or more were expected.`,
      actions: csvButton("the accuracy", () => rows),
    });
    results.load(
      () => getComputed("forecast/accuracy", series, revision),
      (rows) => panel.show(heading(rows), list.show(COLUMNS, rows)),
    );
  }

  function offer(subject) {
    function onclick() {
      asked = JSON.stringify(subject.series);
      load(subject);
    }
    const about = "On a network of this size, scoring past days takes a while.";
    const button = element("button.button.more", { onclick }, "Work it out");
    results.load(
      () => null,
      () => panel.show({ title: TITLE, about }, button),
    );
  }

  return {
    show(subject) {
      const isWanted =
        subject.stops.length <= MOST_STOPS_UNASKED || asked === JSON.stringify(subject.series);
      (isWanted ? load : offer)(subject);
      return results.node;
    },
  };
}
