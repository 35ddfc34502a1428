// The network at this moment: open incidents first, then today against what was expected.

import { chart } from "../../charts/chart.js";
import { isLocated } from "../../map/geometry.js";
import { EXPECTED, OBSERVED, seriesFigure } from "../../charts/series.js";
import { get, getShared } from "../../lib/api.js";
import { element } from "../../lib/dom.js";
import { pick, pluck, ranked, relativeChange, sum } from "../../lib/lists.js";
import { getStops } from "../../lib/stops.js";
import {
  addDays,
  clock,
  DAY_MINUTES,
  intervalName,
  longDay,
  moment,
  secondsBetween,
  zoneName,
} from "../../lib/times.js";
import { capitalised, count, counted, listed } from "../../lib/words.js";
import { card, columns, csvButton } from "../../parts/card.js";
import { icon } from "../../parts/icons.js";
import { incidentList, urgency } from "../../parts/incidents.js";
import { change, figures, heading } from "../../parts/marks.js";
import { slot } from "../../parts/slot.js";
import { numbers, table } from "../../parts/table.js";
import { welcome } from "../../parts/welcome.js";
import { feedCard, feedFigure, liveBadge, ongoing, outageNotice } from "./feed.js";
import { CHART_PIXELS, changeOrState, graded, mapCard, stopListCard } from "./stops.js";

const MOST_INCIDENTS = 5;
const MOST_OUTAGES = 3;
// The detector runs a moment after an interval ends, so one behind is no backlog.
const INTERVALS_BEHIND = 2;
const DAILY_CONTEXT_DAYS = 28;
const NOTABLE_CHANGE = 0.1;

export function nowView() {
  const [results, incidentsCard, demandCard, demand] = [slot(), card(), card(), chart()];
  const [chartRow, tableRow, map, stopList] = [columns(), columns(), mapCard(), stopListCard()];
  const [groupsCard, groups, feed] = [card(), table(8), feedCard()];

  function draw([now, incidents, status, described]) {
    if (!now.day) {
      const open = incidents.length > 0 && openIncidents(incidentsCard, incidents);
      return [heading("Now"), open, welcome(), status.sources.length > 0 && feed.show(status)];
    }
    const stops = now.learning ? [] : graded(placesOf(now), incidents);
    const places = now.learning ? [] : groupRows(now);
    const when = recently(now);
    return [
      title(now, status),
      now.outages.slice(-MOST_OUTAGES).map((outage) => outageNotice(outage, isDaily(now))),
      openIncidents(incidentsCard, incidents, reservation(now)),
      figures(...demandFigures(now, stops), feedFigure(status, incidents, now.outages)),
      chartRow.show(
        demandCard.show(demandHeading(now), demand.show(demandFigure(now))),
        stops.some(isLocated) && map.show(stops, described, when),
      ),
      tableRow.show(
        stops.length > 0 && stopList.show(stops, when),
        places.length > 0 &&
          groupsCard.show(
            {
              title: "Modes and lines",
              about: `Riders ${when}.`,
              actions: csvButton("the modes and lines", () =>
                pick(places, "name", "observed", "expected", "deviation", "state"),
              ),
            },
            groups.show(GROUP_COLUMNS, places),
          ),
      ),
      feed.show(status),
    ];
  }

  return { node: results.node, update: (_address, manner) => results.load(ask, draw, manner) };
}

async function ask() {
  const answers = await Promise.all([
    get("now"),
    get("alerts", { open: true }),
    get("status"),
    getStops(),
  ]);
  const [now] = answers;
  if (now.day && isDaily(now)) {
    // One day of daily counts is a single point, so the days before it are drawn too.
    const totals = await getShared("counts", {
      by: "network",
      every: "day",
      from: addDays(now.day, -DAILY_CONTEXT_DAYS),
      to: addDays(now.day, -1),
    });
    now.earlier = totals.map(({ time, entries }) => ({ time, observed: entries }));
  }
  return answers;
}

/** The stops, or the routes where no rider has a stop. An incident lists those as `route:ID`. */
function placesOf({ stops, routes }) {
  if (!routes.length || stops.some(({ stop }) => stop !== "unlocated")) return stops;
  return routes.map((row) => ({ ...row, stop: `route:${row.route}`, name: `Route ${row.route}` }));
}

const isDaily = (now) => now.minutes === DAY_MINUTES;

function recently(now) {
  if (now.window_minutes === DAY_MINUTES) return "over the day";
  return `in the ${intervalName(now.window_minutes)}${now.as_of ? ` to ${clock(now.as_of)}` : ""}`;
}

