// Hour-by-place heat maps of both periods on one logarithmic scale, and of the change.

import { chart, namedAxis, namedRows, plain } from "../../charts/chart.js";
import { element, fill } from "../../lib/dom.js";
import { indexBy, largest, pluck, relativeChange } from "../../lib/lists.js";
import { colour } from "../../lib/theme.js";
import { twoDigits } from "../../lib/times.js";
import { count, counted, kindName, shortened, signedPercent } from "../../lib/words.js";
import { card, csvButton } from "../../parts/card.js";
import { state } from "../../parts/states.js";
import { PERIODS, underKind } from "./shared.js";

const ROW_PIXELS = 21;
const HEAT_STEPS = [0, 1, 2, 3, 4];
const PALEST_SHARE = 0.05; // Of the cells, so that a few all but empty ones do not set the scale.
const MOST_TICKS = 6;
const FEWEST_RIDERS = 5; // In an hour, in one period or the other, for its change to mean anything.
const HOURS = Array.from({ length: 24 }, (_, hour) => hour);
const ONLY_DAILY = {
  title: "These days have daily counts only",
  symbol: "clock",
  text: "Hours can be compared where taps or hourly counts are stored.",
};

export function hoursPart() {
  const [totalCard, total] = [card(), chart()];
  const groups = ["most", "least"].map((extreme) => ({
    extreme,
    panel: card(),
    gallery: element(".gallery.dense"),
    charts: [chart(), chart(), chart()],
  }));

  function show(compared) {
    if (!compared.profiles) return element(".card", state(ONLY_DAILY));
    const byId = indexBy(compared.profiles, "stop");
    const hours = hoursOfService(compared.total_profile);
    const heatMaps = groups.map(({ extreme, panel, gallery, charts }) => {
      const profiles = compared[`${extreme}_changed`].map((stop) => byId.get(stop));
      if (!profiles.length) return null;
      const rows = profiles.map(({ stop, name, ...means }) =>
        byHour(means, hours).map((cell) => ({ stop, name, ...cell })),
      );
      const scale = ridersScale(rows.flat());
      const maps = PERIODS.map((period) => ridersMap(period, scale));
      if (!rows.flat().every(isQuiet)) maps.push(changeMap(rows.flat()));
      fill(
        gallery,
        maps.map((map, index) => charts[index].show(figure(rows, map))),
      );
      const heading = {
        title: `The ${counted(rows.length, `${extreme} changed ${kindName(compared.by)}`)}, hour by hour`,
        about: `Mean riders in each hour, with both periods on one logarithmic scale. No change is drawn for an hour with under ${FEWEST_RIDERS} riders.`,
        actions: csvButton(`the ${extreme} changed by hour`, () =>
          underKind(compared.by, rows.flat()),
        ),
      };
      return panel.show(heading, gallery);
    });
    const totals = byHour(compared.total_profile, hours);
    const heading = {
      title: "The shape of the day",
      about: "Mean riders in each hour, all places together.",
      actions: csvButton("the shape of the day", () => totals),
    };
    return [totalCard.show(heading, total.show(totalFigure(totals))), heatMaps];
  }

  return { operation: "compare", show };
}

const byHour = ({ baseline, current }, hours) =>
  hours.map((hour) => ({
    hour,
    baseline: baseline[hour],
    current: current[hour],
    change: relativeChange(current[hour], baseline[hour]),
  }));

/** The hours with riders, in order from the quietest time of night. */
function hoursOfService({ baseline, current }) {
  const riders = HOURS.map((hour) => baseline[hour] + current[hour]);
  const quietest = riders.indexOf(Math.min(...riders));
  return HOURS.map((offset) => (quietest + offset) % 24).filter((hour) => riders[hour] > 0);
}

function totalFigure(rows) {
  const trace = ({ period, label, tone }) => ({
    x: rows.map(({ hour }) => `${twoDigits(hour)}:00`),
    y: pluck(rows, period),
    mode: "lines+markers",
    marker: { size: 5 },
    line: { color: colour(tone), width: 2, dash: period === "baseline" ? "2px,3px" : "solid" },
    hovertemplate: `${label} <b>%{y:,.0f}</b><extra></extra>`,
  });
  return {
    label: "Mean riders in each hour of both periods",
    height: 220,
    legend: PERIODS.map(({ period, label, tone }) => [
      period === "baseline" ? "dots" : "line",
      tone,
      label,
    ]),
    plot: ({ narrow }) => ({
      data: PERIODS.map(trace),
      layout: {
        hovermode: "x unified",
        xaxis: { type: "category", dtick: hoursApart(rows.length, narrow), tickangle: 0 },
        yaxis: { rangemode: "tozero", nticks: 5 },
      },
    }),
  };
}

