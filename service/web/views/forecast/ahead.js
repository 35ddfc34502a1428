// The stored forecast of a stop or of the network, beside what happened.

import { chart } from "../../charts/chart.js";
import { seriesFigure } from "../../charts/series.js";
import { addressWith, choose } from "../../lib/address.js";
import { getShared } from "../../lib/api.js";
import { element } from "../../lib/dom.js";
import { pluck, ranked, sum } from "../../lib/lists.js";
import { getStops } from "../../lib/stops.js";
import { clock, DAY_MINUTES, intervalName, moment, shortDay } from "../../lib/times.js";
import { count, counted, percent } from "../../lib/words.js";
import { card, columns, csvButton } from "../../parts/card.js";
import { select } from "../../parts/fields.js";
import { figures, stopLink } from "../../parts/marks.js";
import { state } from "../../parts/states.js";
import { numbers, table } from "../../parts/table.js";

const PAST_DAYS = [3, 7, 14, 28].map((days) => [String(days), `Past ${days} days`]);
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
};
const ACCURACY_COLUMNS = [
  { title: "Made", field: "days_ahead", cell: (row) => `${counted(row.days_ahead, "day")} ahead` },
  numbers("Error", "error", percent),
  numbers("Within range", "coverage", percent),
  numbers("Days scored", "days"),
];
const STOP_COLUMNS = [
  { title: "Stop", field: "name", cell: stopLink },
  numbers("Entries stored", "entries"),
];
const NOT_SCORED = {
  title: "Nothing is scored yet",
  symbol: "clock",
  text: "Each forecast is scored once its day is over. Until then, “Models” shows the error on past days.",
};

export function aheadPart() {
  const [forecastCard, row, accuracyCard, stopsCard] = [card(), columns(), card(), card()];
  const [drawn, accuracy, busiest] = [chart(), table(7), table(7)];

  async function ask({ stop, days }) {
    const isDaily = (await getShared("status")).stored.minutes === DAY_MINUTES;
    const options = { stop, days: days ?? (isDaily ? "28" : "7") };
    return Promise.all([
      getShared("forecast/served", options),
      getShared("forecast/scores"),
      getStops(),
      options,
    ]);
  }

  function show([served, scores, stops, options]) {
    const how = served.stop
      ? ` ${METHODS[served.method] ?? `by the “${served.method}” method`},`
      : "";
    const heading = {
      title: served.name,
      about: `Entries per ${intervalName(served.minutes)}. Forecast${how} on ${moment(served.made_at)}.`,
      actions: element(
        ".row.actions",
        served.stop &&
          element("a.button.quiet", { href: addressWith({ stop: "" }) }, "Whole network"),
        select("days", PAST_DAYS, options.days, choose, "How far back to show"),
        csvButton("the forecast", () => served.rows),
      ),
    };
    const figure = seriesFigure({
      label: `Forecast and actual entries: ${served.name}`,
      rows: served.rows,
      lines: LINES,
      band: { label: "90% range", tone: "accent" },
      minutes: served.minutes,
      height: 340,
    });
    return [
      forecastCard.show(heading, outlook(served), drawn.show(figure)),
      row.show(
        accuracyCard.show(
          {
            title: "How accurate it has been",
            about:
              "Error is the share of all riders that stops' forecasts were off by. Nine counts in ten should fall within range.",
            actions: scores.accuracy.length > 0 && csvButton("the scores", () => scores.accuracy),
          },
          scores.accuracy.length
            ? accuracy.show(ACCURACY_COLUMNS, scores.accuracy)
            : state(NOT_SCORED),
        ),
        stopsCard.show(
          { title: "Busiest stops", about: "Choose one to see its forecast, or search above." },
          busiest.show(
            STOP_COLUMNS,
            ranked(stops, (stop) => stop.entries),
          ),
        ),
      ),
    ];
  }

  return { ask, show, byStop: true };
}

/** Totals add up the means, since at quiet stops the medians fall short. */
function outlook({ rows, minutes }) {
  const ahead = rows.slice(rows.findLastIndex((row) => row.actual !== null) + 1);
  if (!ahead.length) return null;
  const [peak] = ranked(ahead, (row) => row.forecast);
  const when = (row) =>
    minutes === DAY_MINUTES ? shortDay(row.time) : `${shortDay(row.time)}, ${clock(row.time)}`;
  const day = ahead.slice(0, DAY_MINUTES / minutes);
  const days = Math.round(ahead.length / day.length);
  return figures(
    [
      minutes === DAY_MINUTES ? "Next day" : "Next 24 hours",
      count(sum(pluck(day, "mean"))),
      `${minutes === DAY_MINUTES ? "on" : "from"} ${when(ahead[0])}`,
    ],
    days > 1 && [
      `Next ${counted(days, "day")}`,
      count(sum(pluck(ahead, "mean"))),
      `to ${when(ahead.at(-1))}`,
    ],
    [`Busiest ${intervalName(minutes)} ahead`, count(peak.forecast), when(peak)],
  );
}
