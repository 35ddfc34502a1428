// Two periods side by side: the figures of the Lisbon paper, for any network.

import { pin } from "../../lib/address.js";
import { getShared, NOT_ENOUGH_DATA, Refusal } from "../../lib/api.js";
import { element, fill } from "../../lib/dom.js";
import { pluck } from "../../lib/lists.js";
import { getStops } from "../../lib/stops.js";
import { DAY_MINUTES } from "../../lib/times.js";
import { withDatesSpelled } from "../../lib/refusals.js";
import { heading, tabs } from "../../parts/marks.js";
import { slot } from "../../parts/slot.js";
import { notice } from "../../parts/states.js";
import { welcome } from "../../parts/welcome.js";
import { controls } from "./controls.js";
import { hoursPart } from "./hours.js";
import { overviewPart } from "./overview.js";
import { patternsPart } from "./patterns.js";
import { suggestions } from "./periods.js";
import { placesPart } from "./places.js";

const TABS = [
  ["", "Overview"],
  ["places", "Most and least"],
  ["hours", "By hour"],
  ["patterns", "Patterns"],
];
const DEFAULTS = {
  baseline: "",
  current: "",
  day_type: "midweek",
  hours: "",
  by: "stop",
  only: "",
  mode: "",
  category: "",
  measure: "entries",
};

export function compareView() {
  const [frame, results, form, tabRow] = [slot(), slot(), controls(), element("div")];
  const parts = new Map([
    ["", overviewPart()],
    ["places", placesPart()],
    ["hours", hoursPart()],
    ["patterns", patternsPart()],
  ]);

  results.node.classList.add("results");

  function draw(address, stored) {
    if (!stored.totals.length) return welcome();
    const choices = withPeriods(address.choices, stored.offered);
    const defaults = { ...DEFAULTS, by: stored.kinds[0] ?? DEFAULTS.by };
    const options = Object.fromEntries(
      Object.entries(defaults).map(([name, usual]) => [name, choices[name] ?? usual]),
    );
    const name = parts.has(address.part) ? address.part : "";
    const part = parts.get(name);
    fill(
      tabRow,
      tabs(
        "compare",
        TABS.filter(([tab]) => tab !== "hours" || !stored.isDaily || tab === name),
        { part: name, choices },
      ),
    );
    results.load(
      () => getShared(part.operation, options),
      (answer) => [
        answer.notes.map((note) => notice(withDatesSpelled(note))),
        part.show(answer, options, stored),
      ],
    );
    return [form.show(options, stored), tabRow, results.node];
  }

  const about = "See how ridership differs between two periods, where, and at what hours.";
  return {
    node: element(".stack", heading("Compare two periods", about), frame.node),
    update: (address) => frame.load(readStored, (stored) => draw(address, stored)),
  };
}

async function readStored() {
  const [totals, stops, watches, { kinds, categories, modes }] = await Promise.all([
    getShared("coverage"),
    getStops(),
    getShared("watches", { limit: 1 }),
    getShared("kinds"),
  ]);
  const whole = totals.filter((row) => row.state === "whole");
  const offered = suggestions(pluck(whole, "day"), watches);
  if (totals.length && !offered.length) {
    throw new Refusal(NOT_ENOUGH_DATA, "a comparison needs at least two whole days");
  }
  return {
    totals,
    whole,
    stops,
    kinds: pluck(
      kinds.filter(({ places }, index) => places > 1 || index === 0),
      "kind",
    ),
    categories,
    modes,
    watches,
    offered,
    isDaily: whole.every((row) => row.minutes === DAY_MINUTES),
    hasExits: whole.some((row) => row.exits > 0),
  };
}

function withPeriods(choices, offered) {
  if (choices.baseline && choices.current) return choices;
  const given = Object.entries(offered[0].choices).filter(
    ([name, value]) => value && value !== DEFAULTS[name],
  );
  const completed = { ...Object.fromEntries(given), ...choices };
  pin(completed);
  return completed;
}