const hoursApart = (hours, narrow) => Math.ceil(hours / (narrow ? 6 : 12));

const logarithm = (riders) => Math.log10(1 + riders);

/** From the quiet cells to the busiest, so that three hours of a peak use every colour too. */
function ridersScale(cells) {
  const riders = cells
    .flatMap((cell) => [cell.baseline, cell.current])
    .filter((value) => value > 0)
    .sort((a, b) => a - b);
  const most = riders.at(-1) ?? 1;
  const least = Math.min(riders[Math.floor(PALEST_SHARE * riders.length)] ?? 0, most / 2);
  const round = [0, 1, 2, 3, 4, 5, 6].flatMap((power) =>
    [1, 2, 5].map((step) => step * 10 ** power),
  );
  const within = round.filter((value) => least <= value && value <= most);
  const sparse =
    within.length > MOST_TICKS ? within.filter((value) => Math.log10(value) % 1 === 0) : within;
  const ticks = sparse.length > 1 ? sparse : [least, most];
  return {
    zmin: logarithm(least),
    zmax: logarithm(most),
    ticks: ticks.map((value) => [logarithm(value), count(value)]),
  };
}

const ridersMap = ({ period, label }, scale) => ({
  ...scale,
  title: [element(`span.swatch.${period}`), label],
  label: `A heat map of riders by hour in the ${period} period`,
  tones: HEAT_STEPS.map((step) => `heat-${step}`),
  z: (cell) => logarithm(cell[period]),
});

const isQuiet = ({ baseline, current }) => Math.max(baseline, current) < FEWEST_RIDERS;

/** Its scale reaches as far as the largest change at a place that is not new, up to 100%. */
function changeMap(cells) {
  const z = (cell) => (isQuiet(cell) ? null : Math.min(cell.change ?? 1, 1));
  const old = cells.filter((cell) => cell.baseline >= FEWEST_RIDERS);
  const reach = Math.max(largest(old.map((cell) => Math.abs(z(cell)))), 0.1);
  return {
    zmin: -reach,
    zmax: reach,
    ticks: [-reach, 0, reach].map((share) => [share, plain(signedPercent(share))]),
    title: "Change",
    label: "A heat map of the change in riders by hour",
    tones: ["down", "down-mild", "sunken", "up-mild", "up"],
    z,
  };
}

function figure(rows, { title, label, zmin, zmax, ticks, tones, z }) {
  const tip = ({ name, hour, baseline, current }) =>
    `<b>${plain(name)}</b><br>From ${twoDigits(hour)}:00, ${count(baseline)} riders in the baseline and ${count(current)} now`;
  const cells = {
    type: "heatmap",
    z: rows.map((row) => row.map(z)),
    text: rows.map((row) => row.map(tip)),
    hoverinfo: "text",
    zmin,
    zmax,
    xgap: 1,
    ygap: 1,
    colorbar: {
      thickness: 8,
      outlinewidth: 0,
      xpad: 4,
      tickvals: pluck(ticks, 0),
      ticktext: pluck(ticks, 1),
    },
  };
  const clock = rows[0].map(({ hour }) => twoDigits(hour));
  return {
    label,
    caption: element("figcaption", element("h3", title)),
    height: 56 + ROW_PIXELS * Math.max(rows.length, 4),
    plot: ({ narrow }) => ({
      data: [
        {
          ...cells,
          colorscale: tones.map((tone, step) => [step / (tones.length - 1), colour(tone)]),
        },
      ],
      layout: {
        xaxis: {
          ...namedAxis(
            clock.map((text, column) => (column % hoursApart(clock.length, narrow) ? "" : text)),
          ),
          title: "Hour of the day",
          tickangle: 0,
          ticks: "",
        },
        yaxis: {
          ...namedRows(rows.map(([{ name }]) => shortened(name, narrow ? 16 : 22))),
          ticks: "",
        },
      },
    }),
  };
}
