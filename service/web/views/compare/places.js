// The places that changed most and least, each from its baseline to its current riders.

import { chart, namedRows, plain } from "../../charts/chart.js";
import { indexBy, pluck } from "../../lib/lists.js";
import { colour } from "../../lib/theme.js";
import { counted, kindName, wrapped } from "../../lib/words.js";
import { card, columns, csvButton } from "../../parts/card.js";
import { beforeAndAfter, changeInWords, underKind } from "./shared.js";

const ROW_PIXELS = 31;

export function placesPart() {
  const row = columns();
  const sides = ["most", "least"].map((extreme) => ({ extreme, panel: card(), drawn: chart() }));

  function show(compared) {
    const byId = indexBy(compared.places, "stop");
    const cards = sides.map(({ extreme, panel, drawn }) => {
      const places = compared[`${extreme}_changed`].map((stop) => byId.get(stop));
      const heading = {
        title: `The ${counted(places.length, `${extreme} changed ${kindName(compared.by)}`)}`,
        about:
          "Mean riders a day. Thin bars show one standard deviation between days. Grey changes could be chance.",
        actions: csvButton(`the ${extreme} changed`, () => underKind(compared.by, places)),
      };
      return places.length > 0 && panel.show(heading, drawn.show(figure(places, heading.title)));
    });
    return row.show(...cards);
  }

  return { operation: "compare", show };
}

function figure(places, label) {
  const rows = places.map((_, row) => row);
  const toneOf = (place) => (place.significant ? (place.difference > 0 ? "up" : "down") : "soft");
  const bars = (period, offset, color) => ({
    type: "bar",
    orientation: "h",
    x: pluck(places, `${period}_mean`),
    y: rows.map((row) => row + offset),
    width: 0.34,
    marker: { color, line: { width: 0 } },
    error_x: {
      array: pluck(places, `${period}_sd`),
      color: colour("ink", 0.55),
      thickness: 1,
      width: 0,
    },
    hovertext: places.map(
      (place) => `<b>${plain(place.name)}</b><br>${plain(beforeAndAfter(place))}`,
    ),
    hoverinfo: "text",
  });
  const changes = () =>
    places.map((place, y) => ({
      y,
      x: 1,
      xref: "paper",
      xanchor: "right",
      xshift: 52,
      showarrow: false,
      text: plain(changeInWords(place)),
      font: { color: colour(toneOf(place)), weight: place.significant ? 600 : 400, size: 12 },
    }));
  return {
    label,
    height: 44 + ROW_PIXELS * places.length,
    legend: [
      ["square", "edge", "Baseline (above)"],
      ["square", "accent", "Current (below)"],
    ],
    plot: ({ narrow }) => ({
      data: [bars("baseline", -0.18, colour("edge")), bars("current", 0.18, colour("accent"))],
      layout: {
        barmode: "overlay",
        margin: { l: 8, r: 54, t: 0, b: 8 },
        annotations: changes(),
        xaxis: { showgrid: true, rangemode: "nonnegative", nticks: narrow ? 4 : 6, tickangle: 0 },
        yaxis: namedRows(places.map((place) => wrapped(place.name, narrow ? 15 : 26, 2))),
      },
    }),
  };
}
