// Forecasts, and the figures of the Salamanca paper behind them.

import { choose } from "../../lib/address.js";
import { element, fill } from "../../lib/dom.js";
import { getStops } from "../../lib/stops.js";
import { heading, tabs } from "../../parts/marks.js";
import { stopSearch } from "../../parts/search.js";
import { slot } from "../../parts/slot.js";
import { welcome } from "../../parts/welcome.js";
import { aheadPart } from "./ahead.js";
import { groupsPart } from "./groups.js";
import { linksPart } from "./links.js";
import { modelsPart } from "./models.js";
import { monthsPart } from "./months.js";
import { readSubject, subjectFields } from "./subject.js";

const TABS = [
  ["", "Days ahead"],
  ["months", "Months"],
  ["groups", "Stop groups"],
  ["models", "Models"],
  ["links", "Linked stops"],
];

export function forecastView() {
  const [results, tabRow] = [slot(), element("div")];
  const parts = new Map([
    ["", aheadPart()],
    ["months", monthsPart()],
    ["groups", groupsPart()],
    ["models", modelsPart()],
    ["links", linksPart()],
  ]);
  const search = stopSearch(getStops, (stop) => choose({ stop, by: "", only: "" }));
  const tools = element(".fields");

  function update({ part: named, choices }, manner) {
    const name = parts.has(named) ? named : "";
    const part = parts.get(name);
    if (!manner.quiet) fill(tabRow, tabs("forecast", TABS, { part: name, choices }));
    const asked = location.hash;
    async function ask() {
      const subject = await readSubject(choices);
      // The fields stay when the answer is refused, since they are the way to another.
      if (!manner.quiet && location.hash === asked)
        fill(
          tools,
          part.takes === "any place" && subjectFields(subject),
          part.takes && subject.stops.length > 0 && search,
        );
      return subject.hasData && [await part.ask(choices, subject), subject];
    }
    const draw = (answers) => (answers ? part.show(answers[0], choices, answers[1]) : welcome());
    return results.load(ask, draw, manner);
  }

  const about = "How many riders to expect, and how far past forecasts were off.";
  return {
    node: element(".stack", heading("Forecast", about, tools), tabRow, results.node),
    update,
  };
}
