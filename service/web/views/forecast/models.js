// How well each model forecast days that it had not seen.

import { chart, namedRows } from "../../charts/chart.js";
import { seriesFigure } from "../../charts/series.js";
import { element } from "../../lib/dom.js";
import { pluck, ranked } from "../../lib/lists.js";
import { colour } from "../../lib/theme.js";
import { date, DAY_MINUTES, intervalName } from "../../lib/times.js";
import { counted, decimal, listed, percent } from "../../lib/words.js";
import { card, columns, csvButton } from "../../parts/card.js";
import { state } from "../../parts/states.js";
import { numbers, table } from "../../parts/table.js";
import { getStored, groupTone, methodName } from "./shared.js";

const ROW_PIXELS = 23;
const IN_USE = "auto";
const NETWORK_COLUMNS = [
  { title: "Method", field: "method", cell: (row) => methodName(row.method) },
  numbers("Error, of all riders", "error_percent", (value) => `${value?.toFixed(1) ?? "–"}%`),
  numbers("Mean absolute error", "mae", decimal),
  numbers("Mean squared error", "mse", decimal, { detail: true }),
];

export function modelsPart() {
  const [networkCard, network, groups] = [card(), table(), []];

  function show(tested) {
    const byError = ranked(tested.network, (row) => -row.mae);
    const heading = {
      title: "Error across the network",
      about: `Every stop, on ${counted(tested.days.length, "day")}, each forecast from the days before it. Lower is better.${verdict(byError)}`,
      actions: tested.network.length > 0 && csvButton("the errors", () => byError),
    };
    const scored = tested.network.length
      ? network.show(NETWORK_COLUMNS, byError)
      : state({
          title: "Still being scored",
          symbol: "clock",
          text: "This appears by itself in a minute or two.",
        });
    const cards = tested.clusters.map((cluster, index) =>
      (groups[index] ??= groupCard()).show(cluster, tested),
    );
    return [networkCard.show(heading, scored), cards];
  }

  return { ask: () => getStored("backtest"), show };
}

function verdict([best]) {
  if (!best) return "";
  const inUse =
    best.method === IN_USE
      ? ", and is the one in use"
      : `. ${methodName(IN_USE)} stays in use, since a few days are too few to choose by`;
  return ` ${methodName(best.method)} did best${inUse}.`;
}

/** The winner of a group's days, the mix in use, and why those two may differ. */
function groupVerdict({ chosen, weights }, [best]) {
  if (!chosen) return "No model has been scored.";
  const mix = Object.entries(weights[chosen])
    .filter(([, share]) => share > 0)
    .map(([model, share]) => `${percent(share)} ${methodName(model)}`);
  const why =
    best.kind === "model"
      ? "A mix is always used, because the best single model changes from week to week."
      : "It had done best before the last day, which it was chosen without seeing.";
  const reason = best.method === chosen ? "" : ` ${why}`;
  return `Best on these days: ${methodName(best.method)}. In use: ${methodName(chosen)}, a mix of ${listed(mix)}.${reason}`;
}

function groupCard() {
  const [panel, pair, errors, lastDay] = [card(), columns(), chart(), chart()];
  return {
    show(cluster, { minutes, days }) {
      const scores = ranked(cluster.scores, (score) => -score.mae);
      const dropped = Object.entries(cluster.dropped).map(
        ([model, why]) => ` ${methodName(model)} dropped out: ${why}.`,
      );
      return panel.show(
        {
          title: `Group ${cluster.cluster}, at ${cluster.name}`,
          about: groupVerdict(cluster, scores) + dropped.join(""),
          actions:
            scores.length > 0 && csvButton(`the errors of group ${cluster.cluster}`, () => scores),
        },
        pair.show(
          scores.length > 0 &&
            errors.show(errorFigure(scores, groupTone(cluster.cluster), minutes)),
          scores.length > 0 &&
            minutes < DAY_MINUTES &&
            lastDay.show(lastDayFigure(cluster, scores, minutes, days.at(-1))),
        ),
      );
    },
  };
}

const caption = (text) => element("figcaption.soft.small", text);

function errorFigure(scores, tone, minutes) {
  const isCombination = (score) => score.kind === "combination";
  const label = `Mean absolute error, in riders per ${intervalName(minutes)}`;
  const plot = () => ({
    data: [
      {
        type: "bar",
        orientation: "h",
        x: pluck(scores, "mae"),
        width: 0.66,
        marker: {
          color: scores.map((score) => colour(isCombination(score) ? tone : "edge")),
          line: { width: 0 },
        },
        text: scores.map((score) => decimal(score.mae)),
        textposition: "outside",
        cliponaxis: false,
        hovertext: scores.map((score) => `Mean squared error ${decimal(score.mse)}`),
        hoverinfo: "text",
      },
    ],
    layout: {
      margin: { l: 8, r: 44, t: 0, b: 0 },
      xaxis: { visible: false },
      yaxis: namedRows(scores.map((score) => methodName(score.method))),
    },
  });
  const legend = [
    ["square", "edge", "One model"],
    ["square", tone, "The best three combined"],
  ];
  return { label, caption: caption(label), height: ROW_PIXELS * scores.length, legend, plot };
}

function lastDayFigure({ cluster, chosen, last_window }, scores, minutes, day) {
  const best = scores.find((score) => score.kind === "model").method;
  const label = `Entries on ${date(day)}, and their forecasts from the day before`;
  const lines = [
    { field: "actual", label: "Actual", tone: "ink" },
    { field: chosen, label: methodName(chosen), tone: groupTone(cluster) },
    { field: best, label: methodName(best), tone: "soft", dotted: true },
  ];
  const height = Math.max(ROW_PIXELS * scores.length, 180);
  return {
    ...seriesFigure({ label, rows: last_window, lines, minutes, height }),
    caption: caption(label),
  };
}
