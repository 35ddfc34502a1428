// Choosing the two periods, the days, the hours and the kind of place.

import { choose } from "../../lib/address.js";
import { element, fill } from "../../lib/dom.js";
import { pluck } from "../../lib/lists.js";
import { twoDigits, weekday } from "../../lib/times.js";
import { capitalised, kindName } from "../../lib/words.js";
import { dropDown, select } from "../../parts/fields.js";
import { periodField } from "../../parts/period.js";

const MOST_STOPS_IN_AN_ADDRESS = 200;
const on =
  (...weekdays) =>
  ({ day, holiday }) =>
    !holiday && weekdays.includes(weekday(day));
// Each with the test that some stored day must pass for it to be offered.
const DAY_TYPES = [
  ["midweek", "Tue to Thu", on(1, 2, 3)],
  ["weekday", "Mon to Fri", on(0, 1, 2, 3, 4)],
  ["weekend", "Weekends", on(5, 6)],
  ["saturday", "Saturdays", on(5)],
  ["sunday", "Sundays", on(6)],
  ["holiday", "Public holidays", ({ holiday }) => holiday],
  ["all", "Every day", () => true],
];
const MEASURES = [
  ["entries", "Entries"],
  ["exits", "Exits"],
  ["both", "Both"],
];

export function controls() {
  const [baseline, current] = [
    periodField("baseline", "Baseline"),
    periodField("current", "Current"),
  ];
  const [periodRow, filterRow] = [element(".fields"), element(".fields")];
  const node = element("section.card", { "aria-label": "What to compare" }, periodRow, filterRow);

  function show(options, { offered, whole, stops, kinds, categories, modes, isDaily, hasExits }) {
    const places = kinds.map((kind) => [kind, capitalised(kindName(kind))]);
    const fares = [["", "All categories"], ...categories.map((name) => [name, name])];
    const byMode = [["", "All modes"], ...modes.map((mode) => [mode, capitalised(mode)])];
    const lines = options.by === "stop" ? lineOptions(stops) : [];
    // A comparison takes a day for each period.
    const dayTypes = DAY_TYPES.filter(
      ([type, , fits]) => type === options.day_type || whole.filter(fits).length > 1,
    );
    fill(
      periodRow,
      baseline.show(options.baseline),
      current.show(options.current),
      suggestionField(offered, options),
    );
    fill(
      filterRow,
      dropDown("Days", "day_type", dayTypes, options.day_type, choose),
      (!isDaily || options.hours !== "") && hoursField(options.hours),
      (places.length > 1 || options.by !== kinds[0]) &&
        dropDown("Compare each", "by", places, options.by, (chosen) =>
          choose({ ...chosen, only: "" }),
        ),
      (lines.length > 1 || options.only !== "") &&
        dropDown("Line", "only", [["", "All lines"], ...lines], options.only, choose),
      (modes.length > 1 || options.mode !== "") &&
        dropDown("Mode", "mode", byMode, options.mode, choose),
      (categories.length > 1 || options.category !== "") &&
        dropDown("Category", "category", fares, options.category, choose),
      (hasExits || options.measure !== "entries") &&
        dropDown("Count", "measure", MEASURES, options.measure, choose),
    );
    return node;
  }

  return { show };
}

function suggestionField(offered, { baseline, current }) {
  const chosen = offered.findIndex(
    ({ choices }) => choices.baseline === baseline && choices.current === current,
  );
  const options = offered.map(({ label }, index) => [String(index), label]);
  if (chosen < 0) options.unshift(["-1", "Your own dates"]);
  const apply = ({ suggestion }) => choose(offered[suggestion]?.choices);
  const field = dropDown("Quick choice", "suggestion", options, String(chosen), apply);
  field.classList.add("long");
  return field;
}

function hoursField(hours) {
  const [start, end] = hours ? hours.split("-") : ["", ""];
  const from = (first) =>
    Array.from({ length: 24 }, (_, index) => [
      twoDigits(first + index),
      `${twoDigits(first + index)}:00`,
    ]);
  const startAt = ({ hours: first }) =>
    choose({
      hours: first && `${first}-${end > first ? end : twoDigits(Math.min(+first + 3, 24))}`,
    });
  const endAt = ({ until }) => choose({ hours: `${start}-${until}` });
  const starts = select("hours", [["", "All day"], ...from(0)], start, startAt, "From the hour");
  const stops =
    hours &&
    select(
      "until",
      from(1).filter(([value]) => value !== start),
      end,
      endAt,
      "Up to the hour",
    );
  const pair = element(".dates", starts, hours !== "" && [element("span.soft", "to"), stops]);
  return element("fieldset.field", element("legend", "Hours"), pair);
}

function lineOptions(stops) {
  const memberships = stops.flatMap(({ stop, lines }) =>
    (lines ?? []).map((line) => ({ line, stop })),
  );
  return [...Map.groupBy(memberships, ({ line }) => line)]
    .filter(([, members]) => members.length <= MOST_STOPS_IN_AN_ADDRESS)
    .sort(([a], [b]) => a.localeCompare(b, undefined, { numeric: true }))
    .map(([line, members]) => [pluck(members, "stop").join(","), line]);
}
