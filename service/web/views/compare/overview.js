// The comparison at a glance: totals, the map, the spread by line and each mode's share.

import { chart, namedRows, plain } from "../../charts/chart.js";
import { isLocated } from "../../map/geometry.js";
import { stopMap } from "../../map/index.js";
import { seriesFigure } from "../../charts/series.js";
import { pluck } from "../../lib/lists.js";
import { colour } from "../../lib/theme.js";
import { addDays, DAY_MINUTES } from "../../lib/times.js";
import {
  capitalised,
  count,
  counted,
  kindName,
  listed,
  percent,
  plural,
  pValue,
  signedPercent,
  wrapped,
} from "../../lib/words.js";
import { card, columns, csvButton } from "../../parts/card.js";
import { figures } from "../../parts/marks.js";
import { ends } from "../../parts/period.js";
import { numbers, table } from "../../parts/table.js";
import { spelled } from "./periods.js";
import {
  BASELINE,
  beforeAndAfter,
  changeInWords,
  changeOf,
  CURRENT,
  PERIODS,
  placeColumn,
  underKind,
} from "./shared.js";

const MOST_LINES = 12;
const LARGEST_DRAWN_RISE = 4; // A line that rose by more would flatten the others.
const MOST_NAMED = 6;
const MAP_PIXELS = 480;
const TEXT_PIXELS = 15;
const NAME_LETTERS = 24; // To a row of text. More would leave a phone no room for the boxes.
const CONTEXT_DAYS = 56;

export function overviewPart() {
  const [row, mapCard, linesCard, daysCard, modesCard, placesCard] = [
    columns("wide-first"),
    card(),
    card(),
    card(),
    card(),
    card(),
  ];
  const [lines, days, modes, places] = [chart(), chart(), table(), table()];
  const map = stopMap();

  function show(compared, options, stored) {
    const fits = (line) => line.change !== null && line.change <= LARGEST_DRAWN_RISE;
    const busiest = compared.lines.filter(fits).slice(0, MOST_LINES);
    const which =
      compared.lines.length > MOST_LINES ? `each of the ${MOST_LINES} busiest lines` : "each line";
    const apart = compared.lines
      .filter((line) => line.new || line.change > LARGEST_DRAWN_RISE)
      .slice(0, MOST_NAMED)
      .map((line) => `${line.line} (${changeInWords(line).toLowerCase()})`);
    const offScale = apart.length ? ` Off the scale: ${listed(apart)}.` : "";
    const context = contextDays(stored.totals, options);
    return [
      headline(compared),
      row.show(
        compared.places.some(isLocated) &&
          mapCard.show(
            {
              title: "Where demand changed",
              about:
                "A disc's area is a stop's current riders. Where they changed, a ring shows the baseline.",
            },
            map.show(mapOf(compared.places)),
          ),
        busiest.length > 0 &&
          linesCard.show(
            {
              title: "Spread by line",
              about: `The days of ${which} against its baseline. A box holds half of them.${offScale}`,
              actions: csvButton("the lines' days", () => daysOfLines(busiest, compared)),
            },
            lines.show(linesFigure(busiest)),
          ),
      ),
      daysCard.show(
        {
          title: "The periods in context",
          about: "Entries on every whole day, across the whole network.",
          actions: csvButton("the daily totals", () => context),
        },
        days.show(daysFigure(context, options)),
      ),
      placesCard.show(
        {
          title: `Every ${kindName(compared.by)}`,
          about: "Mean riders a day, most changed first. Grey changes could be chance.",
          actions: csvButton("the comparison", () => underKind(compared.by, compared.places)),
        },
        places.show(placeColumns(compared.by), compared.places),
      ),
      compared.modes.length > 1 &&
        modesCard.show(
          {
            title: "Each mode's share of riders",
            actions: csvButton("the mode shares", () => compared.modes),
          },
          modes.show(MODE_COLUMNS, compared.modes),
        ),
    ];
  }

  return { operation: "compare", show };
}

const interval = ({ change_lower: lower, change_upper: upper }) =>
  lower === null ? "" : `${signedPercent(lower)} to ${signedPercent(upper)}`;

function headline({ total, places, by, baseline_days, current_days }) {
  const moved = (sign) =>
    count(places.filter((place) => place.significant && sign * place.difference > 0).length);
  const added = places.filter((place) => place.new).length;
  const over = (days) => `${counted(days.length, "day")}: ${spelled(days)}`;
  return figures(
    ["Baseline riders a day", count(total.baseline_mean), over(baseline_days)],
    ["Current riders a day", count(total.current_mean), over(current_days)],
    ["Change", changeOf(total), interval(total) && `likely ${interval(total)}`],
    [
      `${capitalised(plural(kindName(by)))} that clearly changed`,
      `${moved(-1)} fell, ${moved(1)} rose`,
      `of ${count(places.length)}${added ? `; ${count(added)} new` : ""}`,
    ],
  );
}

const placeColumns = (by) => [
  placeColumn(by),
  numbers("Baseline", "baseline_mean"),
  numbers("Current", "current_mean"),
  numbers("Change", "change", (_, place) => changeOf(place)),
  numbers("95% interval", "change_lower", (_, place) => interval(place), { detail: true }),
  numbers("Adjusted p", "adjusted_p_value", pValue, { detail: true }),
];

