// One incident: what happened, the evidence, and what can be done about it.

import { isLocated } from "../../map/geometry.js";
import { stopMap } from "../../map/index.js";
import { get } from "../../lib/api.js";
import { element, fill } from "../../lib/dom.js";
import { indexBy, relativeChange } from "../../lib/lists.js";
import { getStops } from "../../lib/stops.js";
import { date, DAY_MINUTES, moment } from "../../lib/times.js";
import { count } from "../../lib/words.js";
import { card, columns, csvButton } from "../../parts/card.js";
import { icon } from "../../parts/icons.js";
import {
  backBadge,
  isBack,
  KINDS,
  lasted,
  severityBadge,
  stateBadge,
  VERDICTS,
} from "../../parts/incidents.js";
import { badge, change, figures, heading, stopLink } from "../../parts/marks.js";
import { slot } from "../../parts/slot.js";
import { failure, notice } from "../../parts/states.js";
import { numbers, table } from "../../parts/table.js";
import { incidentActions } from "./actions.js";
import { evidenceCards, movesBothWays } from "./evidence.js";
import { recordCards } from "./record.js";

const MOST_NAMED = 12;

export function incidentView() {
  const [results, evidence, record] = [slot(), evidenceCards(), recordCards()];
  const [top, row, mapCard, stopsCard, stopsTable] = [
    element(".stack"),
    columns("wide-first"),
    card(),
    card(),
    table(),
  ];
  const map = stopMap();

  function update(address, manner) {
    const id = address.part;
    const again = () => update(address, { quiet: true });
    const ask = () =>
      Promise.all([
        get("alerts/show", { id }),
        get("alerts/evidence", { id }).catch((error) => error), // The rest is worth showing without it.
        getStops(),
      ]);
    return results.load(ask, (answers) => draw(...answers, again), manner);
  }

  function draw(incident, series, stops, again) {
    const failed = series instanceof Error;
    const known = indexBy(stops, "stop");
    const affected = incident.stops.map((stop) => ({
      ...known.get(stop.stop),
      ...stop,
      change: relativeChange(stop.observed, stop.expected),
    }));
    fill(
      top,
      element(
        ".row.marks",
        severityBadge(incident),
        stateBadge(incident),
        element("span.soft.small", incident.id),
      ),
      heading(
        KINDS[incident.kind],
        element("span.lead", incident.summary),
        incidentActions(incident, again),
      ),
      incident.resolution && notice(incident.resolution),
      incident.mark && notice(markInWords(incident.mark)),
      ...incident.causes.map((cause) => notice(causeInWords(cause))),
      headline(incident, series.minutes === DAY_MINUTES),
    );
    return [
      top,
      row.show(
        failed ? element(".card", failure(series, again)) : evidence.total(incident, series),
        affected.some(isLocated) &&
          mapCard.show({ title: "Where" }, map.show(mapOf(affected, stops, !incident.resolved_at))),
      ),
      !failed && evidence.byStop(incident, series),
      affected.length > 0 &&
        stopsCard.show(
          {
            title: "Affected stops",
            about: incident.kind === "shift" ? "Riders a day." : "Riders while each was affected.",
            actions: csvButton("the affected stops", () => incident.stops),
          },
          stopsTable.show(stopColumns(known), affected),
        ),
      record.show(incident),
    ];
  }

  const back = element("a.back", { href: "#/incidents" }, icon("back"), "All incidents");
  return { node: element(".stack", back, results.node), update };
}

const markInWords = ({ verdict, user, note }) =>
  `Marked as a ${VERDICTS[verdict].toLowerCase()} by ${user}${note ? `: ${note}` : "."}`;

const causeInWords = ({ header, description }) =>
  ["Service alert", header, description !== header && description].filter(Boolean).join(" · ");

function headline(incident, isByDay) {
  const isShift = incident.kind === "shift";
  const { observed, expected, since, resolved_at, stops } = incident;
  const fell = stops.filter((stop) => stop.direction === "down").length;
  const unit = isShift ? "a day" : "since it began";
  return figures(
    ["Riders affected", count(incident.riders_affected), unit],
    // A total would net a shift's rises off against its falls.
    isShift && movesBothWays(stops)
      ? [
          "Stops",
          `${count(fell)} fell, ${count(stops.length - fell)} rose`,
          "against the rest of the network",
        ]
      : [
          "Against expected",
          change(relativeChange(observed, expected)),
          `${count(observed)} riders, ${count(expected)} expected`,
        ],
    ["Began", (isShift || isByDay ? date : moment)(since), `opened ${moment(incident.opened_at)}`],
    [
      resolved_at ? "Lasted" : "So far",
      lasted(incident),
      resolved_at ? `ended ${moment(resolved_at)}` : "still going",
    ],
  );
}

const stopColumns = (known) => [
  {
    title: "Stop",
    field: "name",
    cell: (row) =>
      element(
        ".row",
        known.has(row.stop) ? stopLink(row) : row.name,
        row.measure === "exits" && badge("Exits"),
        isBack(row) && backBadge(row),
      ),
  },
  { title: "Detected", field: "detected_at", cell: (row) => moment(row.detected_at), detail: true },
  numbers("Observed", "observed"),
  numbers("Expected", "expected"),
  numbers("Change", "change", (share, row) => change(share, !isBack(row))),
];

function mapOf(affected, stops, isUnderWay) {
  const tip = (stop) => [`${count(stop.observed)} riders, ${count(stop.expected)} expected`];
  const back = {
    stops: affected.filter((stop) => isUnderWay && isBack(stop)),
    symbol: "circle",
    tone: "good",
    least: 9,
    label: "Back to normal",
    tip: (stop) => [`Back since ${moment(stop.back_at)}`],
  };
  const layer = (direction, label) => ({
    stops: affected.filter((stop) => stop.direction === direction && !(isUnderWay && isBack(stop))),
    symbol: `triangle-${direction}`,
    tone: direction,
    least: affected.length > MOST_NAMED ? 9 : 13,
    label,
    tip,
  });
  const others = { stops, symbol: "circle", tone: "calm", label: "Other stops", tip: () => [] };
  return {
    label: "A map of the affected stops. The table below lists them.",
    stops,
    layers: [
      others,
      layer("down", "Fewer riders"),
      layer("up", "More riders"),
      ...(back.stops.length ? [back] : []),
    ],
    named: affected.slice(0, MOST_NAMED),
    height: 360,
  };
}
