// What is forecast: a stop, a line, a route, a mode or the network, and which riders.

import { choose } from "../../lib/address.js";
import { getShared } from "../../lib/api.js";
import { element } from "../../lib/dom.js";
import { pluck, sum } from "../../lib/lists.js";
import { getStops } from "../../lib/stops.js";
import { DAY_MINUTES } from "../../lib/times.js";
import { capitalised, plural } from "../../lib/words.js";
import { select } from "../../parts/fields.js";

const KINDS = ["mode", "line", "route"];
const MEASURES = [
  ["entries", "Entries"],
  ["exits", "Exits"],
];
const NETWORK = "The whole network";

/** What the address chooses, as `series` for the commands, with what the data has to offer. */
export async function readSubject({ stop, by, only, measure = "entries" }) {
  const [days, status, plans, kinds, stops] = await Promise.all([
    getShared("coverage"),
    getShared("status"),
    getShared("plans"),
    getShared("kinds"),
    getStops(),
  ]);
  const place = stop ? { by: "stop", only: stop } : only ? { by, only } : { by: "network" };
  const name = stop
    ? (stops.find((each) => each.stop === stop)?.name ?? stop)
    : only
      ? nameOf(by, only)
      : NETWORK;
  return {
    series: { ...place, measure },
    revision: revisionOf(days, status, plans),
    name,
    stops,
    kinds,
    hasData: days.length > 0,
    hasExits: days.some((day) => day.exits > 0),
    isDaily: days.at(-1)?.minutes === DAY_MINUTES,
  };
}

/** Changes when a forecast would: with past days' counts, each new hour of taps, and the plans. */
function revisionOf(days, { sources }, plans) {
  const past = days.filter((day) => day.state !== "running");
  return [
    sum(past.map((day) => day.entries + day.exits)),
    sources.map(({ newest }) => newest?.split(":")[0]),
    pluck(plans, "id"),
  ].join(" ");
}

const nameOf = (kind = "", id) =>
  kind === "mode" ? capitalised(id) : `${capitalised(kind)} ${id}`;

export function subjectFields({ series, name, kinds, hasExits }) {
  const option = (by, only, text) =>
    element(
      "option",
      { value: JSON.stringify({ by, only }), selected: by === series.by && only === series.only },
      text,
    );
  const groups = KINDS.filter((kind) => kinds[plural(kind)].length > 1).map((kind) =>
    element(
      "optgroup",
      { label: capitalised(plural(kind)) },
      kinds[plural(kind)].map((id) => option(kind, id, nameOf(kind, id))),
    ),
  );
  function onchange({ target }) {
    const { by, only = "" } = JSON.parse(target.value);
    choose({ stop: "", by: only && by, only });
  }
  const isStop = series.by === "stop";
  return [
    (isStop || groups.length > 0) &&
      element(
        "select",
        { name: "place", "aria-label": "What to forecast", onchange },
        isStop && option("stop", series.only, name),
        option("network", undefined, NETWORK),
        groups,
      ),
    (hasExits || series.measure !== "entries") &&
      select("measure", MEASURES, series.measure, choose, "Which riders"),
  ];
}
