// Cointegration: a stop's riders as a straight line of its representative's, and what is left over.

import { chart, plain } from "../../charts/chart.js";
import { seriesFigure } from "../../charts/series.js";
import { addressWith } from "../../lib/address.js";
import { element } from "../../lib/dom.js";
import { largest, pluck } from "../../lib/lists.js";
import { colour } from "../../lib/theme.js";
import { DAY_MINUTES, intervalName } from "../../lib/times.js";
import { capitalised, decimal, percent, sentence, shortened } from "../../lib/words.js";
import { card, columns, csvButton } from "../../parts/card.js";
import { badge, figures } from "../../parts/marks.js";
import { state } from "../../parts/states.js";
import { numbers, table } from "../../parts/table.js";
import { getStored, scope, withBreaks } from "./shared.js";

const DRAWN_STEPS = 140;
const COLUMNS = [
  { title: "Stop", field: "name", cell: nameLink },
  { title: "Representative", field: "representative_name", detail: true },
  numbers("Intercept", "intercept", decimal, { detail: true }),
  numbers("Slope", "slope", decimal, { detail: true }),
  numbers("Explained (R²)", "r2", percent),
  { title: "Result", field: "status", cell: result },
];

export function linksPart() {
  const [fitCard, row, residualCard, scatterCard, allCard] = [
    card(),
    columns("wide-first"),
    card(),
    card(),
    card(),
  ];
  const [fit, residuals, scatter, all] = [chart(), chart(), chart(), table()];

  async function ask(choices) {
    const everyStop = await getStored("cointegration");
    const { stop } = choices.stop
      ? choices
      : (everyStop.stops.find(isLinked) ?? everyStop.stops.find(hasEquation) ?? everyStop.stops[0]);
    return [everyStop, await getStored("cointegration", { stop })];
  }

  function fitCards({ stops: [stop], series, minutes, trace_critical }) {
    if (!hasEquation(stop)) return fitCard.show({ title: stop.name }, state(noEquation(stop)));
    const rows = withBreaks(series.slice(-DRAWN_STEPS), minutes);
    const unit = `per ${intervalName(minutes)}`;
    const equation = `${decimal(stop.intercept)} ${stop.slope < 0 ? "−" : "+"} ${decimal(Math.abs(stop.slope))} ×`;
    const heading = {
      title: `${stop.name} ${relation(stop)} ${stop.representative_name}`,
      about: isLinked(stop)
        ? `Its entries ${unit} are about ${equation} those of its group's representative.`
        : `The best equation for its entries ${unit}, ${equation} those of its group's representative, does not hold.`,
      actions: csvButton("the fit", () => series.slice(-DRAWN_STEPS)),
    };
    const lines = [
      { field: "actual", label: "Actual", tone: "accent" },
      { field: "fitted", label: "From the equation", tone: "soft", dotted: true },
    ];
    const leftOver = [
      { field: "residual", label: "Actual less fitted", tone: "group-1", thin: true },
    ];
    const point = minutes === DAY_MINUTES ? "day" : "hour";
    return [
      fitCard.show(
        heading,
        tests(stop, trace_critical),
        fit.show(
          seriesFigure({ label: "Actual and fitted entries", rows, lines, minutes, height: 250 }),
        ),
      ),
      row.show(
        residualCard.show(
          {
            title: "What the equation misses",
            about: "The residuals. They should keep coming back to zero.",
          },
          residuals.show(
            seriesFigure({
              label: "The residuals",
              rows,
              lines: leftOver,
              minutes,
              height: 220,
              signed: true,
            }),
          ),
        ),
        scatterCard.show(
          {
            title: "One against the other",
            about: `Each dot is one ${point}, and the line is the equation.`,
          },
          scatter.show(scatterFigure(stop, series)),
        ),
      ),
    ];
  }

  function show([everyStop, one]) {
    const heading = {
      title: "Every stop against its representative",
      about: `Tested on ${scope(everyStop)}. Nearly any stop passes these tests; “Models” shows whether the link forecasts well.`,
      actions: csvButton("the equations", () => everyStop.stops),
    };
    return [fitCards(one), allCard.show(heading, all.show(COLUMNS, everyStop.stops))];
  }

  return { ask, show, takes: "a stop" };
}

const hasEquation = (stop) => stop.slope !== null && stop.status !== "representative";

const isLinked = ({ status, breakaway }) => status === "cointegrated" && breakaway === null;
const relation = (stop) =>
  isLinked(stop) ? "follows" : stop.breakaway === null ? "does not follow" : "has broken away from";

const noEquation = ({ status, reason, cluster }) =>
  status === "representative"
    ? {
        title: `This stop represents group ${cluster}`,
        text: "The others in its group are linked to it. Choose one of them below.",
      }
    : {
        title: capitalised(status),
        text: `${sentence(reason ?? "it has no equation")} It is forecast from its own history.`,
      };

function nameLink({ stop, name }) {
  return element("a", { href: addressWith({ stop }) }, name);
}

function result({ status, breakaway }) {
  if (breakaway !== null) return badge("Broken away", "warn", "triangle");
  return status === "cointegrated"
    ? badge("Linked", "good", "check")
    : badge(status === "not cointegrated" ? "Not linked" : capitalised(status));
}

const tests = (stop, critical) =>
  figures(
    ["Variation explained", percent(stop.r2), "R² of the equation"],
    [
      "Moves with it",
      stop.rank > 0 ? "Yes" : "No",
      `Johansen trace ${decimal(stop.trace_0)}; passes above ${decimal(critical[0])}`,
    ],
    [
      "Misses are steady",
      stop.residuals_stationary ? "Yes" : "No",
      `Dickey-Fuller ${decimal(stop.residual_statistic)}; passes below ${decimal(stop.residual_critical)}`,
    ],
  );

function scatterFigure(stop, series) {
  const x = pluck(series, "representative");
  const reach = [0, largest(x)];
  const plot = () => ({
    data: [
      {
        x,
        y: pluck(series, "actual"),
        mode: "markers",
        marker: { size: 4, color: colour("accent", 0.4) },
        hoverinfo: "x+y",
      },
      {
        x: reach,
        y: reach.map((riders) => stop.intercept + stop.slope * riders),
        mode: "lines",
        line: { color: colour("ink"), width: 1.5 },
        hoverinfo: "skip",
      },
    ],
    layout: {
      xaxis: { title: plain(shortened(stop.representative_name, 30)), showgrid: true, nticks: 6 },
      yaxis: { title: plain(shortened(stop.name, 26)), nticks: 5 },
    },
  });
  return { label: "The stop's entries against its representative's", height: 246, plot };
}
