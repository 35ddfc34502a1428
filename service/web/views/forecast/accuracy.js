// How far off the forecasts of one place would have been on past days.

import { getComputed } from "../../lib/api.js";
import { counted, percent } from "../../lib/words.js";
import { card, csvButton } from "../../parts/card.js";
import { slot } from "../../parts/slot.js";
import { numbers, table } from "../../parts/table.js";

const COLUMNS = [
  { title: "Made", field: "days_ahead", cell: (row) => `${counted(row.days_ahead, "day")} ahead` },
  numbers("Error", "error", percent),
  numbers("Within range", "coverage", percent),
  numbers("Days tried", "days"),
];

export function accuracyCard() {
  const [results, panel, list] = [slot(), card(), table(7)];
  return {
    show({ series, name, isDaily }) {
      const heading = (rows) => ({
        title: "How accurate it has been",
        about:
          `${name}, forecast for recent days from the counts before each. Error is the share of its riders ` +
          `that the ${isDaily ? "days" : "hours"} were off by. Nine counts in ten should fall within range.`,
        actions: csvButton("the accuracy", () => rows),
      });
      results.load(
        () => getComputed("forecast/accuracy", series),
        (rows) => panel.show(heading(rows), list.show(COLUMNS, rows)),
      );
      return results.node;
    },
  };
}
