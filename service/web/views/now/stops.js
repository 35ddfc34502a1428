// Which stops are off their expected level: on a map, and in a list.

import { isLocated } from "../../map/geometry.js";
import { stopMap } from "../../map/index.js";
import { addressOf } from "../../lib/address.js";
import { element } from "../../lib/dom.js";
import { indexBy, pick, ranked } from "../../lib/lists.js";
import { count, signedPercent } from "../../lib/words.js";
import { card, csvButton } from "../../parts/card.js";
import { isBack } from "../../parts/incidents.js";
import { badge, change, stopLink } from "../../parts/marks.js";
import { numbers, table } from "../../parts/table.js";

// A stop must be off by more than chance, in standard deviations, and by a share that matters.
const LEVELS = [
  { score: 3, share: 0.1 },
  { score: 5, share: 0.2 },
];
const MOST_NAMED = 8;
export const CHART_PIXELS = 380;

const routeLink = ({ route, name }) =>
  element("a", { href: addressOf("forecast", { by: "route", only: route }) }, name);

const COLUMNS = [
  { title: "Place", field: "name", cell: (place) => (place.route ? routeLink : stopLink)(place) },
  numbers("Riders", "observed"),
  numbers("Expected", "expected"),
  numbers("Change", "deviation", (_, stop) => changeOrState(stop, stop.level !== 0)),
];

/** A place's change, and what is known about its cause. */
export function changeOrState({ state, deviation, isPlanned = state === "closed" }, notable) {
  if (state === "unknown") return badge("Unknown");
  const label = state === "closed" ? "Planned closure" : "Planned";
  return [isPlanned && [badge(label), " "], change(deviation, notable && !isPlanned)];
}

/**
 * The stops, most unusual first, each with a `level` from -2 (far below) to 2 (far above).
 * One that an open drop or surge lists is far off, though the hour's sum may not show it yet.
 * Otherwise, one that a plan accounts for `isPlanned` and has no level.
 */
export function graded(stops, incidents) {
  const underWay = incidents.filter(({ kind }) => kind === "drop" || kind === "surge");
  const listed = indexBy(
    underWay.flatMap((incident) => incident.stops.filter((stop) => !isBack(stop))),
    "stop",
  );
  function grade({ stop, score, deviation, state }) {
    const isPast = (level) =>
      Math.abs(score) >= level.score && Math.abs(deviation ?? Infinity) >= level.share;
    const agrees = listed.get(stop)?.direction === (score < 0 ? "down" : "up");
    const steps = agrees ? LEVELS.length : LEVELS.filter(isPast).length;
    const isPlanned = !agrees && (state === "closed" || (state === "planned" && steps > 0));
    return { isPlanned, level: isPlanned ? 0 : Math.sign(score) * steps };
  }
  const levelled = stops.map((stop) => ({ ...stop, ...grade(stop) }));
  return ranked(
    ranked(levelled, ({ score }) => Math.abs(score)),
    ({ level, isPlanned }) => Math.abs(level) || isPlanned / 2,
  );
}

export function stopListCard() {
  const [panel, list] = [card(), table(8)];
  return {
    show(stops, when) {
      const noMap =
        stops.some(isLocated) || stops[0].route
          ? ""
          : " With the stops' coordinates loaded, there is a map too.";
      const heading = {
        title: "Furthest from expected",
        about: `Riders ${when}. Grey changes are small, or could be chance.${noMap}`,
        actions: csvButton("the stops", () =>
          pick(stops, "stop", "name", "observed", "expected", "deviation", "score", "state"),
        ),
      };
      return panel.show(heading, list.show(COLUMNS, stops));
    },
  };
}

export function mapCard() {
  const [panel, map] = [card(), stopMap()];
  return {
    show(stops, described, when) {
      const known = indexBy(described, "stop");
      const onLines = stops.map((stop) => ({ ...stop, lines: known.get(stop.stop)?.lines }));
      const heading = {
        title: "Across the network",
        about: `Each stop ${when}. Larger is busier.`,
      };
      return panel.show(heading, map.show(mapOf(onLines)));
    },
  };
}

function mapOf(stops) {
  const riders = (stop) =>
    `${count(stop.observed)} riders, ${count(stop.expected)} expected (${signedPercent(stop.deviation)})`;
  const byMark = Map.groupBy(stops, ({ state, isPlanned, level }) =>
    state === "unknown" ? state : isPlanned ? "planned" : level,
  );
  const layer = (mark, symbol, tone, label, least, tip = (stop) => [riders(stop)]) => ({
    stops: byMark.get(mark) ?? [],
    riders: (stop) => Math.max(stop.observed, stop.expected),
    tip,
    symbol,
    tone,
    label,
    least,
  });
  const rare = [
    layer("unknown", "circle-open", "faint", "Unknown", 6, () => ["Its feed is silent"]),
    layer("planned", "circle", "planned", "Planned", 9, (stop) => ["As planned", riders(stop)]),
  ];
  return {
    label: "A map of the stops against their expected riders. The table below lists them.",
    stops,
    height: CHART_PIXELS,
    named: stops.filter((stop) => stop.level || stop.isPlanned).slice(0, MOST_NAMED),
    layers: [
      layer(0, "circle", "calm", "As expected"),
      ...rare.filter((each) => each.stops.length),
      layer(-1, "triangle-down", "down-mild", "Below", 9),
      layer(1, "triangle-up", "up-mild", "Above", 9),
      layer(-2, "triangle-down", "down", "Far below", 12),
      layer(2, "triangle-up", "up", "Far above", 12),
    ],
  };
}
