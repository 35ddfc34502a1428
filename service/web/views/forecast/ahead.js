// The week ahead at one place, beside what has happened.

import { chart } from "../../charts/chart.js";
import { seriesFigure } from "../../charts/series.js";
import { addressWith, choose } from "../../lib/address.js";
import { getComputed, getShared, NOT_ENOUGH_DATA } from "../../lib/api.js";
import { element } from "../../lib/dom.js";
import { pick, pluck, ranked, sum } from "../../lib/lists.js";
import {
  addDays,
  DAY_MINUTES,
  intervalName,
  moment,
  secondsBetween,
  shortDay,
} from "../../lib/times.js";
import { capitalised } from "../../lib/words.js";
import { card, columns, csvButton } from "../../parts/card.js";
import { select } from "../../parts/fields.js";
import { stopLink } from "../../parts/marks.js";
import { numbers, table } from "../../parts/table.js";
import { accuracyCard } from "./accuracy.js";
import { withBreaks } from "./shared.js";
import { DAYS_AHEAD, totalsCard } from "./totals.js";

const PAST_DAYS = [3, 7, 14, 28].map((days) => [String(days), `Past ${days} days`]);
const ZOOM = /^\d{4}-\d\d-\d\dT\d\d:\d\d$/;
const LINES = [
  { field: "actual", label: "Actual", tone: "ink", thin: true },
  { field: "forecast", label: "Forecast", tone: "accent" },
];
const METHODS = {
  direct: "from its own history",
  mapped: "from its group's representative",
  combined: "from its own history and its group's representative",
  "short history": "from less than a week of history",
  closed: "as closed, since it has had no riders lately",
  disrupted: "as disrupted, since an incident or a plan there goes on",
  event: "with the crowds of its planned events",
  "first event": "without the crowd of its planned event, which is its first",
  "planned closure": "with its planned closure",
  "rarely used": "as a stop that is rarely used",
  constant: "as a count that has never varied",
};
const QUIET =
  " Each forecast is a median, so at a place this quiet they add up to less than the day's total.";
const QUIET_SHARE = 0.9;
const STOP_COLUMNS = [
  { title: "Stop", field: "name", cell: stopLink },
  numbers("Entries stored", "entries"),
];

export function aheadPart() {
  const [forecastCard, drawn, row, stopsCard, busiest] = [
    card(),
    chart(),
    columns(),
    card(),
    table(7),
  ];
  const [totals, accuracy] = [totalsCard(), accuracyCard()];

  function show({ rows, minutes, method, made_at, days }, { zoom }, subject) {
    const { series, name, stops } = subject;
    const zoomed = ZOOM.test(zoom) && Date.parse(zoom) ? dayFrom(zoom, rows) : [];
    const shown = zoomed.length > 1 ? zoomed : rows;
    const how = series.by === "stop" ? ` ${METHODS[method] ?? `by the “${method}” method`}` : "";
    const made =
      made_at || how
        ? ` Forecast${how}${made_at ? `${how && ","} on ${moment(made_at)}` : ""}.`
        : "";
    const own =
      series.by === "line" ? stops.filter((stop) => stop.lines?.includes(series.only)) : stops;
    const heading = {
      title: name,
      about: `${capitalised(series.measure)} per ${intervalName(minutes)}${shown === rows ? "" : ` on ${shortDay(zoom)}`}.${made}${isQuiet(rows) ? QUIET : ""} Drag across the chart to zoom in, and double-click to return.`,
      actions: element(
        ".row.actions",
        shown === rows
          ? select("days", PAST_DAYS, days, choose, "How far back to show")
          : element("a.button.quiet", { href: addressWith({ zoom: "" }) }, "Show every day"),
        csvButton("the forecast", () =>
          pick(shown, "time", "forecast", "lower", "upper", "actual").filter(hasFigures),
        ),
      ),
    };
    const figure = seriesFigure({
      label: `Forecast and actual ${series.measure}: ${name}`,
      rows: shown,
      lines: LINES,
      band: { label: "90% range", tone: "accent" },
      minutes,
      height: 340,
      zoomKey: location.hash,
    });
    return [
      forecastCard.show(heading, drawn.show(figure)),
      row.show(totals.show(subject), accuracy.show(subject)),
      own.length > 0 &&
        stopsCard.show(
          {
            title: own === stops ? "The network's busiest stops" : "The line's busiest stops",
            about: "Choose one to see its forecast, or search above.",
          },
          busiest.show(
            STOP_COLUMNS,
            ranked(own, (stop) => stop.entries),
          ),
        ),
    ];
  }

  return { ask, show, takes: "any place" };
}

/** The rows of the 24 hours from a local time. Times in ISO 8601 sort as text. */
const dayFrom = (start, rows) =>
  rows.filter(({ time }) => start <= time && time < addDays(start, 1) + start.slice(10));

const isQuiet = (rows) => sum(pluck(rows, "forecast")) < QUIET_SHARE * sum(pluck(rows, "mean"));

const hasFigures = (row) => Number.isFinite(row.forecast ?? row.actual);

/** The service keeps the forecasts of stops' and the network's entries, with those of past days. */
async function ask(choices, subject) {
  const { by, only, measure } = subject.series;
  const days = choices.days ?? (subject.isDaily ? "28" : "7");
  const isKept = measure === "entries" && (by === "stop" || by === "network");
  const kept =
    isKept &&
    (await getShared("forecast/served", { stop: only, days }).catch((error) => {
      if (error.status !== NOT_ENOUGH_DATA) throw error;
    }));
  return { ...(kept || (await madeNow(subject, Number(days) || DAYS_AHEAD))), days };
}

async function madeNow({ series: { measure, ...place }, revision, isDaily }, pastDays) {
  const [every, minutes] = isDaily ? ["day", DAY_MINUTES] : ["hour", 60];
  const get = (operation, more) => getComputed(operation, { ...place, every, ...more }, revision);
  const ahead = await get("forecast", { measure, days: DAYS_AHEAD });
  const [{ time: start, method }] = ahead;
  const counts = await get("counts", { from: addDays(start, -pastDays) });
  const past = counts
    .filter(({ time }) => secondsBetween(time, start) > 0)
    .map((row) => ({ time: row.time, actual: row[measure] }));
  return { rows: [...withBreaks(past, minutes), ...ahead], minutes, method };
}
