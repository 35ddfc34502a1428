// Hour-by-place heat maps of both periods, on one logarithmic scale.

import { chart, namedAxis, namedRows, plain } from "../../charts/chart.js";
import { element, fill } from "../../lib/dom.js";
import { indexBy, largest, sum } from "../../lib/lists.js";
import { colour } from "../../lib/theme.js";
import { twoDigits } from "../../lib/times.js";
import { count, counted, kindName, shortened } from "../../lib/words.js";
import { card, csvButton } from "../../parts/card.js";
import { state } from "../../parts/states.js";
import { ends } from "./periods.js";
import { PERIODS } from "./shared.js";

const ROW_PIXELS = 21;
const HEAT_STEPS = [0, 1, 2, 3, 4];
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
    pair: element(".columns"),
    charts: PERIODS.map(() => chart()),
  }));

  function show(compared, options) {
    if (!compared.profiles) return element(".card", state(ONLY_DAILY));
    const byId = indexBy(compared.profiles, "stop");
    const scale = {
      hours: hoursOfService(compared.profiles),
      most: largest(compared.profiles.flatMap(bothPeriods)),
    };
    const heatMaps = groups.map(({ extreme, panel, pair, charts }) => {
      const ids = compared[`${extreme}_changed`];
      if (!ids.length) return null;
      const profiles = ids.map((stop) => byId.get(stop));
      const days = [...ends(options.baseline), ...ends(options.current)].sort();
      const hourly = {
        by: compared.by,
        only: ids.join(","),
        category: options.category,
        from: days[0],
        to: days.at(-1),
      };
      fill(
        pair,
        PERIODS.map((period, index) => charts[index].show(figure(profiles, period, scale))),
      );
      const heading = {
        title: `The ${counted(ids.length, `${extreme} changed ${kindName(compared.by)}`)}, hour by hour`,
        about:
          "Mean riders in each hour. Each step of the colour scale is ten times the one before.",
        actions: csvButton("counts", hourly, `the hourly counts of the ${extreme} changed`),
      };
      return panel.show(heading, pair);
    });
    const heading = {
      title: "The shape of the day",
      about: "Mean riders in each hour, all places together.",
    };
    return [totalCard.show(heading, total.show(totalFigure(compared.total_profile))), heatMaps];
  }

  return { operation: "compare", show };
}

const bothPeriods = (profile) => [...profile.baseline, ...profile.current];

/** The hours with riders, in order from the quietest time of night. */
function hoursOfService(profiles) {
  const riders = HOURS.map((hour) =>
    sum(profiles.map(({ baseline, current }) => baseline[hour] + current[hour])),
  );
  const quietest = riders.indexOf(Math.min(...riders));
  return HOURS.map((offset) => (quietest + offset) % 24).filter((hour) => riders[hour] > 0);
}

function totalFigure(profile) {
  const hours = hoursOfService([profile]);
  const trace = ({ period, label, tone }) => ({
    x: hours.map((hour) => `${twoDigits(hour)}:00`),
    y: hours.map((hour) => profile[period][hour]),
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
        xaxis: { type: "category", dtick: narrow ? 4 : 2, tickangle: 0 },
        yaxis: { rangemode: "tozero", nticks: 5 },
      },
    }),
  };
}

function figure(profiles, { period, label }, { hours, most }) {
  const logarithm = (riders) => Math.log10(1 + riders);
  const steps = Array.from({ length: Math.floor(logarithm(most)) + 1 }, (_, power) => 10 ** power);
  const clock = hours.map(twoDigits);
  const tip = (profile, hour, column) =>
    `<b>${plain(profile.name)}</b><br>${count(profile[period][hour])} riders from ${clock[column]}:00`;
  const cells = {
    type: "heatmap",
    z: profiles.map((profile) => hours.map((hour) => logarithm(profile[period][hour]))),
    text: profiles.map((profile) => hours.map((hour, column) => tip(profile, hour, column))),
    hoverinfo: "text",
    zmin: 0,
    zmax: logarithm(most),
    xgap: 1,
    ygap: 1,
    colorbar: {
      thickness: 8,
      outlinewidth: 0,
      xpad: 4,
      tickvals: steps.map(logarithm),
      ticktext: steps.map(count),
    },
  };
  return {
    label: `A heat map of riders by hour in the ${period} period`,
    caption: element("figcaption", element("h3", element(`span.swatch.${period}`), label)),
    height: 56 + ROW_PIXELS * Math.max(profiles.length, 4),
    plot: ({ narrow }) => ({
      data: [
        {
          ...cells,
          colorscale: HEAT_STEPS.map((step) => [step / HEAT_STEPS.at(-1), colour(`heat-${step}`)]),
        },
      ],
      layout: {
        xaxis: {
          ...namedAxis(clock.map((text, column) => (column % (narrow ? 4 : 2) ? "" : text))),
          title: "Hour of the day",
          tickangle: 0,
          ticks: "",
        },
        yaxis: {
          ...namedRows(profiles.map((profile) => shortened(profile.name, narrow ? 13 : 22))),
          ticks: "",
        },
      },
    }),
  };
}
