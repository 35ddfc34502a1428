// What has been loaded, and where the data has gaps.

import { choose } from "../../lib/address.js";
import { get } from "../../lib/api.js";
import { element } from "../../lib/dom.js";
import { distinct } from "../../lib/lists.js";
import { date, intervalName, moment } from "../../lib/times.js";
import { capitalised, count } from "../../lib/words.js";
import { card, csvButton } from "../../parts/card.js";
import { select } from "../../parts/fields.js";
import { badge, figures, heading } from "../../parts/marks.js";
import { slot } from "../../parts/slot.js";
import { state } from "../../parts/states.js";
import { numbers, table } from "../../parts/table.js";
import { welcome } from "../../parts/welcome.js";
import { calendar, hoursInWords, STATES } from "./calendar.js";

const FILES_NAMED = 2;
const NO_GAPS = { title: "No day is missing or partial", symbol: "check", tone: "good" };

const span = (first, last) => (first ? distinct([first, last]).map(date).join(" to ") : "None");

const GAP_COLUMNS = [
  { title: "Days", field: "first_day", cell: (gap) => span(gap.first_day, gap.last_day) },
  numbers("How many", "days"),
  {
    title: "What is lacking",
    field: "state",
    cell: ({ state: name, lacking }) =>
      element(
        ".row",
        badge(STATES[name], lacking ? "warn" : "bad"),
        lacking && hoursInWords(lacking),
      ),
  },
];

export function dataView() {
  const [results, calendarCard, gapsCard, gapsTable] = [slot(), card(), card(), table()];
  const [loadsCard, loadsTable] = [card(), table()];

  function draw([days, loads], choices) {
    const ledger =
      loads.length > 0 &&
      loadsCard.show(
        {
          title: "Loads",
          about: [
            "Each load of files and each live source, newest first. ",
            element("code", "tapshift unload NUMBER"),
            " removes one.",
          ],
          actions: csvButton("the loads", () => loads),
        },
        loadsTable.show(loadColumns(loads), loads.toReversed()),
      );
    if (!days.length) return [welcome(), ledger];
    const years = Map.groupBy(days, ({ day }) => day.slice(0, 4));
    const year = years.has(choices.year) ? choices.year : days.at(-1).day.slice(0, 4);
    const gaps = gapsOf(days);
    const actions = element(
      ".row.actions",
      years.size > 1 &&
        select(
          "year",
          [...years.keys()].map((each) => [each, each]),
          year,
          choose,
          "Year",
        ),
      csvButton(`the days of ${year}`, () => years.get(year)),
    );
    const about =
      "A day is partial if the whole network is silent in hours that usually carry riders. Comparisons use only whole days.";
    return [
      headline(days),
      calendarCard.show(
        { title: `The days of ${year}`, about, actions },
        calendar(years.get(year)),
      ),
      gapsCard.show(
        { title: "Gaps", actions: gaps.length > 0 && csvButton("the gaps", () => gaps) },
        gaps.length ? gapsTable.show(GAP_COLUMNS, gaps.toReversed()) : state(NO_GAPS),
      ),
      ledger,
    ];
  }

  const ask = () => Promise.all([get("coverage"), get("loads")]);
  return {
    node: element(
      ".stack",
      heading("Data", "What has been loaded, and where it has gaps."),
      results.node,
    ),
    update: ({ choices }, manner) => results.load(ask, (answers) => draw(answers, choices), manner),
  };
}

function headline(days) {
  const that = (name) => count(days.filter((day) => day.state === name).length);
  const intervals = distinct(
    days
      .map((day) => day.minutes)
      .filter(Boolean)
      .reverse(),
  )
    .map(intervalName)
    .reverse();
  return figures(
    [
      "Whole days",
      that("whole"),
      `of ${count(days.length)}, ${span(days[0].day, days.at(-1).day)}`,
    ],
    ["Partial days", that("partial"), "with some hours lacking"],
    ["Missing days", that("missing"), "with no data, or a few stray taps"],
    [
      "Interval",
      capitalised(intervals.at(-1)),
      intervals.length > 1 ? `earlier: ${intervals.slice(0, -1).join(", ")}` : "on every day",
    ],
  );
}

/** Days in a row that lack the same are one gap. */
function gapsOf(days) {
  const runs = [];
  for (const { day, state: name, lacking } of days) {
    const last = runs.at(-1);
    if (last?.state === name && last.lacking === lacking)
      [last.last_day, last.days] = [day, last.days + 1];
    else runs.push({ first_day: day, last_day: day, days: 1, state: name, lacking });
  }
  return runs.filter((run) => run.state === "partial" || run.state === "missing");
}

function origin({ source, files }) {
  if (!files.length) return source;
  const others = files.length - FILES_NAMED;
  return files.slice(0, FILES_NAMED).join(", ") + (others > 0 ? ` and ${count(others)} more` : "");
}

const loadColumns = (loads) => [
  { title: "From", field: "id", cell: (load) => `${load.id}. ${origin(load)}` },
  { title: "Days", field: "first_day", cell: (load) => span(load.first_day, load.last_day) },
  numbers("Entries", "entries"),
  loads.some((load) => load.exits) && numbers("Exits", "exits", count, { detail: true }),
  loads.some((load) => load.displaced) &&
    numbers("Replaced since", "displaced", count, { detail: true }),
  {
    title: "Loaded",
    field: "loaded_at",
    cell: (load) => (load.loaded_at ? moment(load.loaded_at) : "–"),
    detail: true,
  },
];
