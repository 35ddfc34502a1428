// Observed against expected riders around an incident: in all, and stop by stop.

import { chart } from "../../charts/chart.js";
import { EXPECTED, OBSERVED, seriesFigure } from "../../charts/series.js";
import { element, fill } from "../../lib/dom.js";
import { indexBy, relativeChange } from "../../lib/lists.js";
import { intervalName } from "../../lib/times.js";
import { capitalised } from "../../lib/words.js";
import { card, csvButton } from "../../parts/card.js";
import { backBadge, isBack } from "../../parts/incidents.js";
import { change } from "../../parts/marks.js";
import { state } from "../../parts/states.js";

const MOST_CHARTS = 6;

export function evidenceCards() {
  const [totalCard, totalChart, stopsCard] = [card(), chart(), card()];
  const [gallery, stopCharts] = [
    element(".gallery.dense"),
    Array.from({ length: MOST_CHARTS }, () => chart()),
  ];

  function total(incident, evidence) {
    const heading = {
      title: "Observed against expected",
      about: `${capitalised(incident.measure)} per ${intervalName(evidence.minutes)} ${summedOver(incident)}.`,
      actions: csvButton("the evidence", () => evidence.series),
    };
    if (!evidence.series.length)
      return totalCard.show(heading, state({ title: "No counts are left for that time" }));
    return totalCard.show(
      heading,
      totalChart.show({ ...figure(evidence, evidence.series, heading.about), height: 360 }),
    );
  }

  function byStop(incident, evidence) {
    if (evidence.stops.length < 2) return null;
    const affected = indexBy(incident.stops, "stop");
    const charts = evidence.stops
      .filter(({ stop }) => affected.has(stop))
      .slice(0, MOST_CHARTS)
      .map(({ stop, name, measure, series }, index) => {
        const listed = affected.get(stop);
        const caption = element(
          "figcaption.row",
          element("h3", name),
          isBack(listed)
            ? backBadge(listed)
            : change(relativeChange(listed.observed, listed.expected)),
        );
        const riders = measure === "exits" ? "exits" : "entries";
        const drawn = figure(evidence, series, `Observed and expected ${riders} at ${name}`);
        return stopCharts[index].show({ ...drawn, caption, legend: null, height: 170 });
      });
    fill(gallery, charts);
    const which =
      incident.stops.length > charts.length ? ` The first ${charts.length} stops are drawn.` : "";
    return stopsCard.show(
      { title: "Stop by stop", about: `Solid is observed, and dotted is expected.${which}` },
      gallery,
    );
  }

  return { total, byStop };
}

function summedOver({ kind, stops }) {
  if (kind === "network" || kind === "feed" || !stops.length) return "in all";
  if (!movesBothWays(stops)) return "at the affected stops";
  const direction = { drop: "down", surge: "up" }[kind] ?? stops[0].direction;
  return `at the stops that ${direction === "up" ? "rose" : "fell"}`;
}

export const movesBothWays = (stops) => stops.some((stop) => stop.direction !== stops[0].direction);

function figure({ minutes, since, resolved_at }, rows, label) {
  const to = resolved_at ?? rows.at(-1)?.time ?? since;
  const spans = [{ from: since, to, label: "Incident", tone: "down-mild" }];
  return seriesFigure({ label, rows, minutes, spans, lines: [OBSERVED, EXPECTED] });
}