const MODE_COLUMNS = [
  { title: "Mode", field: "mode", cell: (row) => capitalised(row.mode) },
  numbers("Baseline", "baseline_share", percent),
  numbers("Current", "current_share", percent),
  numbers("Difference", "difference", (share) => signedPercent(share).replace("%", " points")),
  numbers("Adjusted p", "adjusted_p_value", pValue, { detail: true }),
];

function mapOf(places) {
  const layer = (symbol, tone, label, field, belongs) => ({
    stops: places.filter(belongs),
    riders: (place) => place[field] ?? 0,
    tip: (place) => [beforeAndAfter(place)],
    least: 3,
    symbol,
    tone,
    label,
  });
  const [fell, rose] = [-1, 1].map(
    (sign) => (place) => place.significant && sign * place.difference > 0,
  );
  return {
    label: "A map of each stop's riders in both periods. The table below lists them.",
    stops: places,
    height: MAP_PIXELS,
    largestMarker: 30,
    named: places.filter((place) => place.significant).slice(0, MOST_NAMED),
    layers: [
      layer("circle", "calm", "No clear change", "current_mean", (place) => !place.significant),
      layer("circle-open", "down-mild", "Fell: baseline", "baseline_mean", fell),
      layer("circle", "down", "Fell: current", "current_mean", fell),
      layer("circle", "up-mild", "Rose: current", "current_mean", rose),
      layer("circle-open", "up", "Rose: baseline", "baseline_mean", rose),
    ],
  };
}

const daysOfLines = (lines, compared) =>
  lines.flatMap((line) =>
    PERIODS.flatMap(({ period }) =>
      compared[`${period}_days`].map((day, index) => ({
        line: line.line,
        period,
        day,
        riders: line[period][index],
      })),
    ),
  );

function linesFigure(lines) {
  const boxes = ({ period, label, tone }) => ({
    type: "box",
    orientation: "h",
    name: plain(label),
    x: lines.flatMap((line) =>
      line[period].map((riders) => (riders === null ? null : riders / line.baseline_mean - 1)),
    ),
    y: lines.flatMap((line, row) =>
      line[period].map(() => row + (period === "baseline" ? -0.17 : 0.17)),
    ),
    width: 0.28,
    line: { color: colour(tone), width: 1.3 },
    fillcolor: colour(tone, period === "baseline" ? 0.1 : 0.45),
    marker: { size: 3 },
    hoverinfo: "skip",
  });
  const tips = {
    x: pluck(lines, "change"),
    y: lines.map((_, row) => row),
    text: lines.map((line) => `<b>${plain(line.line)}</b><br>${plain(beforeAndAfter(line))}`),
    mode: "markers",
    marker: { opacity: 0 },
    hoverinfo: "text",
  };
  const height = Math.min(MAP_PIXELS, 80 + 70 * lines.length);
  const rowsOfText = Math.floor((height - 80) / lines.length / TEXT_PIXELS);
  const names = lines.map((line) => wrapped(line.line, NAME_LETTERS, rowsOfText));
  return {
    label: "Box plots of each line's daily riders in both periods",
    height,
    legend: [
      ["square", BASELINE.tone, "Baseline (above)"],
      ["square", CURRENT.tone, "Current (below)"],
    ],
    plot: ({ width }) => ({
      data: [...PERIODS.map(boxes), tips],
      layout: {
        shapes: stripes(lines.length),
        hovermode: "y",
        yaxis: namedRows(names),
        xaxis: {
          showgrid: true,
          nticks: Math.floor(width / 80),
          tickangle: 0,
          tickformat: "+.1~%",
          labelalias: { "+0%": "0%" },
          zeroline: true,
          zerolinecolor: colour("faint"),
        },
      },
    }),
  };
}

/** Behind every other row, to tie a line's two boxes together. */
const stripes = (rows) =>
  Array.from({ length: Math.ceil(rows / 2) }, (_, pair) => ({
    type: "rect",
    xref: "paper",
    x0: 0,
    x1: 1,
    y0: 2 * pair - 0.5,
    y1: 2 * pair + 0.5,
    layer: "below",
    fillcolor: colour("faint", 0.09),
    line: { width: 0 },
  }));

function contextDays(totals, options) {
  const chosen = [...ends(options.baseline), ...ends(options.current)].sort();
  const [first, last] = [addDays(chosen[0], -CONTEXT_DAYS), addDays(chosen.at(-1), CONTEXT_DAYS)];
  return totals
    .filter(({ day }) => first <= day && day <= last)
    .map(({ day, state, entries }) => ({ time: day, entries: state === "whole" ? entries : null }));
}

function daysFigure(rows, options) {
  const spans = PERIODS.map(({ period, label, tone }) => {
    const [from, last] = ends(options[period]);
    return { from: `${addDays(from, -1)}T12:00`, to: `${last}T12:00`, label, tone };
  });
  return seriesFigure({
    label: "Daily entries, with both periods shaded",
    rows,
    lines: [{ field: "entries", label: "Entries", tone: "soft", thin: true }],
    minutes: DAY_MINUTES,
    height: 170,
    spans,
  });
}
