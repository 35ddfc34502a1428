// Riders over time, against what was expected or forecast.

import { indexBy, pluck } from "../lib/lists.js";
import { colour } from "../lib/theme.js";
import { DAY_MINUTES, MONTH_MINUTES, wallTime } from "../lib/times.js";
import { count } from "../lib/words.js";
import { plain } from "./chart.js";

// There a drag must scroll the page.
const IS_TOUCHED = matchMedia("(pointer: coarse)").matches;
const TICK_PIXELS = 75;
const DAY_MILLISECONDS = DAY_MINUTES * 60_000;

/**
 * A figure of `rows` by their `time`. Each of `lines` is `{ field, label, tone, dotted? }`.
 * `band` names the range from `lower` to `upper`, and `spans` shade `{ from, to, label }`.
 * With a `zoomKey` the reader can zoom in, and stays there until the key changes.
 */
export function seriesFigure({
  label,
  rows,
  lines,
  band,
  spans = [],
  minutes,
  height = 280,
  signed = false,
  zoomKey,
}) {
  const x = rows.map((row) => wallTime(row.time));
  const legend = lines.map((line) => [line.dotted ? "dots" : "line", line.tone, line.label]);
  const plot = ({ width }) => ({
    data: [
      ...(band ? bandTraces(rows, band) : []),
      tipTrace(x, rows, lines, band),
      ...lines.toReversed().map((line) => lineTrace(x, rows, line)),
    ],
    layout: {
      hovermode: "x unified",
      xaxis: { ...timeAxis(minutes, rows.length, width), fixedrange: !zoomKey },
      ...(zoomKey && { dragmode: !IS_TOUCHED && "zoom", uirevision: zoomKey }),
      yaxis: { rangemode: "tozero", nticks: 6, zeroline: signed, zerolinecolor: colour("faint") },
      shapes: spans.map(shade),
    },
  });
  if (band) legend.push(["band", band.tone, band.label]);
  legend.push(
    ...[...indexBy(spans, "label").values()].map((span) => ["band", span.tone, span.label]),
  );
  return { label, height, legend, plot };
}

export const OBSERVED = { field: "observed", label: "Observed", tone: "accent" };
export const EXPECTED = { field: "expected", label: "Expected", tone: "soft", dotted: true };

function timeAxis(minutes, intervals, width) {
  const ticks = Math.max(Math.floor(width / TICK_PIXELS), 3);
  return {
    type: "date",
    // A few days of daily counts would otherwise get ticks at hours.
    ...(minutes === DAY_MINUTES && intervals <= ticks
      ? { dtick: DAY_MILLISECONDS }
      : { nticks: ticks }),
    tickangle: 0,
    hoverformat:
      { [DAY_MINUTES]: "%a %-d %b %Y", [MONTH_MINUTES]: "%B %Y" }[minutes] ?? "%a %-d %b, %H:%M",
    tickformatstops: [
      { dtickrange: [null, DAY_MILLISECONDS - 1], value: "%H:%M\n%a %-d %b" },
      { dtickrange: [DAY_MILLISECONDS, 6 * DAY_MILLISECONDS], value: "%a %-d\n%b %Y" },
      { dtickrange: [6 * DAY_MILLISECONDS, 27 * DAY_MILLISECONDS], value: "%-d %b\n%Y" },
      { dtickrange: [27 * DAY_MILLISECONDS, null], value: "%b\n%Y" },
    ],
  };
}

function shade({ from, to, tone }) {
  const extent = { x0: wallTime(from), x1: wallTime(to), yref: "paper", y0: 0, y1: 1 };
  return {
    type: "rect",
    ...extent,
    layer: "below",
    fillcolor: colour(tone, 0.12),
    line: { width: 0 },
  };
}

function lineTrace(x, rows, { field, tone, dotted, thin }) {
  const y = pluck(rows, field).map((value) => value ?? null);
  // A value with no neighbour has no line to be seen by.
  const isAlone = (index) => y[index] !== null && (y[index - 1] ?? y[index + 1] ?? null) === null;
  const sizes = y.map((_, index) => (isAlone(index) ? 6 : 0));
  return {
    x,
    y,
    mode: sizes.some(Boolean) ? "lines+markers" : "lines",
    marker: {
      size: sizes,
      opacity: 1,
      color: colour(tone),
      symbol: dotted ? "diamond" : "circle",
      line: { width: 0 },
    },
    line: {
      color: colour(tone),
      width: dotted || thin ? 1.5 : 2,
      dash: dotted ? "2px,3px" : "solid",
    },
    hoverinfo: "skip",
  };
}

/** One tip for each time. A line's own would show its nearest value where it has none. */
function tipTrace(x, rows, lines, band) {
  function tip(row) {
    const known = lines.filter(({ field }) => Number.isFinite(row[field]));
    const values = known.map(({ field, label }) => `${plain(label)} <b>${count(row[field])}</b>`);
    if (band && Number.isFinite(row.upper))
      values.push(`${plain(band.label)} ${count(row.lower)} to ${count(row.upper)}`);
    return values.join("<br>") || "No data";
  }
  return {
    x,
    y: x.map(() => 0),
    text: rows.map(tip),
    mode: "lines",
    line: { width: 0 },
    hovertemplate: "%{text}<extra></extra>",
  };
}

function bandTraces(rows, { tone }) {
  return unbrokenRuns(rows).flatMap((run) => {
    const edge = {
      x: run.map((row) => wallTime(row.time)),
      mode: "lines",
      line: { width: 0 },
      hoverinfo: "skip",
    };
    if (run.length === 1) {
      const [[x], [{ lower, upper }]] = [edge.x, run];
      return {
        ...edge,
        x: [x, x],
        y: [lower, upper],
        line: { width: 12, color: colour(tone, 0.3) },
      };
    }
    const upper = {
      y: pluck(run, "upper"),
      fill: "tonexty",
      fillcolor: colour(tone, 0.2),
    };
    return [
      { ...edge, y: pluck(run, "lower") },
      { ...edge, ...upper },
    ];
  });
}

/** Plotly would fill across a gap in a band. */
function unbrokenRuns(rows) {
  const runs = [[]];
  for (const row of rows) {
    if (Number.isFinite(row.upper)) runs.at(-1).push(row);
    else runs.push([]);
  }
  return runs.filter((run) => run.length);
}