function title(now, status) {
  const judgedTo =
    now.live && !isDaily(now) && !now.learning ? `Compared up to ${clock(now.as_of)}. ` : "";
  const old = now.live ? "" : "This is the newest day with data. ";
  return heading(
    element("span.row", longDay(now.day), liveBadge(now, status)),
    `${old}${judgedTo}Times are in ${zoneName(status.stored.timezone, now.as_of)}.`,
  );
}

/** Why the want of an incident is no all-clear, if it is not. */
function reservation(now) {
  if (now.learning)
    return {
      title: "Not judging yet",
      about: [
        `${now.learning} To begin sooner, load past counts with `,
        element("code", "tapshift load FILE"),
        ".",
      ],
    };
  if (!now.live)
    return {
      title: "No open incidents",
      about: "Nothing is being judged, since no new counts are arriving.",
    };
  const behind = now.judged_until ? secondsBetween(now.judged_until, now.as_of) / 60 : Infinity;
  if (behind > INTERVALS_BEHIND * now.minutes) {
    const reached = now.judged_until
      ? `has judged the counts up to ${moment(now.judged_until)}, and `
      : "";
    return {
      title: "Not judging yet",
      about: `Tapshift ${reached}is catching up. This page follows by itself.`,
    };
  }
  if (ongoing(now.outages).length)
    return {
      title: "No open incidents",
      about: "Stops cannot be judged while their feed is silent.",
    };
  return null;
}

function openIncidents(panel, incidents, reserved) {
  const all = element("a.button.quiet", { href: "#/incidents" }, "All incidents");
  if (!incidents.length)
    return panel.show({
      title: element("span.row.all-clear", icon("check"), "No open incidents"),
      ...reserved,
      actions: all,
    });
  const largest = ranked(incidents.toReversed(), (incident) => incident.riders_affected);
  const shown = ranked(largest, urgency).slice(0, MOST_INCIDENTS);
  const others = incidents.length - shown.length;
  return panel.show(
    { title: counted(incidents.length, "open incident"), actions: all },
    incidentList(shown),
    others > 0 &&
      element("a.button.quiet.more", { href: "#/incidents?open=true" }, `${count(others)} more`),
  );
}

function demandFigures(now, stops) {
  const rows = now.network.filter((row) => row.observed !== null);
  const observed = sum(pluck(rows, "observed"));
  const expected = sum(rows.map((row) => row.expected - row.unheard));
  const unknown = stops.filter((stop) => stop.state === "unknown").length;
  const share = relativeChange(observed, expected);
  const unusual = stops.filter((stop) => stop.level).length;
  return [
    [
      now.live ? "Riders so far today" : "Riders that day",
      count(now.riders),
      "entries across the network",
    ],
    !now.learning && [
      "Against expected",
      change(share, Math.abs(share) >= NOTABLE_CHANGE),
      `${count(observed)} riders, ${count(expected)} expected`,
    ],
    stops.length > 0 && [
      stops[0].route ? "Unusual routes" : "Unusual stops",
      count(unknown < stops.length ? unusual : null),
      `of ${count(stops.length - unknown)}, ${recently(now)}${unknown ? `; ${count(unknown)} unknown` : ""}`,
    ],
  ];
}

const demandHeading = (now) => ({
  title: now.learning ? "Riders" : "Riders against expected",
  about: `Entries per ${intervalName(now.minutes)} across the network.`,
  actions: csvButton("the riders", () =>
    pick(drawnRows(now), "time", "observed", "expected", "lower", "upper"),
  ),
});

const drawnRows = (now) => [...(now.earlier ?? []), ...now.network];

const demandFigure = (now) =>
  seriesFigure({
    label: "Entries across the network, observed against expected",
    rows: drawnRows(now),
    spans: now.outages.map(({ modes, since, until }) => ({
      from: since,
      to: until ?? now.as_of,
      label: modes.length ? `No ${listed(modes)} data` : "No data",
      tone: "faint",
    })),
    minutes: now.minutes,
    height: CHART_PIXELS,
    lines: now.learning ? [OBSERVED] : [OBSERVED, EXPECTED],
    band: !now.learning && { label: "Usual range", tone: "faint" },
  });

const GROUP_COLUMNS = [
  { title: "Mode or line", field: "name" },
  numbers("Riders", "observed"),
  numbers("Expected", "expected"),
  numbers("Change", "deviation", (share, row) =>
    changeOrState(row, Math.abs(share) >= NOTABLE_CHANGE),
  ),
];

function groupRows({ modes, lines }) {
  const byGap = (rows) =>
    rows.length > 1 ? ranked(rows, (row) => Math.abs(row.observed - row.expected)) : [];
  return [
    ...byGap(modes).map((row) => ({
      ...row,
      name: `${capitalised(row.mode ?? "unassigned")}, all lines`,
    })),
    ...byGap(lines).map((row) => ({ ...row, name: row.line ?? "No line" })),
  ];
}
