// Forecasts, and the figures of the Salamanca paper behind them.

import { choose } from "../../lib/address.js";
import { getShared } from "../../lib/api.js";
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

const TABS = [
  ["", "Days ahead"],
  ["groups", "Stop groups"],
  ["models", "Models"],
  ["links", "Linked stops"],
];

export function forecastView() {
  const [results, tabRow] = [slot(), element("div")];
  const parts = new Map([
    ["", aheadPart()],
    ["groups", groupsPart()],
    ["models", modelsPart()],
    ["links", linksPart()],
  ]);
  const search = stopSearch(getStops, (stop) => choose({ stop }));

  function update({ part: named, choices }, manner) {
    const name = parts.has(named) ? named : "";
    const part = parts.get(name);
    if (!manner.quiet) fill(tabRow, tabs("forecast", TABS, { part: name, choices }));
    search.hidden = !part.byStop;
    const ask = async () => ((await getShared("status")).stored.days ? part.ask(choices) : null);
    return results.load(
      ask,
      (answers) => (answers ? part.show(answers, choices) : welcome()),
      manner,
    );
  }

  const about = "How many riders to expect, and how far past forecasts were off.";
  return {
    node: element(".stack", heading("Forecast", about, search), tabRow, results.node),
    update,
  };
}
