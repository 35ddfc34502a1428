// Every incident, newest first.

import { addressWith, choose } from "../lib/address.js";
import { get, notesOn } from "../lib/api.js";
import { element, fill } from "../lib/dom.js";
import { pick, pluck } from "../lib/lists.js";
import { count, counted } from "../lib/words.js";
import { card, csvButton } from "../parts/card.js";
import { dropDown } from "../parts/fields.js";
import { incidentList, KINDS } from "../parts/incidents.js";
import { heading } from "../parts/marks.js";
import { slot } from "../parts/slot.js";
import { notice, state } from "../parts/states.js";

const PAGE = 50;
const FIELDS = [
  "id",
  "kind",
  "severity",
  "since",
  "resolved_at",
  "accepted",
  "found_afterwards",
  "riders_affected",
  "summary",
];
const STATES = [
  ["", "Open and ended"],
  ["true", "Open only"],
];

export function incidentsView() {
  const [filters, results, panel] = [element(".fields"), slot(), card()];
  const about = "Times when riders departed from what was expected, or the data stopped arriving.";

  function update({ choices: { open = "", kind = "", limit } }, manner) {
    if (!manner.quiet) {
      fill(
        filters,
        dropDown("State", "open", STATES, open, choose),
        dropDown("Kind", "kind", [["", "Every kind"], ...Object.entries(KINDS)], kind, choose),
      );
    }
    async function ask() {
      const incidents = await get("alerts", { open, kind });
      return { incidents: incidents.toReversed(), notes: notesOn(incidents) };
    }
    const draw = (answer) => [
      ...answer.notes.map((note) => notice(note)),
      listCard(panel, answer, { open, kind }, Number(limit) || PAGE),
    ];
    return results.load(ask, draw, manner);
  }

  return { node: element(".stack", heading("Incidents", about, filters), results.node), update };
}

const asRow = (incident) => ({
  ...pick([incident], ...FIELDS)[0],
  stops: pluck(incident.stops, "stop"),
});

function listCard(panel, { incidents, notes }, options, limit) {
  if (!incidents.length) {
    const title = options.open || options.kind ? "No incidents match" : "No incidents so far";
    const text = "One opens when a stop, the network or the feed breaks from its normal pattern.";
    const allClear = !notes.length && { symbol: "check", tone: "good" }; // Or more may follow.
    return element(".card", state({ title, text, ...allClear }));
  }
  const stillOpen = incidents.filter((incident) => !incident.resolved_at).length;
  const more = { href: addressWith({ limit: limit + PAGE }), name: "more" };
  return panel.show(
    {
      title: `${counted(incidents.length, "incident")}, ${count(stillOpen)} open`,
      actions: csvButton("the incidents", () => incidents.map(asRow)),
    },
    incidentList(incidents.slice(0, limit)),
    incidents.length > limit && element("a.button.quiet.more", more, "Show older ones"),
  );
}
