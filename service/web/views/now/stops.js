// Which stops are off their expected level: on a map, and in a list.

import { isLocated } from "../../charts/geometry.js";
import { stopMap } from "../../charts/map.js";
import { go } from "../../lib/address.js";
import { indexBy, ranked } from "../../lib/lists.js";
import { count, signedPercent } from "../../lib/words.js";
import { card, columns, csvButton } from "../../parts/card.js";
import { change, stopLink } from "../../parts/marks.js";
import { numbers, table } from "../../parts/table.js";

// In standard deviations. Among hundreds of stops, two would flag dozens by chance.
const UNUSUAL = 3;
const FAR = 5;
const MOST_NAMED = 8;

export const isUnusual = (stop) => Math.abs(stop.score) >= UNUSUAL;

const COLUMNS = [
  { title: "Stop", field: "name", cell: stopLink },
  numbers("Riders", "observed"),
  numbers("Expected", "expected"),
  numbers("Change", "deviation", (share, stop) => change(share, isUnusual(stop))),
];

export function stopCards() {
  const [row, mapCard, listCard, list] = [columns("wide-first"), card(), card(), table(12)];
  const map = stopMap((stop) => go("forecast", { stop }));
  return {
    show(judged, described, when) {
      const known = indexBy(described, "stop");
      const stops = ranked(judged, (stop) => Math.abs(stop.score)).map((stop) => ({ ...known.get(stop.stop), ...stop }));
      const hasMap = stops.some(isLocated);
      const noMap = hasMap ? "" : " Give the stops' coordinates with --stops to see them on a map.";
      return row.show(
        hasMap &&
          mapCard.show(
            { title: "Across the network", about: `Each stop against its expected riders, ${when}. Larger is busier.` },
            map.show(mapOf(stops)),
          ),
        listCard.show(
          {
            title: "Furthest from expected",
            about: `The most unusual first. Grey changes are within chance.${noMap}`,
            actions: csvButton("now", {}, "the stops' riders"),
          },
          list.show(COLUMNS, stops),
        ),
      );
    },
  };
}

function mapOf(stops) {
  const layer = (symbol, tone, label, least, belongs) => ({
    stops: stops.filter(belongs),
    riders: (stop) => Math.max(stop.observed, stop.expected),
    tip: (stop) => [`${count(stop.observed)} riders, ${count(stop.expected)} expected`, signedPercent(stop.deviation)],
    symbol,
    tone,
    label,
    least,
  });
  return {
    label: "A map of the stops against their expected riders. The table beside it lists them.",
    stops,
    height: 470,
    named: stops.filter(isUnusual).slice(0, MOST_NAMED),
    layers: [
      layer("circle", "faint", "As expected", undefined, (stop) => !isUnusual(stop)),
      layer("triangle-down", "down-mild", "Below", 10, ({ score }) => score <= -UNUSUAL && score > -FAR),
      layer("triangle-down", "down", "Far below", 13, ({ score }) => score <= -FAR),
      layer("triangle-up", "up-mild", "Above", 10, ({ score }) => score >= UNUSUAL && score < FAR),
      layer("triangle-up", "up", "Far above", 13, ({ score }) => score >= FAR),
    ],
  };
}
